import numpy as np

from hdloom.core.config import BLOCK_LANES, CONFIGS, TABLE_ENTRIES
from hdloom_hw.gateware.encoder.row_buffer import RowBuffer
from hdloom_hw.gateware.encoder.table_builder import TableBuilder


def test_table_builder_writes_every_signed_sum_in_16_cycles(simulate):
    builder = TableBuilder(CONFIGS["tiny"])
    features = np.random.default_rng(0).integers(-128, 128, (3, BLOCK_LANES, 5))
    features[1, 0], features[1, 1] = -128, [127, -128, -128, -128, -128]
    signs = np.array([[1, *(1 - 2 * (address >> bit & 1) for bit in range(4))] for address in range(16)])
    actual_entries = np.zeros((len(features), BLOCK_LANES, TABLE_ENTRIES), int)

    async def run_testbench(ctx):
        await ctx.tick().repeat(TableBuilder.LATENCY)
        step_count = len(features) * TABLE_ENTRIES
        for cycle in range(step_count + TableBuilder.LATENCY):
            table, phase = divmod(cycle, TABLE_ENTRIES)
            ctx.set(builder.step, {"valid": cycle < step_count, "table": table % 4, "phase": phase})
            table, lane = divmod(cycle - RowBuffer.LATENCY, TABLE_ENTRIES)
            for port, value in zip(builder.features, features[table % 3, lane % BLOCK_LANES], strict=True):
                ctx.set(port, int(value))
            if cycle >= TableBuilder.LATENCY:
                write, table = ctx.get(builder.write), (cycle - TableBuilder.LATENCY) // TABLE_ENTRIES
                actual_entries[table, :, write.address] = [write.entries[i] for i in range(BLOCK_LANES)]
            await ctx.tick()

    simulate(builder, run_testbench)
    assert np.array_equal(actual_entries, features @ signs.T + 1024)

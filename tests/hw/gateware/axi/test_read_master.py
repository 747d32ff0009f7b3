import pytest

from hdloom_hw.gateware.axi.read_master import BurstSplitter


@pytest.mark.parametrize(("address", "beat_count"), [(0, 1), (0, 16), (0, 17), (15, 2), (505, 40), (3, 13)])
def test_burst_splitter_covers_transfer_within_128_byte_boundaries(simulate, address, beat_count):
    splitter, bursts = BurstSplitter(), []

    async def run_testbench(ctx):
        ctx.set(
            splitter.transfers.payload,
            {"address": address, "beat_count": beat_count, "buffer_address": 100, "notify": 1},
        )
        ctx.set(splitter.transfers.valid, 1)
        ctx.set(splitter.bursts.ready, 1)
        await ctx.tick()
        ctx.set(splitter.transfers.valid, 0)
        for _ in range(20):
            if ctx.get(splitter.bursts.valid):
                bursts.append(ctx.get(splitter.bursts.payload))
            await ctx.tick()

    simulate(splitter, run_testbench)
    actual_beats = [
        (burst.address + beat, burst.buffer_address + beat)
        for burst in bursts
        for beat in range(burst.beat_count)
    ]
    assert actual_beats == [(address + beat, 100 + beat) for beat in range(beat_count)]
    assert all(burst.address % 16 + burst.beat_count <= 16 for burst in bursts)
    assert [burst.notify for burst in bursts] == [0] * (len(bursts) - 1) + [1]

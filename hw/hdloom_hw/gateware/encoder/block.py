"""The repeated unit of the systolic array: eight lanes that run in lockstep."""

from amaranth import Cat, Module, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.config import BLOCK_LANES, DIM_GROUP, SUM_BITS, Config
from hdloom_hw.gateware.encoder.lane import Lane
from hdloom_hw.gateware.encoder.row_buffer import RowBuffer
from hdloom_hw.gateware.encoder.systolic_layouts import make_systolic_layout
from hdloom_hw.gateware.encoder.table_builder import TableBuilder
from hdloom_hw.gateware.encoder.tables import LookupTables
from hdloom_hw.gateware.layouts import CODE_GROUP, MAX_BLOCKS, WORD
from hdloom_hw.gateware.lib.adder_tree import count_tree_levels
from hdloom_hw.gateware.lib.memory import add_ram
from hdloom_hw.gateware.lib.pipeline import add_register, add_shift_register, select_by_index
from hdloom_hw.gateware.lib.xilinx import PAIR_LATENCY, Target, instantiate_shared_module

_LANE_BITS = BLOCK_LANES.bit_length() - 1
_GROUP_BITS = DIM_GROUP.bit_length() - 1

# Zero in every cycle with `valid` low, so that the blocks' outputs can be merged by OR.
CODE_OUTPUT = data.StructLayout({"valid": 1, "payload": CODE_GROUP})
SUM_OUTPUT = data.StructLayout({"valid": 1, "payload": WORD})


class Block(wiring.Component):
    """Systolic block of `BLOCK_LANES` lanes. It has no reset, and no state that requires one.

    Parameters:
        config: Hardware configuration. Sets the number of tables and the memory depths.

    Ports:
        index (in): Position of the block in the array, a constant.
        incoming (in): Systolic bus from the previous block.
        outgoing (out): Systolic bus to the next block.
        codes (out): Hypervector bits of each lane, at the end of each group of dimensions.
        sums (out): Final sum of the lane and dimension that a read-out step selects.

    Latency:
        1 cycle from `incoming` to `outgoing`. 5 cycles from `incoming.step` to `codes`, and 4 to `sums`.

    Throughput:
        One bit plane per cycle.
    """

    # Cycles from a plane's `step` to its `initial_sum`.
    INITIAL_SUM_DELAY = 2

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "index": In(range(MAX_BLOCKS)),
                "incoming": In(make_systolic_layout(config)),
                "outgoing": Out(make_systolic_layout(config)),
                "codes": Out(CODE_OUTPUT),
                "sums": Out(SUM_OUTPUT),
            }
        )

    @staticmethod
    def compute_step_delay(config: Config) -> int:
        """Return the cycles from a plane's addresses to its `step`, which leads the tree outputs by 1."""
        return PAIR_LATENCY + count_tree_levels(config.tables // 2) - 1

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        config = self._config
        systolic_bus = add_register(m, self.incoming)
        m.d.comb += self.outgoing.eq(systolic_bus)

        m.submodules.rows = rows = RowBuffer(config)
        m.submodules.builder = builder = TableBuilder(config)
        m.submodules.tables = tables = LookupTables(config)
        for port, write in enumerate(rows.writes):
            incoming = self.incoming.rows[port]
            m.d.comb += write.eq(systolic_bus.rows[port])
            m.d.comb += write.valid.eq(add_register(m, incoming.valid & (incoming.block == self.index)))
        m.d.comb += [
            rows.step.eq(systolic_bus.build),
            builder.step.eq(systolic_bus.build),
            *(sink.eq(source) for sink, source in zip(builder.features, rows.features, strict=True)),
            tables.write.eq(builder.write),
            tables.write_enables.eq(systolic_bus.table_enables),
            *(address.eq(systolic_bus.addresses[table]) for table, address in enumerate(tables.addresses)),
            tables.signs.eq(systolic_bus.signs),
        ]

        # A dimension recurs at least `DIM_GROUP` cycles later, after its partial sum has been written back.
        accumulate_step = add_register(m, systolic_bus.step)
        add_step = add_register(m, accumulate_step)
        store_step = add_register(m, add_step)
        partial_sums_layout = data.ArrayLayout(signed(SUM_BITS), BLOCK_LANES)
        write_port, read_port = add_ram(m, "partial_sums", partial_sums_layout, config.slice_dims)
        m.d.comb += [
            read_port.addr.eq(systolic_bus.step.dim),
            write_port.addr.eq(store_step.dim),
            write_port.en.eq(store_step.last_plane),
        ]
        previous_sums = add_register(m, read_port.data)

        codes = Signal(CODE_OUTPUT)
        for index, pairs in enumerate(tables.pairs):
            lane = Lane(config)
            m.submodules[f"lane{index}"] = instantiate_shared_module(platform, "hdloom_lane", lane)
            m.d.comb += [
                *(sink.eq(source) for sink, source in zip(lane.pairs, pairs, strict=True)),
                lane.signs.eq(systolic_bus.signs[len(pairs) :]),
                lane.feature_sum.eq(accumulate_step.feature_sum),
                lane.narrow_weights.eq(accumulate_step.narrow_weights),
                lane.subtract.eq(accumulate_step.subtract),
                lane.first_plane.eq(accumulate_step.first_plane),
                lane.first_tile.eq(add_step.first_tile),
                lane.initial_sum.eq(systolic_bus.initial_sum),
                lane.previous_sum.eq(previous_sums[index]),
                write_port.data[index].eq(lane.partial_sum),
            ]
            previous_codes = add_shift_register(m, lane.partial_sum[-1], DIM_GROUP - 1, store_step.last_plane)
            m.d.comb += codes.payload.codes[index].eq(Cat(previous_codes, lane.partial_sum[-1]))

        sums = Signal(SUM_OUTPUT)
        is_group_end = add_register(m, add_step.emit_code & add_step.dim[:_GROUP_BITS].all())
        is_selected = add_register(
            m, accumulate_step.read_out & (accumulate_step.lane[_LANE_BITS:] == self.index)
        )
        m.d.comb += [
            codes.valid.eq(1),
            codes.payload.block.eq(self.index),
            codes.payload.group.eq(store_step.dim[_GROUP_BITS:]),
            self.codes.eq(add_register(m, codes, clear=~is_group_end)),
            sums.valid.eq(1),
            sums.payload.value.eq(
                select_by_index(add_step.lane[:_LANE_BITS], [previous_sums[i] for i in range(BLOCK_LANES)])
            ),
            sums.payload.last.eq(add_step.last_sum),
            self.sums.eq(add_register(m, sums, clear=~is_selected)),
        ]
        return m

"""The systolic array: the weight and threshold memories, and a chain of blocks."""

import operator
from functools import reduce

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.config import BEAT_BYTES, READ_PORT_COUNT, SUM_BITS, Config
from hdloom.core.limits import WEIGHT_BITS
from hdloom.core.registers import OutputKind
from hdloom.core.weight_packing import TABLE_ADDRESS_BITS, get_sum_shift
from hdloom_hw.gateware.encoder.block import CODE_OUTPUT, SUM_OUTPUT, Block
from hdloom_hw.gateware.encoder.systolic_layouts import (
    make_build_step_layout,
    make_plane_step_layout,
    make_systolic_layout,
)
from hdloom_hw.gateware.encoder.table_builder import TableBuilder
from hdloom_hw.gateware.encoder.tables import LookupTables
from hdloom_hw.gateware.layouts import (
    BEAT,
    CODE_GROUP,
    COMMAND,
    HEADER,
    WORD,
    make_always_ready_stream,
    make_memory_write_signature,
)
from hdloom_hw.gateware.lib.adder_tree import skew_signs
from hdloom_hw.gateware.lib.memory import add_banked_ram
from hdloom_hw.gateware.lib.pipeline import add_delay_line, add_register
from hdloom_hw.gateware.lib.xilinx import PAIR_LATENCY, Target, instantiate_shared_module

# The block RAM's read cycle, plus an address register and an output register.
_WEIGHT_LATENCY = 3
_SIGN_BIT_MASK = int.from_bytes(b"\x80" * BEAT_BYTES)


def make_plane_request_signature(config: Config) -> wiring.Signature:
    """Return the signature of a bit-plane request: weight `word` address, table `bank` and lane controls."""
    return wiring.Signature(
        {"word": Out(range(config.weight_words)), "bank": Out(1), "step": Out(make_plane_step_layout(config))}
    )


class SystolicArray(wiring.Component):
    """Chain of `Block`s that multiplies a batch of samples by the encoder weights.

    It never stalls: the sequencers that drive it allocate the banks.

    Parameters:
        config: Hardware configuration. Sets the number of blocks and the memory depths.

    Ports:
        command (in): Selects the output mode and the signedness of the samples.
        header (in): Slice header, for the weight width.
        weights, thresholds (in): Writes to the model memories.
        rows (in): Sample beats from each port.
        build (in): Table-build step from `TableSequencer`.
        plane (in): Bit-plane request from `PlaneSequencer`.
        codes (out): Hypervector bits of one block, for one group of dimensions.
        sums (out): Raw encoder sums.

    Latency:
        `Block.compute_step_delay(config) + 9 + i` cycles from `plane` to the `codes` or `sums` of block i.
        See also `compute_build_latency`.

    Throughput:
        One beat per port, one table-build step and one bit plane per cycle, concurrently.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "command": In(COMMAND),
                "header": In(HEADER),
                "weights": In(make_memory_write_signature(config.tile_features)),
                "thresholds": In(make_memory_write_signature(SUM_BITS)),
                "rows": In(make_always_ready_stream(BEAT)).array(READ_PORT_COUNT),
                "build": In(make_build_step_layout(config)),
                "plane": In(make_plane_request_signature(config)),
                "codes": Out(make_always_ready_stream(CODE_GROUP)),
                "sums": Out(make_always_ready_stream(WORD)),
            }
        )

    @staticmethod
    def compute_build_latency(config: Config) -> int:
        """Return the cycles from a tile's last `build` step until a `plane` may use the tile."""
        return 1 + TableBuilder.LATENCY + LookupTables.compute_write_latency(config) - _WEIGHT_LATENCY

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        config = self._config
        systolic_bus = Signal(make_systolic_layout(config))
        self._drive_sample_fields(m, systolic_bus)
        self._drive_plane_fields(m, systolic_bus)

        blocks = [Block(config) for _ in range(config.block_count)]
        for index, block in enumerate(blocks):
            m.submodules[f"block{index}"] = instantiate_shared_module(platform, "hdloom_block", block)
            m.d.comb += [block.index.eq(index), block.incoming.eq(systolic_bus)]
            systolic_bus = block.outgoing

        def merge_outputs(outputs: list[Value]) -> Value:
            return add_register(m, reduce(operator.or_, map(Value.cast, outputs)))

        codes = CODE_OUTPUT(merge_outputs([block.codes for block in blocks]))
        m.d.comb += [self.codes.valid.eq(codes.valid), self.codes.payload.eq(codes.payload)]

        # With an initial value of -1, the final partial sum is the bitwise complement of the true sum.
        sums = SUM_OUTPUT(merge_outputs([block.sums for block in blocks]))
        m.d.sync += [self.sums.valid.eq(sums.valid), self.sums.payload.last.eq(sums.payload.last)]
        with m.Switch(self.header.last_plane):
            for weight_bits in WEIGHT_BITS:
                with m.Case(weight_bits - 1):
                    m.d.sync += self.sums.payload.value.eq(
                        (~sums.payload.value).shift_right(get_sum_shift(weight_bits))
                    )
        return m

    def _drive_sample_fields(self, m: Module, systolic_bus: Signal) -> None:
        sign_mask = Mux(self.command.unsigned, _SIGN_BIT_MASK, 0)
        for port, beats in enumerate(self.rows):
            row_beat = systolic_bus.rows[port]
            m.d.comb += [
                row_beat.valid.eq(add_register(m, beats.valid)),
                Cat(row_beat.address, row_beat.block).eq(add_register(m, beats.payload.buffer_address)),
                row_beat.data.eq(add_register(m, beats.payload.data ^ sign_mask)),
            ]
        m.d.comb += systolic_bus.build.eq(add_register(m, self.build))
        valid, table = (
            add_delay_line(m, field, TableBuilder.LATENCY)
            for field in (systolic_bus.build.valid, systolic_bus.build.table)
        )
        m.d.comb += systolic_bus.table_enables.eq(
            LookupTables.decode_write_enables(m, self._config, valid, table)
        )

    def _drive_plane_fields(self, m: Module, systolic_bus: Signal) -> None:
        config, plane = self._config, self.plane
        weights = add_banked_ram(m, "weights", self.weights, config.weight_words, add_register(m, plane.word))
        weight_word = add_register(
            m, weights, clear=add_delay_line(m, plane.step.feature_sum, _WEIGHT_LATENCY - 1)
        )

        bank = add_delay_line(m, plane.bank, _WEIGHT_LATENCY)
        for table in range(config.tables):
            m.d.comb += systolic_bus.addresses[table].eq(
                Cat(weight_word.word_select(table, TABLE_ADDRESS_BITS), bank)
            )
        signs, pair_count = weight_word[config.tables * TABLE_ADDRESS_BITS : -1], config.tables // 2
        m.d.comb += systolic_bus.signs.eq(
            Cat(signs[:pair_count], skew_signs(m, add_delay_line(m, signs[pair_count:], PAIR_LATENCY)))
        )

        step_delay = Block.compute_step_delay(config)
        m.d.comb += [
            systolic_bus.step.eq(add_delay_line(m, plane.step, _WEIGHT_LATENCY + step_delay)),
            systolic_bus.step.subtract.eq(add_delay_line(m, weight_word[-1], step_delay)),
        ]

        threshold = add_banked_ram(m, "thresholds", self.thresholds, config.slice_dims, systolic_bus.step.dim)
        initial_sum = Mux(self.command.output == OutputKind.SUMS, Const(-1, SUM_BITS), threshold)
        m.d.comb += systolic_bus.initial_sum.eq(add_delay_line(m, initial_sum, Block.INITIAL_SUM_DELAY - 1))

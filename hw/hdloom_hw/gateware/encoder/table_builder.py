"""Computation of one table's entries for every lane of a block."""

from amaranth import Cat, Module, Mux, ValueLike, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.config import BLOCK_LANES, TABLE_ENTRIES, TABLE_FEATURES, Config
from hdloom_hw.gateware.encoder.row_buffer import RowBuffer
from hdloom_hw.gateware.encoder.systolic_layouts import ENTRY, make_build_step_layout
from hdloom_hw.gateware.lib.adder_tree import add_accumulator, convert_to_offset_binary
from hdloom_hw.gateware.lib.pipeline import add_delay_line, add_register, add_shift_register, select_by_index
from hdloom_hw.gateware.lib.xilinx import Target

_FEATURE_SUM_LATENCY = 3


TABLE_WRITE = data.StructLayout(
    {"address": range(2 * TABLE_ENTRIES), "entries": data.ArrayLayout(ENTRY, BLOCK_LANES)}
)


def _encode_gray(value: ValueLike) -> ValueLike:
    return value ^ (value >> 1)


class TableBuilder(wiring.Component):
    """Generator of the table entries `x0 ± x1 ± x2 ± x3 ± x4`, where address bit i negates x(i+1).

    It starts from the sum of the features and traverses the addresses in Gray-code order, so each entry is
    the previous one plus or minus twice one feature. The next table's features load concurrently.

    Parameters:
        config: Hardware configuration. Sets the layout of `step`.

    Ports:
        step (in): Build step, the same as the row buffer's.
        features (in): Output of the row buffer, `RowBuffer.LATENCY` cycles after `step`.
        write (out): Table address, and one offset-binary entry per lane.

    Latency:
        15 cycles (`LATENCY`) from `step` to `write`.

    Throughput:
        One entry per lane per cycle: one table per `TABLE_ENTRIES` cycles.
    """

    # The Gray-code traversal starts when the last lane's feature sum is available, and has 2 stages.
    _TRAVERSAL_START = RowBuffer.LATENCY + _FEATURE_SUM_LATENCY + BLOCK_LANES - 1
    LATENCY = _TRAVERSAL_START + 2

    def __init__(self, config: Config) -> None:
        super().__init__(
            {
                "step": In(make_build_step_layout(config)),
                "features": In(signed(8)).array(TABLE_FEATURES),
                "write": Out(TABLE_WRITE),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        step, features = self.step, self.features

        # One adder tree is time-multiplexed across the lanes; shift registers distribute its results.
        sum_of_four = add_register(
            m, add_register(m, features[0] + features[1]) + add_register(m, features[2] + features[3])
        )
        feature_sum = add_register(m, sum_of_four + add_delay_line(m, features[4], _FEATURE_SUM_LATENCY - 1))
        fetching = add_delay_line(m, step.valid & (step.phase < BLOCK_LANES), RowBuffer.LATENCY)
        lane_features = add_shift_register(m, Cat(features[1:]), BLOCK_LANES, fetching)
        feature_sums = add_shift_register(
            m, feature_sum, BLOCK_LANES, add_delay_line(m, fetching, _FEATURE_SUM_LATENCY)
        )

        # An idle cycle is treated as a table's last phase, which clears the accumulators.
        phase = add_delay_line(m, Mux(step.valid, step.phase, TABLE_ENTRIES - 1), self._TRAVERSAL_START - 1)
        toggle_masks = [0] + [
            _encode_gray(index) ^ _encode_gray(index - 1) for index in range(1, TABLE_ENTRIES)
        ]
        toggled_bit = add_register(
            m, select_by_index(phase, [max(toggle_mask.bit_length() - 1, 0) for toggle_mask in toggle_masks])
        )
        negates = select_by_index(
            phase, [_encode_gray(index) & toggle_mask != 0 for index, toggle_mask in enumerate(toggle_masks)]
        )
        starting = add_register(m, phase == 0)
        is_first, is_last = add_register(m, starting), add_delay_line(m, phase == TABLE_ENTRIES - 1, 2)
        subtract = add_delay_line(m, negates, 2)

        for lane in range(BLOCK_LANES):
            latched_features = add_register(m, lane_features[lane], enable=starting)
            feature = add_register(m, latched_features.word_select(toggled_bit, 8)).as_signed()
            term = Mux(
                is_first, convert_to_offset_binary(feature_sums[lane]).as_signed(), feature.shift_left(1)
            )
            m.d.comb += self.write.entries[lane].eq(
                add_accumulator(m, platform, ENTRY.width, term, subtract, is_last)
            )

        m.d.comb += self.write.address.eq(
            Cat(add_delay_line(m, _encode_gray(phase), 3), add_delay_line(m, step.table_bank, self.LATENCY))
        )
        return m

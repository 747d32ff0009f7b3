"""The arithmetic for one sample, from pairs of table entries to a partial sum."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.config import SUM_BITS, Config
from hdloom_hw.gateware.lib.adder_tree import add_signed_adder_tree
from hdloom_hw.gateware.lib.pipeline import add_register
from hdloom_hw.gateware.lib.xilinx import DSP_LANE_BITS, Target, add_signed

# Eight planes shift seven bits out of the adder. The lowest is always zero, and dropping it halves the sum.
_LOW_BITS = 6


class Lane(wiring.Component):
    """Shift-accumulator that sums a tile's bit planes, least significant first.

    `hdloom.core.weight_packing` defines the arithmetic. The plane controls (`feature_sum` to
    `first_plane`) must coincide with the adder tree's output. `first_tile`, `initial_sum` and
    `previous_sum` must follow the last plane's controls by one cycle.

    Parameters:
        config: Hardware configuration. Uses `tables`.

    Ports:
        pairs (in): Sums of pairs of table entries, in offset binary.
        signs (in): Adder-tree signs, from `skew_signs`.
        feature_sum (in): Stores the tree's output as Σx, the accumulator's initial value.
        narrow_weights (in): Clears the stored Σx.
        subtract (in): Subtracts the plane instead of adding it.
        first_plane (in): Restarts the accumulator.
        first_tile (in): Selects `initial_sum` instead of `previous_sum`.
        initial_sum, previous_sum (in): The value to which the tile's sum is added.
        partial_sum (out): The updated sum.

    Latency:
        `log2(config.tables / 2) + 2` cycles from the last plane's `pairs` to `partial_sum`.

    Throughput:
        One bit plane per cycle.
    """

    def __init__(self, config: Config) -> None:
        pair_count = config.tables // 2
        super().__init__(
            {
                "pairs": In(DSP_LANE_BITS).array(pair_count),  # offset binary
                "signs": In(pair_count - 1),
                "feature_sum": In(1),
                "narrow_weights": In(1),
                "subtract": In(1),
                "first_plane": In(1),
                "first_tile": In(1),
                "initial_sum": In(signed(SUM_BITS)),
                "previous_sum": In(signed(SUM_BITS)),
                "partial_sum": Out(signed(SUM_BITS)),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        plane_sum = add_signed_adder_tree(m, platform, self.pairs, self.signs)
        feature_sum = add_register(m, plane_sum, enable=self.feature_sum, clear=self.narrow_weights)

        high_bits = Signal(signed(len(plane_sum) + 1), reset_less=True)
        low_bits = Signal(_LOW_BITS)
        accumulated = Mux(self.first_plane, feature_sum, high_bits.shift_right(1))
        m.d.sync += high_bits.eq(
            add_signed(m, platform, len(high_bits), accumulated, plane_sum, self.subtract)
        )
        m.d.comb += low_bits.eq(add_register(m, Cat(low_bits[1:], high_bits[0]), clear=self.first_plane))

        base_sum = Mux(self.first_tile, self.initial_sum, self.previous_sum)
        m.d.comb += self.partial_sum.eq(
            add_register(m, add_signed(m, platform, SUM_BITS, Cat(low_bits, high_bits).as_signed(), base_sum))
        )
        return m

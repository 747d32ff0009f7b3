"""The class-scoring arithmetic for one sample."""

from amaranth import Module, Shape, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.config import Config
from hdloom_hw.gateware.lib.adder_tree import (
    add_accumulator,
    add_signed_adder_tree,
    count_tree_levels,
    skew_signs,
)
from hdloom_hw.gateware.lib.pipeline import add_delay_line, add_register
from hdloom_hw.gateware.lib.xilinx import Target


def compute_slice_score_shape(config: Config) -> Shape:
    """Return the signed shape that holds a sum of `config.slice_dims` int8 weights with any signs."""
    return signed((128 * config.slice_dims).bit_length() + 1)


class ScoreLane(wiring.Component):
    """Accumulator for the dot product of a bipolar hypervector and int8 class weights.

    Parameters:
        config: Hardware configuration. Uses `score_dims` and `slice_dims`.

    Ports:
        codes (in): Hypervector bits. A set bit is +1 and a clear bit is -1.
        last (in): Marks the last `codes` of a score. The next cycle starts a new score.
        weights (in): Class weights in offset binary, one cycle after their `codes`.
        score (out): The running sum.

    Latency:
        `log2(config.score_dims) + 2` cycles from `last` to the complete `score`.

    Throughput:
        `config.score_dims` dimensions per cycle, with no gap between scores.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "codes": In(config.score_dims),
                "last": In(1),
                "weights": In(8).array(config.score_dims),
                "score": Out(compute_slice_score_shape(config)),
            }
        )

    @staticmethod
    def compute_latency(config: Config) -> int:
        """Return the cycles from the `codes` marked `last` to the complete `score`."""
        return 1 + count_tree_levels(config.score_dims) + 1

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        # As in the encoder, each adder's sign is relative to the first term of its subtree.
        signs, first_terms = [], list(self.codes)
        while len(first_terms) > 1:
            signs += [
                add_register(m, left ^ right)
                for left, right in zip(first_terms[::2], first_terms[1::2], strict=True)
            ]
            first_terms = first_terms[::2]
        total = add_signed_adder_tree(m, platform, self.weights, skew_signs(m, signs))
        subtract, last = (
            add_delay_line(m, flag, self.compute_latency(self._config) - 1)
            for flag in (~first_terms[0], self.last)
        )
        m.d.comb += self.score.eq(add_accumulator(m, platform, len(self.score), total, subtract, last))
        return m

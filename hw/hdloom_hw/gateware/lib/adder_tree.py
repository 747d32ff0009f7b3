"""Pipelined adder trees and accumulators with a sign for each term, for the encoder and the scorer.

Adder trees work in offset binary: `n` bits hold a value plus 2^(n-1). The top bit of a sum is then the
adder's carry out, so 8-bit and 12-bit operands need one CARRY4 fewer than in two's complement.
"""

from collections.abc import Iterator, Sequence

from amaranth import Cat, Module, Signal, Value, ValueLike, signed

from hdloom_hw.gateware.lib.pipeline import add_delay_line, add_register
from hdloom_hw.gateware.lib.xilinx import Target, add_offset_binary, add_signed


def convert_to_offset_binary(value: Value) -> Value:
    """Convert two's complement to offset binary of the same width."""
    return Cat(value[:-1], ~value[-1])


def convert_from_offset_binary(value: Value) -> Value:
    """Convert offset binary to two's complement of the same width."""
    return convert_to_offset_binary(value).as_signed()


def count_tree_levels(leaf_count: int) -> int:
    """Return the depth of a binary tree with `leaf_count` leaves, a power of two."""
    return leaf_count.bit_length() - 1


def _iterate_levels(signs: Sequence[Value]) -> Iterator[Sequence[Value]]:
    while len(signs):
        adder_count = (len(signs) + 1) // 2
        yield signs[:adder_count]
        signs = signs[adder_count:]


def skew_signs(m: Module, signs: Sequence[Value]) -> list[Value]:
    """Delay each sign by one cycle per tree level. `signs` is ordered by level, from the leaves."""
    return [
        add_delay_line(m, sign, depth) for depth, level in enumerate(_iterate_levels(signs)) for sign in level
    ]


def add_signed_adder_tree(
    m: Module, platform: Target | None, terms: Sequence[Value], signs: Sequence[Value]
) -> Value:
    """Sum offset-binary `terms` into a two's-complement total, with a latency of one cycle per level.

    Each adder computes `left - right` if its sign is set, else `left + right`. `signs` comes from
    `skew_signs`.
    """
    for level in _iterate_levels(signs):
        terms = [
            add_register(m, add_offset_binary(m, platform, left, right, sign))
            for left, right, sign in zip(terms[::2], terms[1::2], level, strict=True)
        ]
    (total,) = terms
    return convert_from_offset_binary(total)


def add_accumulator(
    m: Module, platform: Target | None, width: int, term: Value, subtract: ValueLike, last: ValueLike
) -> Value:
    """Return the signed running sum of `term` (latency 1). The term after `last` starts a new sum."""
    feedback = Signal(signed(width))
    total = add_signed(m, platform, width, feedback, term, subtract)
    # A second register with a synchronous clear needs no LUT; a multiplexer would need one per bit.
    m.d.comb += feedback.eq(add_register(m, total, clear=last))
    return add_register(m, total)

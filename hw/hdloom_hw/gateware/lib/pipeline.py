"""Pipeline registers, delay lines and multiplexers."""

from collections.abc import Sequence
from contextlib import nullcontext

from amaranth import Array, Module, Mux, Signal, Value, ValueLike


def add_register(
    m: Module, value: ValueLike, *, enable: ValueLike | None = None, clear: ValueLike | None = None
) -> Signal:
    """Return `value` delayed by one data register, which has no reset.

    `enable` is the clock enable. `clear` overrides it, and maps to the flip-flop's synchronous reset pin
    instead of a LUT.
    """
    register = Signal.like(value, reset_less=True, name="stage")
    with nullcontext() if enable is None else m.If(enable):
        m.d.sync += register.eq(value)
    if clear is not None:
        with m.If(clear):
            m.d.sync += Value.cast(register).eq(0)
    return register


def add_delay_line(m: Module, value: ValueLike, cycle_count: int) -> Signal:
    """Return `value` delayed by `cycle_count` registers without reset."""
    for _ in range(cycle_count):
        value = add_register(m, value)
    return value


def add_shift_register(m: Module, value: ValueLike, length: int, enable: ValueLike) -> list[Signal]:
    """Return the last `length` values sampled while `enable` was high, oldest first."""
    stages = [value]
    for _ in range(length):
        stages.append(add_register(m, stages[-1], enable=enable))
    return stages[:0:-1]


def select_by_index(index: Value, choices: Sequence[ValueLike]) -> Value:
    """Return a combinational multiplexer for `choices[index]`."""
    return Value.cast(Array(choices)[index])


def select_minimum(value: Value, limit: ValueLike) -> Value:
    """Return the minimum of `value` and `limit`, combinationally."""
    return Mux(value < limit, value, limit)

"""Counters for hardware loop nests."""

from amaranth import Module, Signal, ValueLike


class LoopCounter:
    """One level of a loop nest: `index` counts from 0 to `last_index`, in each cycle with `enable` high.

    `is_last` is computed one cycle ahead, which keeps the comparators out of the nest's chain of enables.
    `last_index` must therefore be stable from one cycle before the first increment. `done` is high during
    the last iteration's `enable`, and enables the enclosing loop. `max_count` sets the width of `index`.
    """

    def __init__(
        self, m: Module, name: str, max_count: int, last_index: ValueLike, enable: ValueLike
    ) -> None:
        self.index = Signal(range(max_count), name=name)
        self.is_last = Signal(name=f"{name}_is_last")
        self.done = self.is_last & enable
        next_index = Signal(max(len(self.index), 1), init=1, name=f"{name}_next_index")
        # Statements that the parent adds to `m.d.sync` to terminate the loop early.
        self.restart = [self.index.eq(0), next_index.eq(1), self.is_last.eq(last_index == 0)]
        with m.If(self.done):
            m.d.sync += self.restart
        with m.Elif(enable):
            m.d.sync += [
                self.index.eq(next_index),
                next_index.eq(next_index + 1),
                self.is_last.eq(next_index == last_index),
            ]
        with m.Else():
            m.d.sync += self.is_last.eq(self.index == last_index)

"""Random stalls on every AXI channel, for the testbenches."""

from collections.abc import Callable
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import RisingEdge

from hdloom_sim.cosimulation.device import CocotbDevice

# In each interval, every channel draws its per-cycle stall probability from this list.
_STALL_PROBABILITIES = (0.0, 0.0, 0.0, 0.1, 0.3, 0.5, 0.9)
_INTERVAL_CYCLES = 32


class StallingDevice(CocotbDevice):
    """A `CocotbDevice` whose channels stall at random. `rng` is an independent stream, for test data."""

    def __init__(self, dut: Any, seed: int) -> None:
        super().__init__(dut)
        self.rng = np.random.default_rng(seed)
        self._forced_stall_intervals: dict[str, int] = {}
        cocotb.start_soon(self._drive_stalls(self.rng.spawn(1)[0]))

    def stall_channel(self, channel_name: str, cycle_count: int) -> None:
        """Stall one channel from the next interval, for `cycle_count` rounded down to whole intervals."""
        self._forced_stall_intervals[channel_name] = cycle_count // _INTERVAL_CYCLES

    async def _drive_stalls(self, rng: np.random.Generator) -> None:
        clock_edge, channels = RisingEdge(self.dut.clk), self.channels
        while True:
            probabilities = [
                1 if self._forced_stall_intervals.get(name) else rng.choice(_STALL_PROBABILITIES)
                for name in channels
            ]
            self._forced_stall_intervals = {
                name: count - 1 for name, count in self._forced_stall_intervals.items() if count
            }
            for stall_flags in (rng.random((_INTERVAL_CYCLES, len(channels))) < probabilities).tolist():
                for channel, is_stalled in zip(channels.values(), stall_flags, strict=True):
                    channel.pause = is_stalled
                await clock_edge


def run_with_stalls(seed: str) -> Callable[[Callable[[StallingDevice], None]], Any]:
    """Return a decorator that makes a cocotb test from a blocking function of a `StallingDevice`.

    `seed` is any string. It determines the stalls and `device.rng`.
    """

    def make_test(program: Callable[[StallingDevice], None]) -> Any:
        async def run_test(dut: Any) -> None:
            await StallingDevice(dut, int.from_bytes(seed.encode())).run_program(program)

        for attribute in ("__module__", "__name__", "__qualname__"):
            setattr(run_test, attribute, getattr(program, attribute))
        return cocotb.test()(run_test)

    return make_test

"""Burst-level model of the board's memory, with the parameters in `hdloom.core.timing`."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from random import Random

from hdloom.core import timing
from hdloom.core.config import BEAT_BYTES, BURST_BEATS, OUTSTANDING_BURSTS
from hdloom.performance.event_scheduler import Process, Scheduler

BEATS_PER_CYCLE = timing.MEMORY_BYTES_PER_CYCLE / BEAT_BYTES
# The bandwidth of each window of this many cycles is allocated to the ports in request order.
_WINDOW_CYCLES = 16
_ISSUE_CYCLES = 2
_SLOT_RELEASE_CYCLES = 3


class MemoryModel:
    """Random latency, and bandwidth that all ports share."""

    def __init__(self, rng: Random) -> None:
        self.burst_count = 0
        self._rng = rng
        self._reserved_beats: dict[int, float] = defaultdict(float)  # by window index

    def draw_latency(self) -> int:
        """Return a random latency for one burst, in cycles."""
        is_slow = self._rng.random() * timing.MEMORY_SLOW_INTERVAL < 1
        return timing.MEMORY_SLOW_LATENCY if is_slow else timing.MEMORY_LATENCY

    def reserve_burst(self, start_time: float, beat_count: float) -> float:
        """Reserve bandwidth for a burst, at most one beat per cycle, and return its end time in cycles."""
        self.burst_count += 1
        while True:
            window_index = int(start_time // _WINDOW_CYCLES)
            window_end = (window_index + 1) * _WINDOW_CYCLES
            free_beats = _WINDOW_CYCLES * BEATS_PER_CYCLE - self._reserved_beats[window_index]
            granted_beats = min(beat_count, window_end - start_time, free_beats)
            self._reserved_beats[window_index] += granted_beats
            if granted_beats == beat_count:
                return start_time + beat_count
            start_time, beat_count = window_end, beat_count - granted_beats


class ReadPort:
    """An in-order AXI read port with at most `OUTSTANDING_BURSTS` bursts in flight."""

    def __init__(self, scheduler: Scheduler, memory: MemoryModel) -> None:
        self._scheduler, self._memory = scheduler, memory
        self._end_times = deque([0.0] * OUTSTANDING_BURSTS, OUTSTANDING_BURSTS)
        self._next_issue_time = 0.0

    @property
    def last_end_time(self) -> float:
        """Cycle at which the most recently issued burst completes."""
        return self._end_times[-1]

    def read_burst(self, beat_count: int, *, has_priority: bool) -> Process:
        """Wait until the port can issue a burst, then issue it. Its data arrives by `last_end_time`."""
        scheduler = self._scheduler
        while scheduler.now < self._next_issue_time:
            yield self._next_issue_time + (0 if has_priority else 0.5)
        start_time = max(scheduler.now + self._memory.draw_latency(), self.last_end_time)
        self._end_times.append(self._memory.reserve_burst(start_time, beat_count))
        self._next_issue_time = max(scheduler.now + _ISSUE_CYCLES, self._end_times[0] + _SLOT_RELEASE_CYCLES)


def iterate_burst_lengths(first_beat: int, beat_count: int) -> Iterator[int]:
    """Yield the lengths, in beats, of the bursts of a transfer, split at multiples of `BURST_BEATS`."""
    while beat_count:
        burst_length = min(beat_count, BURST_BEATS - first_beat % BURST_BEATS)
        yield burst_length
        first_beat, beat_count = first_beat + burst_length, beat_count - burst_length

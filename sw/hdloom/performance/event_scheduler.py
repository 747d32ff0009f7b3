"""A discrete-event scheduler with generators as processes. It avoids a base dependency on SimPy."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

# A process yields either the cycle at which to resume, or a counter and the event count to wait for.
Process = Iterator[float | tuple["EventCounter", int]]


class Scheduler:
    """Resumes processes in order of time, and in FIFO order at equal times. `now` is in cycles."""

    def __init__(self) -> None:
        self.now = 0.0
        self._queue: list[tuple[float, int, Process]] = []
        self._sequence_numbers = count()

    def schedule_process(self, process: Process, time: float) -> None:
        """Resume `process` at cycle `time`, or at the current cycle if `time` has passed."""
        heapq.heappush(self._queue, (max(time, self.now), next(self._sequence_numbers), process))

    def run_processes(self) -> None:
        """Run until no process is scheduled."""
        while self._queue:
            self.now, _, process = heapq.heappop(self._queue)
            wait_condition = next(process, None)
            if isinstance(wait_condition, tuple):
                counter, event_count = wait_condition
                counter.add_waiter(event_count, process)
            elif wait_condition is not None:
                self.schedule_process(process, wait_condition)


class EventCounter:
    """Records the times of a sequence of events. An event may be recorded before its time."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._times: list[float] = []
        self._scheduler = scheduler
        self._waiters: dict[int, list[Process]] = defaultdict(list)

    @property
    def event_count(self) -> int:
        """Number of events recorded."""
        return len(self._times)

    def record_event(self, time: float) -> None:
        """Record the next event at cycle `time`, and schedule the processes that wait for it."""
        self._times.append(time)
        for process in self._waiters.pop(len(self._times), ()):
            self._scheduler.schedule_process(process, time)

    def add_waiter(self, event_count: int, process: Process) -> None:
        """Resume `process` once `event_count` events have occurred."""
        if event_count > len(self._times):
            self._waiters[event_count].append(process)
        else:
            self._scheduler.schedule_process(process, self._times[event_count - 1] if event_count > 0 else 0)

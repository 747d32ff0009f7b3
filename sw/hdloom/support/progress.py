"""Progress indicators on stderr for long-running operations."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

# Shared, because constructing even a disabled bar takes a third of the time of a short accelerator call.
_DISABLED_BAR = tqdm(disable=True)


def create_progress_bar(description: str, total: int, unit: str, show: bool = True) -> tqdm:
    """Return a bar that appears after 1 s. If stderr is not a terminal: after 5 s, updated every 10 s."""
    if not show:
        return _DISABLED_BAR
    is_terminal = sys.stderr.isatty()
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        delay=1 if is_terminal else 5,
        mininterval=0.1 if is_terminal else 10,
        leave=not is_terminal,
    )


@contextmanager
def show_elapsed_time(description: str) -> Iterator[None]:
    """Display the elapsed time during an operation of unknown duration."""
    finished = threading.Event()
    with tqdm(desc=description, bar_format="{desc} [{elapsed}]") as indicator:

        def refresh_indicator() -> None:
            while not finished.wait(1 if sys.stderr.isatty() else 30):
                indicator.refresh()

        refresh_thread = threading.Thread(target=refresh_indicator, daemon=True)
        refresh_thread.start()
        try:
            yield
        finally:
            finished.set()
            refresh_thread.join()

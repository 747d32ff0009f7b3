"""Format the text reports that several commands print."""

from __future__ import annotations

_LABEL_WIDTH = 13


def format_report_line(label: str, text: str) -> str:
    """Return `label: text`, padded so that `text` starts in the same column on every line."""
    return f"{label + ':':<{_LABEL_WIDTH}}{text}"

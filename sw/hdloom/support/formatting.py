"""Format values for messages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any


def format_truncated_list(items: Sequence[Any], max_count: int = 8) -> str:
    """Return the first `max_count` of `items`, quoted, followed by the number of the others."""
    text = ", ".join(repr(str(item)) for item in items[:max_count])
    return text if len(items) <= max_count else f"{text} and {len(items) - max_count:,} more"

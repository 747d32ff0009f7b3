"""Split a range of indices into chunks, to bound the size of temporary arrays."""

from __future__ import annotations

from collections.abc import Iterator


def iterate_chunks(count: int, chunk_size: int) -> Iterator[slice]:
    """Yield consecutive slices that cover `range(count)`. Each but the last has `chunk_size` indices."""
    return (slice(start, min(start + chunk_size, count)) for start in range(0, count, chunk_size))

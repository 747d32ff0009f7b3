"""Encode rows as CSV, and escape cells against formula injection."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

_FORMULA_PATTERN = re.compile(r"\s*[=+\-@].*\w", re.DOTALL)
_SIGNED_NUMBER_PATTERN = re.compile(r"\s*[-+][\d.,\s]+([eE][-+]?\d+)?%?\s*")


def escape_formulas(cells: list[str]) -> list[str]:
    """Prefix an apostrophe to each of `cells` that a spreadsheet would evaluate, except signed numbers."""
    formulas = {
        cell
        for cell in set(cells)
        if _FORMULA_PATTERN.match(cell) and not _SIGNED_NUMBER_PATTERN.fullmatch(cell)
    }
    return [f"'{cell}" if cell in formulas else cell for cell in cells] if formulas else cells


def encode_csv(rows: Iterable[Sequence[Any]], separator: str = ",", line_terminator: str = "\n") -> bytes:
    """Return `rows` as UTF-8 CSV. Formulas are not escaped: see `escape_formulas`."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator=line_terminator).writerows(rows)
    return buffer.getvalue().encode()

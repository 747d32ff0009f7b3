"""Parse, format and normalise the text of a single cell."""

from __future__ import annotations

import json
import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from hdloom.support.errors import InputError

MISSING_VALUE_TOKENS = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"))
_TOKEN_VALUES = {"true": 1.0, "false": 0.0, **dict.fromkeys(MISSING_VALUE_TOKENS, math.nan)}
# Numbers with thousands separators, by decimal mark.
_GROUPED_NUMBER_PATTERNS = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. ']\d{3})+(,\d*)?"),
}
# A number that contains a point or a comma.
_PUNCTUATED_NUMBER_PATTERN = re.compile(r"[-+−]?[\d\s']*[.,][\d.,\s]*\d([eE][-+]?\d+)?")


def format_cell(value: Any) -> str:
    """Return `value` as the text of a CSV cell. A missing value is empty, and a sequence is a JSON array."""
    if isinstance(value, (float, np.floating)):
        return "" if math.isnan(value) else re.sub(r"\.0$", "", str(value))
    if isinstance(value, (list, tuple, np.ndarray)):
        return json.dumps([*map(format_cell, value)], ensure_ascii=False)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None or type(value).__name__ in ("NAType", "NaTType") else str(value)


def normalise_cell(cell: str) -> str:
    """Return `cell` in Unicode NFC, without NUL characters or surrounding whitespace."""
    return unicodedata.normalize("NFC", cell.replace("\0", "").strip())


def make_comparison_key(cell: str) -> str:
    """Return a key that ignores letter case, repeated whitespace and a zero fraction: `3.0` equals `3`."""
    text = " ".join(unicodedata.normalize("NFKC", normalise_cell(cell)).casefold().split())
    return re.sub(r"^([-+]?\d+)[.,]0+$", r"\1", text)


@lru_cache(maxsize=1 << 15)
def make_name_key(name: str) -> str:
    """Return a key for a column name that is equal for `Flow Rate`, `flow_rate` and `flowRate`."""
    return re.sub(r"[\s_#]+|(?<=\w)-", "", make_comparison_key(name))


def parse_number(cell: str, decimal_mark: str = ".") -> float | None:
    """Return the value of `cell`: NaN for a missing value, 1 or 0 for a Boolean, and None for other text."""
    text = make_comparison_key(cell) if not cell.isascii() else cell.strip().lower()
    text = text.replace("−", "-")
    if text in _TOKEN_VALUES:
        return _TOKEN_VALUES[text]
    if _GROUPED_NUMBER_PATTERNS[decimal_mark].fullmatch(text):
        text = re.sub(rf"[^-\d{decimal_mark}]", "", text)
    elif decimal_mark == "," and "." in text:
        return None
    try:
        return float(text.replace(decimal_mark, "."))
    except ValueError:
        return None


def convert_decimal_commas(text: str) -> str:
    """Replace the decimal commas in `text` with points.

    Existing points are thousands separators. They become `x`, so that `float` rejects those numbers.
    """
    return text.replace(".", "x").replace(",", ".")


def is_number(cell: str, decimal_mark: str = ".") -> bool:
    """Return whether `cell` is a number written in digits, which excludes Booleans and missing values."""
    return any(map(str.isdigit, cell)) and parse_number(cell, decimal_mark) is not None


def detect_decimal_mark(cells: Sequence[str], prefer_point: bool) -> str:
    """Return the decimal mark, `.` or `,`, with which more of `cells` parse as numbers.

    With `prefer_point`, return `.` if no number contains a comma. Raise `InputError` if the counts are
    equal and a cell such as `1,234` parses with both marks.
    """
    punctuated_cells = [cell for cell in map(str.strip, cells) if _PUNCTUATED_NUMBER_PATTERN.fullmatch(cell)]
    if prefer_point and not any("," in cell for cell in punctuated_cells):
        return "."
    parses = [(cell, parse_number(cell, "."), parse_number(cell, ",")) for cell in punctuated_cells]
    count_difference = sum(
        (point_value is not None) - (comma_value is not None) for _, point_value, comma_value in parses
    )
    if count_difference == 0:
        for cell, point_value, comma_value in parses:
            if point_value is not None and comma_value is not None:
                raise InputError(
                    f"{cell!r} could mean {format_cell(point_value)} or {format_cell(comma_value)}, "
                    "and no other number determines the decimal mark. "
                    "Save the table with commas between cells, decimal points and no thousands separators"
                )
    return "," if count_difference < 0 else "."

"""Locate a table in rows of text, skipping title rows, and detect whether it has a header."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from statistics import median_high

import numpy as np

from hdloom.support.errors import InputError
from hdloom.tables.block import Block, Header, TextBlock, compute_block_row_count, make_default_column_name
from hdloom.tables.cell_parsing import (
    MISSING_VALUE_TOKENS,
    detect_decimal_mark,
    is_number,
    make_comparison_key,
    make_name_key,
    normalise_cell,
    parse_number,
)

NumberedRow = tuple[int, list[str]]  # a 1-based row number and the row's cells
LABEL_NAMES = ("label", "labels", "target", "classlabel")
# These also occur as feature names: a passenger's class, an accelerometer's y.
LIKELY_LABEL_NAMES = ("class", "y", "category", "species", "outcome", "diagnosis")

# Detection examines this many leading rows, and then further rows with about this many cells.
_SAMPLE_ROW_COUNT = 40
_SAMPLE_CELL_COUNT = 20_000
_logger = logging.getLogger(__name__)


def read_first_block(
    source: str, rows: Iterator[NumberedRow], expected_names: Sequence[str], separator: str | None
) -> Block:
    """Consume the leading `rows`, detect the header and decimal mark, and return the first block of data.

    `expected_names` are column names that identify the header. `separator` is None for a spreadsheet.
    """
    empty_row_numbers: list[int] = []
    rows = _skip_empty_rows(rows, empty_row_numbers)
    leading_rows = list(islice(rows, _SAMPLE_ROW_COUNT))
    if not leading_rows:
        raise InputError(f"{source} is empty")
    leading_rows += islice(rows, _SAMPLE_CELL_COUNT // len(leading_rows[-1][1]))
    sample_rows = [row for _, row in leading_rows]
    try:
        cells = [cell for row in sample_rows for cell in row][-2 * _SAMPLE_CELL_COUNT :]
        decimal_mark = detect_decimal_mark(cells, prefer_point=separator != ";") if separator else "."
    except InputError as error:
        raise InputError(f"{source}: {error}") from error

    start_index, has_header = _find_table_start(sample_rows, expected_names, decimal_mark)
    start_row_number, start_row = leading_rows[start_index]
    row_noun = "line" if separator else "row"
    if start_index:
        _logger.warning(f"{source}: the table starts at {row_noun} {start_row_number}.")
    header_cells = start_row if has_header else []
    next_rows = sample_rows[start_index + 1 : start_index + 2]
    if header_cells and _is_ambiguous_header(header_cells, next_rows, expected_names, decimal_mark):
        _logger.warning(f"{source}: {row_noun} {start_row_number} is read as the header, not as data.")
    # A cell beyond the end of the header is an extra separator, unless the header has an empty cell there.
    column_count = min(len(start_row), max(map(_measure_row_width, sample_rows[start_index:])))
    declared_names = [normalise_cell(cell) for cell in header_cells[:column_count]] or [""] * column_count
    names = tuple(name or make_default_column_name(index) for index, name in enumerate(declared_names))
    header = Header(source, names, row_noun, decimal_mark)

    data_rows = [
        *leading_rows[start_index + has_header :],
        *islice(rows, compute_block_row_count(column_count)),
    ]
    if len(data_rows) > 1 and _is_units_row(data_rows[0][1], data_rows[1][1], decimal_mark):
        raise InputError(
            f"{source}, {row_noun} {data_rows[0][0]} contains units or notes, not data. Remove it"
        )
    block = build_text_block(header, data_rows, pad_rows=separator is None)
    return replace(
        block, empty_row_numbers=[number for number in empty_row_numbers if number > start_row_number]
    )


def build_text_block(header: Header, rows: Iterable[NumberedRow], pad_rows: bool = False) -> TextBlock:
    """Return the non-empty `rows` as a block. Raise `InputError` if a row's length does not match `header`.

    `pad_rows` extends short rows instead, because a spreadsheet omits trailing empty cells.
    """
    column_count = len(header.names)
    empty_row_numbers: list[int] = []
    data_rows = list(_skip_empty_rows(rows, empty_row_numbers))
    for row_number, row in data_rows:
        if len(row) != column_count:
            if _measure_row_width(row) > column_count or (len(row) < column_count and not pad_rows):
                raise InputError(
                    f"{header.source}, {header.row_noun} {row_number} has {len(row):,} cells, "
                    f"but the table has {column_count:,} columns. It starts with {row[0][:40]!r}"
                )
            row[:] = (row + [""] * column_count)[:column_count]
    if data_rows:
        reject_totals_row(header, *data_rows[-1])
    cells = np.array([row for _, row in data_rows], dtype=object)
    return TextBlock(header, [row_number for row_number, _ in data_rows], cells, empty_row_numbers)


def reject_totals_row(header: Header, row_number: int, row: list[str]) -> None:
    """Raise `InputError` if `row` starts with `Total`, `Totals` or `Grand total` and has an empty cell."""
    starts_with_total = make_comparison_key(row[0]) in ("total", "totals", "grand total")
    if starts_with_total and _count_non_empty_cells(row) < len(row):
        raise InputError(f"{header.source}, {header.row_noun} {row_number} is a row of totals. Remove it")


def _skip_empty_rows(rows: Iterable[NumberedRow], empty_row_numbers: list[int]) -> Iterator[NumberedRow]:
    """Yield the non-empty `rows`, and append the numbers of the others to `empty_row_numbers`."""
    for row_number, row in rows:
        if row and (row[0].strip() or "".join(row).strip()):
            yield row_number, row
        else:
            empty_row_numbers.append(row_number)


def _is_units_row(row: list[str], next_row: list[str], decimal_mark: str) -> bool:
    cells_above_numbers = [
        cell.strip()
        for cell, next_cell in zip(row, next_row, strict=False)
        if is_number(next_cell, decimal_mark)
    ]
    # Missing value tokens such as `NA` are data, but a dash conventionally means "no unit".
    units = [cell for cell in cells_above_numbers if cell == "-" or parse_number(cell, decimal_mark) is None]
    return len(units) >= 2 and not len(_extract_numbers(row, decimal_mark))


def _is_ambiguous_header(
    header_cells: list[str], next_rows: list[list[str]], expected_names: Sequence[str], decimal_mark: str
) -> bool:
    """Return whether no text in `header_cells` is an expected name, a label name or above a number."""
    known_keys = {*map(make_name_key, expected_names), *LABEL_NAMES, *LIKELY_LABEL_NAMES}
    text_keys = {
        index: make_name_key(cell)
        for index, cell in enumerate(header_cells)
        if parse_number(cell, decimal_mark) is None
    }
    numeric_indices = {
        index for row in next_rows for index, cell in enumerate(row) if is_number(cell, decimal_mark)
    }
    return not any(key in known_keys or index in numeric_indices for index, key in text_keys.items())


def _measure_row_width(row: list[str]) -> int:
    """Return the length of `row` without its trailing empty cells."""
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


def _find_table_start(
    rows: list[list[str]], expected_names: Sequence[str], decimal_mark: str
) -> tuple[int, bool]:
    """Return the index in `rows` of the table's first row, and whether that row is a header."""
    median_width = median_high(map(_measure_row_width, rows))
    expected_keys = set(map(make_name_key, expected_names))

    def is_title_row(row: list[str]) -> bool:
        width = _measure_row_width(row)
        is_narrow = width < min(3, median_width) or 2 * width <= median_width
        return is_narrow and not is_number(next(cell for cell in row if cell.strip()), decimal_mark)

    start_index = next(row_index for row_index, row in enumerate(rows) if not is_title_row(row))
    # Numeric names cannot identify the header, because a data row can contain the same numbers.
    if not all(is_number(key) for key in expected_keys):
        for row_index, row in enumerate(rows[: start_index + 3]):
            has_expected_names = expected_keys <= set(map(make_name_key, row))
            if has_expected_names and (row_index >= start_index or len(expected_keys) > 2):
                return row_index, True
            if row_index >= start_index and any(is_number(cell, decimal_mark) for cell in row):
                break
    start_row = rows[start_index]
    if not _is_header_row(start_row, rows[start_index + 1 : start_index + _SAMPLE_ROW_COUNT], decimal_mark):
        return start_index, False
    # A row of group names, each spanning several columns, may precede the row of column names.
    if start_index + 2 < len(rows):
        next_row = rows[start_index + 1]
        if _count_non_empty_cells(start_row) + 1 < _count_non_empty_cells(next_row):
            start_index += not any(is_number(cell, decimal_mark) for cell in next_row)
    return start_index, True


def _count_non_empty_cells(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_header_row(row: list[str], next_rows: list[list[str]], decimal_mark: str) -> bool:
    def list_column_values(index: int) -> list[str]:
        cells = (next_row[index] for next_row in next_rows if index < len(next_row))
        return [cell for cell in cells if make_comparison_key(cell) not in MISSING_VALUE_TOKENS]

    def is_numeric_column(index: int) -> bool:
        cells = list_column_values(index)
        return 2 * sum(parse_number(cell, decimal_mark) is not None for cell in cells) > len(cells)

    text_indices = [index for index, cell in enumerate(row) if parse_number(cell, decimal_mark) is None]
    numbers = _extract_numbers(row, decimal_mark)
    if not len(numbers):
        if any(map(is_numeric_column, text_indices)):
            return True
        # In an all-text table, values recur in their column and names do not.
        return 2 * sum(row[index] in list_column_values(index) for index in text_indices) < len(text_indices)
    # Names can be numeric: pandas' default 0, 1, 2, or the wavelengths of a spectrum.
    is_monotonic = _is_strictly_monotonic(numbers)
    label_names = LABEL_NAMES + LIKELY_LABEL_NAMES
    if any(is_numeric_column(index) or make_name_key(row[index]) in label_names for index in text_indices):
        return is_monotonic or len(text_indices) >= len(numbers)
    if not next_rows:
        return False
    next_numbers = _extract_numbers(next_rows[0], decimal_mark)
    if _is_strictly_monotonic(next_numbers) and len(numbers) >= 8:
        return False
    is_index_sequence = len(numbers) >= 3 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
    next_row_has_fractions = bool((next_numbers % 1).any())
    return (is_monotonic and len(numbers) >= 16) or (
        is_index_sequence and (len(numbers) >= 8 or next_row_has_fractions)
    )


def _extract_numbers(row: list[str], decimal_mark: str) -> np.ndarray:
    numbers = [parse_number(cell, decimal_mark) for cell in row if is_number(cell, decimal_mark)]
    return np.array(numbers, np.float64)


def _is_strictly_monotonic(numbers: np.ndarray) -> bool:
    differences = np.diff(numbers)
    return bool((differences > 0).all() or (differences < 0).all())

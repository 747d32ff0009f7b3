"""Read CSV and TSV files block by block."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np

from hdloom.support.errors import InputError
from hdloom.tables.block import Block, TextBlock, compute_block_row_count
from hdloom.tables.cell_parsing import convert_decimal_commas
from hdloom.tables.header_detection import NumberedRow, build_text_block, read_first_block, reject_totals_row

# In order of preference. The comma is last because it also occurs as a decimal mark.
_SEPARATORS = "\t;|,"
SEPARATOR_SAMPLE_LINE_COUNT = 50
# Before NumPy 1.23, loadtxt is implemented in Python and is slower than the csv module.
_LOADTXT_IS_FAST = np.lib.NumpyVersion(np.__version__) >= "1.23.0"
_INTEGER_LINE_PATTERN = re.compile(r"[-0-9,;|\t\n]*")


def read_csv_blocks(path: Path, expected_names: Sequence[str]) -> Iterator[Block]:
    """Yield the blocks of a UTF-8 text table. `expected_names` are column names that identify the header."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            sample_lines = list(islice(file, SEPARATOR_SAMPLE_LINE_COUNT))
            separator = detect_separator(sample_lines)
            stream = _LineStream(path, chain(sample_lines, file), separator)
            first_block = read_first_block(str(path), stream.parse_rows(), expected_names, separator)
            yield first_block
            header, column_count = first_block.header, len(first_block.header.names)
            while lines := list(islice(stream.lines, compute_block_row_count(column_count))):
                if _LOADTXT_IS_FAST and _can_use_loadtxt(lines, separator, column_count):
                    line_numbers = range(stream.next_line_number, stream.next_line_number + len(lines))
                    stream.next_line_number = line_numbers.stop
                    reject_totals_row(header, line_numbers[-1], lines[-1].split(separator))
                    yield _UnquotedBlock(header, line_numbers, lines, separator)
                else:
                    yield build_text_block(header, islice(stream.parse_rows(lines), len(lines)))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as xlsx") from error


@dataclass
class _LineStream:
    """The unread lines of a file, and the 1-based number of the next line to parse."""

    path: Path
    lines: Iterator[str]
    separator: str
    next_line_number: int = 1

    def parse_rows(self, buffered_lines: Sequence[str] = ()) -> Iterator[NumberedRow]:
        """Yield the rows of `buffered_lines`, already read from `self.lines`, then the remaining rows."""
        # Without `strict`, an unterminated quote would merge all following rows into one cell.
        reader = csv.reader(
            chain(buffered_lines, self.lines), delimiter=self.separator, skipinitialspace=True, strict=True
        )
        first_line_number = self.next_line_number
        try:
            for row in reader:
                line_number = self.next_line_number
                self.next_line_number = first_line_number + reader.line_num
                yield line_number, row
        except csv.Error as error:
            raise InputError(
                f"{self.path}, line {self.next_line_number}: "
                f"a quote is misplaced or the text is corrupt ({error})"
            ) from error


def detect_separator(lines: list[str]) -> str:
    """Return the separator that splits the most `lines` into an equal number of cells. The default is `,`."""

    def count_consistent_rows(separator: str) -> int:
        length_counts: Counter[int] = Counter()
        with suppress(csv.Error):
            length_counts.update(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
        return max((count for length, count in length_counts.items() if length > 1), default=0)

    best_separator = max(_SEPARATORS, key=count_consistent_rows)
    consistent_row_count = count_consistent_rows(best_separator)
    non_empty_line_count = sum(bool(line.strip()) for line in lines)
    if 2 * consistent_row_count < non_empty_line_count < 2 * count_consistent_rows(" "):
        return " "
    return best_separator if consistent_row_count else ","


def _can_use_loadtxt(lines: list[str], separator: str, column_count: int) -> bool:
    blank_characters = f"{separator} \t\n"
    return separator != " " and all(
        line.count(separator) == column_count - 1 and '"' not in line and line.strip(blank_characters)
        for line in lines
    )


@dataclass(frozen=True)
class _UnquotedBlock(Block):
    """Complete rows without quotes, which `np.loadtxt` parses without creating a string per cell."""

    lines: list[str]
    separator: str

    def read_texts(self, column_index: int) -> list[str]:
        """Return a column's cells. For the first and last 4 columns, split each line only partially."""
        offset_from_end = len(self.header.names) - column_index
        if column_index < 4:
            cells = [line.split(self.separator, column_index + 1)[column_index] for line in self.lines]
        elif offset_from_end <= 4:
            cells = [line.rsplit(self.separator, offset_from_end)[1] for line in self.lines]
        else:
            cells = self._text_block.read_texts(column_index)
        return [cell.lstrip(" ").rstrip("\n") for cell in cells]

    def _parse_columns(self, column_indices: Sequence[int]) -> np.ndarray:
        lines, separator = self.lines, self.separator
        if self.header.decimal_mark == ",":
            lines = [*map(convert_decimal_commas, lines)] if separator != "," else []
        if lines and column_indices:
            # Pixels and ADC samples parse faster as integers.
            preferred_dtype = np.int64 if all(map(_INTEGER_LINE_PATTERN.fullmatch, lines)) else np.float64
            attempts = ((lines, preferred_dtype), (map(self._fill_empty_cells, lines), np.float64))
            for input_lines, dtype in attempts:
                with suppress(ValueError):
                    values = np.loadtxt(input_lines, dtype, None, separator, usecols=column_indices, ndmin=2)
                    return values.astype(np.float64, copy=False)
        return self._text_block._parse_columns(column_indices)

    def _fill_empty_cells(self, line: str) -> str:
        """Return `line` with `nan` in each empty cell."""
        empty_cell, nan_cell = self.separator * 2, f"{self.separator}nan{self.separator}"
        padded_line = self.separator + line.rstrip("\n") + self.separator
        # Adjacent empty cells overlap in one separator, so a single pass fills only every second one.
        return padded_line.replace(empty_cell, nan_cell).replace(empty_cell, nan_cell)[1:-1]

    @cached_property
    def _text_block(self) -> Block:
        cells = [line.rstrip("\n").split(self.separator) for line in self.lines]
        return TextBlock(self.header, self.row_numbers, np.array(cells, dtype=object))

"""A table's header and blocks of its rows, independent of the file format."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hdloom.support.errors import InputError
from hdloom.support.formatting import format_truncated_list
from hdloom.tables.cell_parsing import convert_decimal_commas, format_cell, make_name_key, parse_number

BLOCK_CELL_COUNT = 1 << 17


def compute_block_row_count(column_count: int) -> int:
    """Return the number of rows, at least 32, that hold about `BLOCK_CELL_COUNT` cells."""
    return max(32, BLOCK_CELL_COUNT // max(column_count, 1))


def make_default_column_name(column_index: int) -> str:
    """Return the name of an unnamed column: `column 1` for `column_index` 0."""
    return f"column {column_index + 1}"


class NotANumberError(InputError):
    """A cell in a numeric column is neither a number nor a missing value."""


@dataclass(frozen=True)
class Header:
    """A table's column names, decimal mark and description in messages."""

    source: str  # the table's name in messages
    names: tuple[str, ...]
    row_noun: str = "row"  # the term for a row in messages: "row", "line" or "item"
    decimal_mark: str = "."

    @cached_property
    def is_named(self) -> bool:
        """Whether any column has a name other than its default."""
        return any(name != make_default_column_name(index) for index, name in enumerate(self.names))

    def match_columns(self, name: str) -> list[int]:
        """Return the indices of the columns named `name`, or else of those with the same name key."""
        candidates = self._column_indices_by_key.get(make_name_key(name), [])
        return [index for index in candidates if self.names[index] == name] or candidates

    def find_column(self, name: str) -> int:
        """Return the index of the column that matches `name`. Raise `InputError` unless exactly one does."""
        indices = self.match_columns(name)
        if len(indices) > 1:
            raise InputError(f"{self.source} has {len(indices)} columns named {name!r}. Rename all but one")
        if not indices:
            raise InputError(
                f"{self.source} has no column {name!r}. Its columns are {format_truncated_list(self.names)}"
            )
        return indices[0]

    def resolve_column(self, selector: str) -> int:
        """Return the column index for `selector`: a name, a 1-based position, `first` or `last`."""
        position = {"first": "1", "last": str(len(self.names))}.get(selector, selector)
        if (
            not self.match_columns(selector)
            and position.isdecimal()
            and 1 <= int(position) <= len(self.names)
        ):
            return int(position) - 1
        return self.find_column(selector)

    def resolve_columns(self, selectors: Sequence[str]) -> list[int]:
        """Return the distinct column indices for `selectors`, each of which may be a comma-separated list."""
        single_selectors = (
            single_selector
            for selector in selectors
            for single_selector in ([selector] if self.match_columns(selector) else selector.split(","))
        )
        return list(dict.fromkeys(self.resolve_column(selector.strip()) for selector in single_selectors))

    @cached_property
    def _column_indices_by_key(self) -> dict[str, list[int]]:
        indices_by_key = defaultdict(list)
        for column_index, name in enumerate(self.names):
            indices_by_key[make_name_key(name)].append(column_index)
        return indices_by_key


@dataclass(frozen=True)
class Block:
    """Consecutive rows of a table. Subclasses store the cells."""

    header: Header
    row_numbers: Sequence[int]  # each row's number in the source, for messages

    def __len__(self) -> int:
        return len(self.row_numbers)

    def format_location(self, row_index: int, column_index: int) -> str:
        """Return a cell's source, row number and column name, for a message."""
        header, row_number = self.header, self.row_numbers[row_index]
        return f"{header.source}, {header.row_noun} {row_number}, column {header.names[column_index]!r}"

    @property
    def first_empty_row_number(self) -> int | None:
        """The number of the first row that was skipped because it is empty, if any."""
        return None

    def read_texts(self, column_index: int) -> list[str]:
        """Return a column's cells as text."""
        raise NotImplementedError

    def read_numbers(self, column_indices: Sequence[int]) -> np.ndarray:
        """Return columns as float64, shape `(len(self), len(column_indices))`, with NaN for missing values.

        Raise `NotANumberError` for text and `InputError` for infinity.
        """
        values = self._parse_columns(column_indices)
        if np.isinf(values).any():
            row_index, selection_index = np.argwhere(np.isinf(values))[0].tolist()
            location = self.format_location(row_index, column_indices[selection_index])
            raise InputError(f"{location} contains infinity. Enter a finite number, or leave the cell empty")
        return values

    def _parse_columns(self, column_indices: Sequence[int]) -> np.ndarray:
        values = np.empty((len(column_indices), len(self)), np.float64)
        for selection_index, column_index in enumerate(column_indices):
            values[selection_index] = self._parse_column(column_index)
        return values.T

    def _parse_column(self, column_index: int) -> Any:
        cells, decimal_mark = self.read_texts(column_index), self.header.decimal_mark
        values = []
        for row_index, cell in enumerate(cells):
            try:
                value: float | None = float(cell if decimal_mark == "." else convert_decimal_commas(cell))
            except ValueError:
                value = parse_number(cell, decimal_mark) if cell else math.nan
            if value is None:
                location = self.format_location(row_index, column_index)
                raise NotANumberError(f"{location}: {cell[:60]!r} is not a number")
            values.append(value)
        return values


@dataclass(frozen=True)
class TextBlock(Block):
    """A block whose cells are strings."""

    cells: np.ndarray  # str objects, shape (row_count, column_count)
    empty_row_numbers: Sequence[int] = ()

    @property
    def first_empty_row_number(self) -> int | None:
        """The lowest of `empty_row_numbers`, if any."""
        return min(self.empty_row_numbers, default=None)

    def read_texts(self, column_index: int) -> list[str]:
        """Return a column's cells unchanged."""
        return self.cells[:, column_index].tolist()

    def _parse_columns(self, column_indices: Sequence[int]) -> np.ndarray:
        if self.header.decimal_mark == ".":
            with suppress(ValueError):
                return self.cells[:, column_indices].astype(np.float64)
        return super()._parse_columns(column_indices)


@dataclass(frozen=True)
class TypedBlock(Block):
    """A block of a data frame or a Parquet file. Its columns are converted lazily."""

    get_column: Any  # maps a column index to an array-like of shape (row_count,)

    def read_texts(self, column_index: int) -> list[str]:
        """Return a column's values, formatted by `format_cell`."""
        return [format_cell(value) for value in np.asarray(self.get_column(column_index))]

    def _parse_column(self, column_index: int) -> Any:
        values = np.asarray(self.get_column(column_index))
        return values if values.dtype.kind in "biuf" else super()._parse_column(column_index)


def wrap_data_frame(frame: Any) -> Block:
    """Return all rows of the data frame `frame` as one block, without copying them."""
    column_labels = list(frame.columns)
    header = Header("the data frame", tuple(map(str, column_labels)))
    return TypedBlock(header, range(len(frame)), lambda column_index: frame[column_labels[column_index]])

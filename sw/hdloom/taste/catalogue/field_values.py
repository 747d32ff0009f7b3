"""Parse a catalogue table into field values, and validate them against the schema."""

from __future__ import annotations

import ast
import json
import logging
import math
import re
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hdloom.support.errors import InputError
from hdloom.support.formatting import format_truncated_list
from hdloom.tables.block import Block, Header
from hdloom.tables.cell_parsing import format_cell, make_comparison_key, normalise_cell
from hdloom.taste.catalogue.records import Records
from hdloom.taste.catalogue.schema import Field, Schema
from hdloom.taste.table_source import TableSource, check_id_not_rounded, open_table, quote_cell, read_cells

MAX_RECORD_COUNT = 1_000_000
# Text is not split at commas: a phrase may contain one, and a sentence model handles an unsplit list.
_DEFAULT_SEPARATORS = {"tags": ",;|\n", "text": ";|\n"}
_logger = logging.getLogger(__name__)


class FieldValues:
    """One field's dictionary-encoded column.

    A value is a category name, a level index, or a sorted tuple of tags or phrases.
    """

    def __init__(self, field: Field, schema: Schema, header: Header) -> None:
        self.field = field
        self.index_by_value: dict[Any, int] = {}
        self.value_indices: list[int] = []  # one per record
        self.confidences: list[float] = []  # one per record; 0 for a missing value
        self._column_index = header.find_column(field.column or field.name)
        self._confidence_column_index = _find_optional_column(
            header, field.confidence, "every confidence is 1"
        )
        self._missing_keys = {"", *map(make_comparison_key, schema.missing)}
        self._index_by_level = {make_comparison_key(level): index for index, level in enumerate(field.levels)}
        self._has_warned = False

    def read_block(self, block: Block) -> None:
        """Append the value index and the confidence of every row in `block`."""
        if self.field.kind == "number":
            numbers = block.read_numbers([self._column_index])[:, 0].tolist()
            values: list[Any] = [*map(self._quantise_number, numbers)]
        else:
            cells, value_by_cell = block.read_texts(self._column_index), {}
            for row_index, cell in enumerate(cells):
                if cell not in value_by_cell:
                    value_by_cell[cell] = self._parse_cell(
                        cell, block.format_location(row_index, self._column_index)
                    )
            values = [value_by_cell[cell] for cell in cells]
        for value, confidence in zip(values, self._read_confidences(block), strict=True):
            self.value_indices.append(
                0 if value is None else self.index_by_value.setdefault(value, len(self.index_by_value))
            )
            self.confidences.append(0 if value is None else confidence)

    def _parse_cell(self, cell: str, location: str) -> Hashable:
        key, kind = make_comparison_key(cell), self.field.kind
        if key in self._index_by_level:
            return self._index_by_level[key]
        if key in self._missing_keys:
            if key and kind == "category" and not self._has_warned:
                _logger.warning(
                    f"{location}: {cell!r} is treated as empty because the schema's `missing` lists it."
                )
                self._has_warned = True
            return None
        if kind == "levels":
            raise InputError(
                f"{location}: {quote_cell(cell)} is not a level. "
                f"Expected one of {format_truncated_list(self.field.levels, 20)}"
            )
        if kind == "category":
            return key
        separators = _DEFAULT_SEPARATORS[kind] if self.field.separators is None else self.field.separators
        items = (
            item
            for item in _split_list_cell(cell, separators)
            if make_comparison_key(item) not in self._missing_keys
        )
        distinct_items = {
            make_comparison_key(item) if kind == "tags" else " ".join(item.lower().split()) for item in items
        }
        return tuple(sorted(distinct_items)) or None

    def _quantise_number(self, number: float) -> int | None:
        if math.isnan(number):
            return None
        low, high = self.field.range
        clamped = (low, min(max(number, low), high), high)
        low, number, high = map(math.log, clamped) if self.field.log else clamped
        return math.floor((number - low) * (self.field.steps - 1) / (high - low) + 0.5)

    def _read_confidences(self, block: Block) -> list[float]:
        column_index = self._confidence_column_index
        if column_index is None:
            return [1.0] * len(block)
        numbers = block.read_numbers([column_index])[:, 0].tolist()
        confidences = [1.0 if math.isnan(number) else number for number in numbers]
        for row_index, confidence in enumerate(confidences):
            if not 0 <= confidence <= 1:
                raise InputError(
                    f"{block.format_location(row_index, column_index)}: "
                    f"confidence must be from 0 to 1, not {block.read_texts(column_index)[row_index]!r}"
                )
        return confidences


@dataclass(frozen=True)
class ParsedCatalogue:
    """A catalogue's records and field values, before encoding."""

    source_name: str
    records: Records
    field_values: list[FieldValues]  # in schema order, excluding pair fields


def parse_catalogue(source: TableSource, schema: Schema) -> ParsedCatalogue:
    """Read and validate the ids, titles, colour groups and field values of a catalogue table."""
    column_fields = [field for field in schema.fields if field.kind != "pair"]
    header, blocks = open_table(source, [schema.id, *(field.column or field.name for field in column_fields)])
    if not header.names:
        raise InputError(f"{header.source} has no records")
    id_column_index = header.find_column(schema.id)
    field_values = [FieldValues(field, schema, header) for field in column_fields]
    title_column_index = _find_optional_column(header, schema.title, "ids are used as titles")
    colour_column_index = header.find_column(schema.colour_column) if schema.colour_column else None
    row_number_by_id: dict[str, int] = {}
    titles: list[str] = []
    colour_groups: list[str] = []
    for block in blocks:
        if len(row_number_by_id) + len(block) > MAX_RECORD_COUNT:
            raise InputError(f"{header.source} exceeds the limit of {MAX_RECORD_COUNT:,} records")
        record_ids = _read_ids(block, id_column_index, row_number_by_id)
        titles += [
            title or record_id
            for title, record_id in zip(read_cells(block, title_column_index), record_ids, strict=True)
        ]
        colour_groups += [
            make_comparison_key(next(iter(_split_list_cell(cell, ";|\n")), ""))
            for cell in read_cells(block, colour_column_index)
        ]
        for values in field_values:
            values.read_block(block)
    if not row_number_by_id:
        raise InputError(f"{header.source} has no records")
    return ParsedCatalogue(header.source, Records([*row_number_by_id], titles, colour_groups), field_values)


def _split_list_cell(cell: str, separators: str) -> list[str]:
    """Parse `cell` as a JSON or Python list, or else split it at any character in `separators`."""
    cell = normalise_cell(cell)
    if cell.startswith("[") and cell.endswith("]"):
        for parse_list in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return [normalise_cell(format_cell(item)) for item in parse_list(cell)]
    return re.split(f"[{re.escape(separators)}]", cell) if separators else [cell]


def _read_ids(block: Block, column_index: int, row_number_by_id: dict[str, int]) -> list[str]:
    """Return the block's validated ids, and add them to `row_number_by_id`."""
    record_ids = read_cells(block, column_index)
    for row_index, record_id in enumerate(record_ids):
        try:
            check_id_not_rounded(record_id)
            if not record_id:
                raise InputError("the id is empty")
            if record_id in row_number_by_id:
                raise InputError(
                    f"{quote_cell(record_id)} duplicates the id of "
                    f"{block.header.row_noun} {row_number_by_id[record_id]}"
                )
        except InputError as error:
            raise InputError(f"{block.format_location(row_index, column_index)}: {error}") from error
        row_number_by_id[record_id] = block.row_numbers[row_index]
    return record_ids


def _find_optional_column(header: Header, column_name: str, fallback_description: str) -> int | None:
    if column_name and header.match_columns(column_name):
        return header.find_column(column_name)
    if column_name:
        _logger.warning(f"{header.source} has no column {column_name!r}, so {fallback_description}.")
    return None

"""Read a history: a table of tastings."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hdloom.support.errors import InputError
from hdloom.support.formatting import format_truncated_list
from hdloom.tables.block import Block, Header
from hdloom.tables.cell_parsing import make_comparison_key
from hdloom.taste.catalogue.records import Records
from hdloom.taste.catalogue.schema import Schema
from hdloom.taste.history.tasting import Tasting, parse_verdict, validate_strength
from hdloom.taste.table_source import TableSource, open_table, quote_cell, read_cells

_PROFILE_COLUMN_NAMES = ("profile", "user", "user_id", "taster", "person")
_RECORD_ID_COLUMN_PATTERN = re.compile(
    r"(?!(?i:tasting|row|entry|review|session))((?i:.*[ _-]id)|.*[a-z]I[dD])"
)


@dataclass(frozen=True)
class HistoryEntry:
    """One row of a history."""

    tasting: Tasting
    profile_name: str
    sequence: float
    row_number: int  # as reported in error messages


@dataclass(frozen=True)
class History:
    """A parsed history table."""

    header: Header
    # Keyed by the roles that are present, out of id, title, verdict, strength, sequence, profile and notes.
    column_indices: dict[str, int]
    entries: Sequence[HistoryEntry]  # oldest first

    def group_entries(self) -> dict[str, list[HistoryEntry]]:
        """Return the entries by profile name. Without a profile column, the only name is the empty string."""
        entries_by_profile: dict[str, list[HistoryEntry]] = {}
        for entry in self.entries:
            entries_by_profile.setdefault(entry.profile_name, []).append(entry)
        return entries_by_profile or {"": []}

    def group_tastings(self) -> dict[str, list[Tasting]]:
        """Return the tastings by profile name, oldest first."""
        return {name: [entry.tasting for entry in entries] for name, entries in self.group_entries().items()}

    def resolve_profile_name(self, name: str | None) -> str:
        """Return the profile name that matches `name`, ignoring case. None selects the only profile."""
        profile_names = [*self.group_entries()]
        matches = [
            candidate
            for candidate in profile_names
            if name is None or make_comparison_key(candidate) == make_comparison_key(name)
        ]
        if len(matches) == 1:
            return matches[0]
        error_detail = "has multiple profiles" if name is None else f"has no profile {name!r}"
        hint = f". Select one of {format_truncated_list(profile_names)} with --profile" * any(profile_names)
        raise InputError(f"{self.header.source} {error_detail}{hint}")


def read_history(source: TableSource, records: Records, schema: Schema) -> History:
    """Read and validate the tastings of all profiles in a table file, list of dictionaries or data frame.

    `records` and `schema` are the catalogue's. The result's `group_tastings()` returns the tastings by
    profile name, oldest first.
    """
    header, blocks = open_table(source, ["verdict"])
    column_indices = _find_columns(header, schema) if header.names else {}
    entries: list[HistoryEntry] = []
    profile_name_by_key: dict[str, str] = {}
    for block in blocks:
        last_sequence = entries[-1].sequence if entries else 0
        entries += _read_entries(block, column_indices, records, profile_name_by_key, last_sequence)
    return History(header, column_indices, sorted(entries, key=lambda entry: entry.sequence))


def _find_columns(header: Header, schema: Schema) -> dict[str, int]:
    names_by_role = {
        "verdict": ["verdict"],
        "profile": _PROFILE_COLUMN_NAMES,
        "id": [f"{schema.name}_id", "record_id", "item_id", schema.id],
        "title": [schema.title, "title", schema.name, "record", "name"],
        "strength": ["strength"],
        "sequence": ["sequence"],
        "notes": ["notes", "note"],
    }
    header.find_column("verdict")  # raises InputError if the column is missing
    column_indices = {}
    for role, candidate_names in names_by_role.items():
        if matching_names := [name for name in candidate_names if header.match_columns(name)]:
            column_indices[role] = header.find_column(matching_names[0])
    # Detect an id column such as coffee_id, even if `schema.name` is not "coffee".
    id_candidates = [
        column_index
        for column_index, name in enumerate(header.names)
        if column_index not in column_indices.values() and _RECORD_ID_COLUMN_PATTERN.fullmatch(name)
    ]
    if "id" not in column_indices:
        id_candidates = id_candidates or header.match_columns("id")
        if len(id_candidates) == 1:
            column_indices["id"] = id_candidates[0]
    elif (
        id_candidates
        and "title" not in column_indices
        and header.match_columns("id") == [column_indices["id"]]
    ):
        raise InputError(
            f"{header.source}: either 'id' or {header.names[id_candidates[0]]!r} could contain the "
            f"catalogue's ids. Rename the correct column to {names_by_role['id'][0]!r}"
        )
    if "id" not in column_indices and "title" not in column_indices:
        expected_names = format_truncated_list([names_by_role["id"][0], schema.id, schema.title])
        raise InputError(
            f"{header.source} requires one of the columns {expected_names}. "
            f"It has {format_truncated_list(header.names)}"
        )
    return column_indices


def _read_entries(
    block: Block,
    column_indices: dict[str, int],
    records: Records,
    profile_name_by_key: dict[str, str],
    last_sequence: float,
) -> Iterator[HistoryEntry]:
    """Yield an entry per row. A row without a sequence number inherits that of the previous row."""

    def read_numbers(role: str) -> list[float]:
        if role not in column_indices:
            return [math.nan] * len(block)
        return block.read_numbers([column_indices[role]])[:, 0].tolist()

    def parse_cell(row_index: int, role: str, parser: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return parser(*arguments)
        except InputError as error:
            raise InputError(f"{block.format_location(row_index, column_indices[role])}: {error}") from error

    ids, titles, verdicts, profile_names = (
        read_cells(block, column_indices.get(role)) for role in ("id", "title", "verdict", "profile")
    )
    strengths, sequence_numbers = read_numbers("strength"), read_numbers("sequence")
    for row_index, (strength, sequence) in enumerate(zip(strengths, sequence_numbers, strict=True)):
        record_role = "id" if ids[row_index] or "title" not in column_indices else "title"
        record_index = parse_cell(
            row_index, record_role, _find_record, records, ids[row_index], titles[row_index]
        )
        tasting = Tasting(
            records.ids[record_index],
            parse_cell(row_index, "verdict", parse_verdict, verdicts[row_index]),
            1 if math.isnan(strength) else parse_cell(row_index, "strength", validate_strength, strength),
        )
        profile_name = profile_names[row_index]
        if "profile" in column_indices and not profile_name:
            location = block.format_location(row_index, column_indices["profile"])
            raise InputError(f"{location} is empty. Enter the tasting's profile name")
        last_sequence = last_sequence if math.isnan(sequence) else sequence
        profile_name = profile_name_by_key.setdefault(make_comparison_key(profile_name), profile_name)
        yield HistoryEntry(tasting, profile_name, last_sequence, block.row_numbers[row_index])


def _find_record(records: Records, record_id: str, title: str) -> int:
    if not record_id and not title:
        raise InputError("the tasting has no id and no title")
    row_index = records.find_row(record_id or title, prefer_title=not record_id)
    has_different_title = record_id and title and title != records.titles[row_index]
    if has_different_title and row_index not in (records.find_rows_by_title(title) or [row_index]):
        raise InputError(
            f"id {quote_cell(record_id)} refers to {quote_cell(records.titles[row_index])}, but the row's "
            f"title refers to another record, {quote_cell(title)}. Correct or clear one of them"
        )
    return row_index

"""A catalogue's ids and titles, with lookup by either."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hdloom.support.errors import InputError
from hdloom.support.formatting import format_truncated_list
from hdloom.tables.cell_parsing import format_cell, make_comparison_key, normalise_cell
from hdloom.taste.table_source import check_id_not_rounded, quote_cell

_PUNCTUATION_TO_ASCII = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


@dataclass(frozen=True, eq=False)
class Records:
    """The id, title and plot colour group of each record, in table order."""

    ids: Sequence[str]
    titles: Sequence[str]
    colour_groups: Sequence[str]

    def __len__(self) -> int:
        return len(self.ids)

    def find_row(self, id_or_title: str | int, prefer_title: bool = False) -> int:
        """Return a record's row index, ignoring case and spacing. Raise `InputError` unless one matches."""
        query = normalise_cell(format_cell(id_or_title))
        row_indices = (
            (prefer_title and self.find_rows_by_title(query))
            or self._find_rows_by_id(query)
            or self.find_rows_by_title(query)
        )
        if len(row_indices) > 1:
            matching_ids = format_truncated_list([self.ids[row_index] for row_index in row_indices])
            raise InputError(f"{quote_cell(query)} matches multiple records: {matching_ids}. Specify the id")
        if not row_indices:
            check_id_not_rounded(query)
            hint = ""
            if close_keys := difflib.get_close_matches(
                _make_lookup_key(query), self._rows_by_title_key, 1, 0.75
            ):
                hint = f". Did you mean {quote_cell(self.titles[self._rows_by_title_key[close_keys[0]][0]])}?"
            raise InputError(f"no record in the catalogue has the id or title {quote_cell(query)}{hint}")
        return row_indices[0]

    def find_rows_by_title(self, title: str) -> list[int]:
        """Return the row indices that match `title` exactly, or else those that match after normalisation."""
        row_indices = self._rows_by_title_key.get(_make_lookup_key(title), [])
        return [row_index for row_index in row_indices if self.titles[row_index] == title] or row_indices

    def _find_rows_by_id(self, record_id: str) -> list[int]:
        if record_id in self._row_by_id:
            return [self._row_by_id[record_id]]
        return self._rows_by_id_key.get(_make_lookup_key(record_id), [])

    @cached_property
    def _row_by_id(self) -> dict[str, int]:
        return {record_id: row_index for row_index, record_id in enumerate(self.ids)}

    @cached_property
    def _rows_by_id_key(self) -> dict[str, list[int]]:
        return _build_index(self.ids)

    @cached_property
    def _rows_by_title_key(self) -> dict[str, list[int]]:
        return _build_index(self.titles)


def _build_index(names: Sequence[str]) -> dict[str, list[int]]:
    rows_by_key = defaultdict(list)
    for row_index, name in enumerate(names):
        rows_by_key[_make_lookup_key(name)].append(row_index)
    return dict(rows_by_key)


def _make_lookup_key(name: str) -> str:
    # CSV files escape a formula such as `=1+1` with a leading apostrophe.
    return make_comparison_key(name).translate(_PUNCTUATION_TO_ASCII).lstrip("'")

"""Add, correct and remove tastings in a history file."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock

from hdloom.support.errors import InputError
from hdloom.tables.block import Header
from hdloom.tables.editor import RowEdit, edit_table
from hdloom.taste.catalogue.records import Records
from hdloom.taste.catalogue.schema import Schema
from hdloom.taste.history.reader import History, HistoryEntry, read_history
from hdloom.taste.history.tasting import Tasting, find_tasting_index

_LOCK_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class HistoryEditor:
    """Editor of a history file that preserves the file's format.

    Each edit is atomic, and holds a lock that serialises concurrent edits. In each method, `record` is an id
    or a title, and `number` is the 1-based index of a tasting among all those of the profile.

    Attributes:
        path: A CSV, TSV, xlsx, JSON or JSON Lines file.
        records: The catalogue's records, as returned by `open_records`.
        schema: The catalogue's schema.
        profile_name: The profile to edit, if the file contains multiple profiles.
    """

    path: Path
    records: Records
    schema: Schema
    profile_name: str | None = None

    def add_tasting(self, record: str, verdict: str, strength: float = 1, notes: str = "") -> Tasting:
        """Append a tasting and return it. Create the file if it does not exist."""
        row_index = self.records.find_row(record)
        title = self.records.titles[row_index]
        tasting = Tasting(self.records.ids[row_index], verdict, strength)
        with self._open_history(create=True) as history:
            values: dict[str, str | float] = {
                "sequence": int(max((entry.sequence for entry in history.entries), default=0)) + 1,
                "profile": self._resolve_target_profile(history),
                "id": tasting.record,
                "title": title,
                **_get_rating_values(tasting),
                "notes": notes,
            }
            is_required = {"profile": self.profile_name, "strength": strength != 1, "notes": notes}
            is_required["id"] = self.records.find_rows_by_title(title) != [row_index]
            if not history.column_indices:
                is_required.update(id=True, title=True, verdict=True, strength=True)
            row_values = {
                role: value
                for role, value in values.items()
                if role in history.column_indices or is_required.get(role)
            }
            self._write_row(history, None, row_values)
        return tasting

    def correct_tasting(
        self, record: str, verdict: str, strength: float | None = None, number: int | None = None
    ) -> tuple[Tasting, Tasting]:
        """Change the record's latest tasting, or tasting `number`. Return the old and the new tasting."""
        with self._open_history() as history:
            entry = self._find_entry(history, record, number)
            tasting = entry.tasting.replace_verdict(verdict, strength)
            values = _get_rating_values(tasting)
            if tasting.strength == entry.tasting.strength:
                del values["strength"]
            self._write_row(history, entry.row_number, values)
        return entry.tasting, tasting

    def remove_tasting(self, record: str, number: int | None = None) -> Tasting:
        """Delete the record's latest tasting, or tasting `number`, and return it."""
        with self._open_history() as history:
            entry = self._find_entry(history, record, number)
            edit_table(self.path, history.header, RowEdit(entry.row_number, None))
        return entry.tasting

    @contextmanager
    def _open_history(self, create: bool = False) -> Iterator[History]:
        with _lock_history(self.path):
            is_new = create and not (self.path.exists() and self.path.stat().st_size)
            if is_new:
                yield History(Header(str(self.path), ()), {}, [])
            else:
                yield read_history(self.path, self.records, self.schema)

    def _resolve_target_profile(self, history: History) -> str:
        if not self.profile_name:
            profile_name = history.resolve_profile_name(None)
            if "profile" in history.column_indices and not profile_name:
                raise InputError(f"{self.path} has a profile column. Specify the profile name with --profile")
            return profile_name
        if history.entries and "profile" not in history.column_indices:
            raise InputError(
                f"{self.path} has no column 'profile'. Add it, with the profile name of each existing tasting"
            )
        return self.profile_name

    def _find_entry(self, history: History, record: str, number: int | None) -> HistoryEntry:
        entries = history.group_entries()[history.resolve_profile_name(self.profile_name)]
        record_id = self.records.ids[self.records.find_row(record)]
        return entries[find_tasting_index([entry.tasting.record for entry in entries], record_id, number)]

    def _write_row(self, history: History, row_number: int | None, values: dict[str, str | float]) -> None:
        """Write `values`, keyed by column role, to row `row_number`, or to a new row if it is None."""
        column_names = {"id": f"{self.schema.name}_id"}
        column_names.update(
            {role: history.header.names[index] for role, index in history.column_indices.items()}
        )
        cells = {column_names.get(role, role): value for role, value in values.items()}
        edit_table(self.path, history.header, RowEdit(row_number, cells))


def _get_rating_values(tasting: Tasting) -> dict[str, str | float]:
    strength = tasting.strength
    return {"verdict": tasting.verdict, "strength": int(strength) if strength.is_integer() else strength}


@contextmanager
def _lock_history(path: Path) -> Iterator[None]:
    """Hold a per-user exclusive lock for `path`, so that concurrent edits cannot lose an update."""
    # Unlike Path.home, expanduser does not raise for an account without a user name.
    home_directory = os.path.expanduser("~")  # noqa: PTH111
    digest = hashlib.sha256(os.fsencode(f"{home_directory} {path.resolve()}")).hexdigest()[:16]
    lock_path = Path(tempfile.gettempdir()) / f"hdloom-{digest}.lock"
    lock = filelock.FileLock(lock_path, timeout=_LOCK_TIMEOUT_SECONDS)
    try:
        lock.acquire()
    except filelock.Timeout as error:
        raise InputError(
            f"cannot acquire lock {lock_path} for {path} (timeout={_LOCK_TIMEOUT_SECONDS} s)"
        ) from error
    except OSError as error:
        raise InputError(f"cannot acquire lock {lock_path} for {path}: {error}") from error
    try:
        yield
    finally:
        lock.release()

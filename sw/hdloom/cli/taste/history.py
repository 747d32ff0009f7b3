"""The taste commands that edit a history."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hdloom.cli.output_paths import OUTPUT_FILE
from hdloom.cli.taste.options import (
    catalogue_argument,
    history_argument,
    profile_option,
    record_argument,
    schema_option,
)
from hdloom.cli.taste.reports import print_line

if TYPE_CHECKING:
    from hdloom.taste import HistoryEditor, Tasting

_verdict_argument = click.argument("verdict", metavar="liked|disliked|neutral")
_tasting_number_option = click.option(
    "--tasting",
    "number",
    type=int,
    metavar="N",
    help="Tasting number, as printed by `explain`.  [default: the latest tasting of RECORD]",
)


@click.command("add")
@catalogue_argument
@click.argument("history_path", metavar="HISTORY", type=OUTPUT_FILE)
@record_argument
@_verdict_argument
@click.option("--strength", type=float, default=1, show_default=True, help="Weight of the tasting.")
@click.option("--notes", default="", help="Free text to store with the tasting.")
@schema_option
@profile_option
def add_tasting(record: str, verdict: str, strength: float, notes: str, **editor_settings: Any) -> None:
    """Append a tasting of RECORD, an id or a title, to HISTORY.

    HISTORY is created if it does not exist.
    """
    editor = _create_editor(**editor_settings)
    tasting = editor.add_tasting(record, verdict, strength, notes)
    print_line(f"Added to {editor.path}: {_format_tasting(editor, tasting)}")


@click.command("correct")
@catalogue_argument
@history_argument
@record_argument
@_verdict_argument
@click.option("--strength", type=float, help="Weight of the tasting.  [default: unchanged, or 1 if it was 0]")
@_tasting_number_option
@schema_option
@profile_option
def correct_tasting(
    record: str, verdict: str, strength: float | None, number: int | None, **editor_settings: Any
) -> None:
    """Change the verdict of a tasting of RECORD in HISTORY."""
    editor = _create_editor(**editor_settings)
    old_tasting, new_tasting = editor.correct_tasting(record, verdict, strength, number)
    old_rating = f"{old_tasting.verdict} {old_tasting.strength:g}"
    print_line(f"Corrected in {editor.path}: {_format_tasting(editor, new_tasting)}. It was {old_rating}")


@click.command("remove")
@catalogue_argument
@history_argument
@record_argument
@_tasting_number_option
@schema_option
@profile_option
def remove_tasting(record: str, number: int | None, **editor_settings: Any) -> None:
    """Delete a tasting of RECORD from HISTORY."""
    editor = _create_editor(**editor_settings)
    tasting = editor.remove_tasting(record, number)
    print_line(f"Removed from {editor.path}: {_format_tasting(editor, tasting)}")


def _create_editor(
    catalogue_path: Path, history_path: Path, schema_source: str | None, profile_name: str | None
) -> HistoryEditor:
    from hdloom.taste import HistoryEditor, open_records

    return HistoryEditor(history_path, *open_records(catalogue_path, schema_source), profile_name)


def _format_tasting(editor: HistoryEditor, tasting: Tasting) -> str:
    title = editor.records.titles[editor.records.find_row(tasting.record)]
    return f"{title} ({tasting.record}), {tasting.verdict} {tasting.strength:g}"

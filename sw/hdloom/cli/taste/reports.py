"""Print rankings, explanations and profile summaries as text, JSON or CSV."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from hdloom.taste import Explanation, Profile, Recommendation

# A terminal would interpret these as line breaks or escape sequences.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_line(text: str = "", to_stderr: bool = False) -> None:
    """Print `text` with control characters replaced by spaces. Like the CSV output, it is always UTF-8."""
    click.echo(_CONTROL_CHARACTERS.sub(" ", text).encode(errors="replace"), err=to_stderr)


def print_json(value: Any) -> None:
    """Print `value` as one line of JSON."""
    click.echo(json.dumps(value))


def serialise_ranking(
    recommendations: Sequence[Recommendation], profile_name: str = ""
) -> list[dict[str, Any]]:
    """Return one JSON or CSV row per recommendation, with a `profile` key if `profile_name` is not empty."""
    profile_column = {"profile": profile_name} if profile_name else {}
    return [{**asdict(recommendation), **profile_column} for recommendation in recommendations]


def print_csv(rows: Sequence[dict[str, Any]]) -> None:
    """Print rows from `serialise_ranking` as CSV, with a header row and with formulas escaped."""
    from hdloom.tables.csv_writer import encode_csv, escape_formulas

    escaped_rows = (
        escape_formulas([f"{value:.6f}" if key == "score" else value for key, value in row.items()])
        for row in rows
    )
    click.echo(encode_csv([[*rows[0]] if rows else ["id", "title", "score"], *escaped_rows]), nl=False)


def print_ranking(recommendations: Sequence[Recommendation]) -> None:
    """Print a table of rank, score, id and title, or nothing if `recommendations` is empty."""
    rows = [
        (str(rank), f"{recommendation.score:.4f}", recommendation.id, recommendation.title)
        for rank, recommendation in enumerate(recommendations, 1)
    ]
    if rows:
        _print_table([("", "score", "id", "title"), *rows], ">><")


def print_explanation(explanation: Explanation) -> None:
    """Print a table of score contributions, with one row per tasting and one column per field."""
    print_line(f"{explanation.title} ({explanation.id}) scores {explanation.score:.4f}")
    print_line()

    def format_contributions(total: float, by_field: dict[str, float]) -> list[str]:
        return [f"{value:+.4f}" for value in (total, *by_field.values())]

    rows = [
        [
            *format_contributions(term.contribution, term.by_field),
            f"{term.number}. {term.title} ({term.verdict} {term.strength:g})",
        ]
        for term in explanation.by_tasting
    ]
    header_row = ["total", *explanation.by_field, "tasting"]
    total_row = [*format_contributions(explanation.score, explanation.by_field), "all"]
    _print_table([header_row, *rows, total_row], ">" * (len(header_row) - 1))


def summarise_profile(profile: Profile) -> dict[str, Any]:
    """Return the tasting count, each verdict's total weight and any prototype confidences, by JSON key."""
    summary: dict[str, Any] = {"tastings": len(profile.tastings)}
    summary.update(
        {f"{verdict}_votes": profile.compute_total_weight(verdict) for verdict in profile.prototypes}
    )
    if profile.rule.confidence:
        summary["confidence"] = {
            verdict: [*map(profile.compute_confidence, prototypes)]
            for verdict, prototypes in profile.prototypes.items()
        }
    return summary


def print_profile_summary(profile: Profile, profile_name: str = "") -> None:
    """Print the result of `summarise_profile` as one line of text."""
    summary = summarise_profile(profile)
    line = f"Tastings: {summary['tastings']:,}. "
    line += f"Votes: {summary['liked_votes']:.5g} for, {summary['disliked_votes']:.5g} against."
    for verdict, confidences in summary.get("confidence", {}).items():
        if confidences:
            percentages = ", ".join(f"{confidence:.0%}" for confidence in confidences)
            line += f" Confidence in the {verdict}: {percentages}."
    print_line(f"{profile_name}. " * bool(profile_name) + line)


def _print_table(rows: Sequence[Sequence[str]], alignments: str) -> None:
    """Print `rows`. `alignments` has a `<` or `>` for each column except the last, which is not padded."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        padded_cells = [
            f"{cell:{alignment}{width}}"
            for cell, alignment, width in zip(row, alignments, widths, strict=False)
        ]
        print_line("  ".join([*padded_cells, row[-1]]))

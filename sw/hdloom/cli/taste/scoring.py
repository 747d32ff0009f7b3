"""The taste commands that score a catalogue."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hdloom.cli.options import DEVICE_BACKENDS, board_options, config_option, json_option
from hdloom.cli.output_paths import OUTPUT_FILE
from hdloom.cli.taste import options, reports
from hdloom.cli.taste.reports import print_line
from hdloom.cli.taste.scoring_inputs import ScoringInputs, pass_scoring_inputs, tune_option
from hdloom.support.atomic_write import write_atomically

if TYPE_CHECKING:
    from hdloom.taste import Catalogue, Profile, Tasting


@click.command("recommend")
@pass_scoring_inputs
@tune_option
@options.top_option
@json_option
@options.csv_option
@options.scorer_options
def recommend_records(
    inputs: ScoringInputs, top: int, as_json: bool, as_csv: bool, **scorer_settings: Any
) -> None:
    """List the highest-ranked unrated records for each profile in HISTORY."""
    from hdloom.taste.ranking.ranking import get_ranking_warning, rank_unrated_records, score_profiles

    options.check_single_format(as_json, as_csv)
    catalogue, tastings_by_profile = inputs.load_files()
    rows, summaries = [], []
    with options.open_scorer(catalogue, **scorer_settings) as scorer:
        scored_profiles = score_profiles(_build_profiles(catalogue, tastings_by_profile), scorer)
        for name, (profile, scores) in zip(tastings_by_profile, scored_profiles, strict=True):
            recommendations, warning = (
                rank_unrated_records(profile, scores, top),
                get_ranking_warning(profile),
            )
            rows += reports.serialise_ranking(recommendations, name)
            summaries.append({"profile": name, **reports.summarise_profile(profile), "note": warning})
            if not (as_json or as_csv):
                reports.print_profile_summary(profile, name)
                reports.print_ranking(recommendations)
            if warning:
                print_line(f"{name}: " * bool(name) + warning, to_stderr=as_json or as_csv)
    if as_json:
        reports.print_json({"recommendations": rows, "profiles": summaries})
    elif as_csv:
        reports.print_csv(rows)


@click.command("explain")
@pass_scoring_inputs
@options.record_argument
@tune_option
@json_option
def explain_score(inputs: ScoringInputs, record: str, as_json: bool) -> None:
    """Decompose the score of RECORD, an id or a title, by tasting and by field."""
    from hdloom import taste

    explanation = taste.explain(inputs.load_profile(), record)
    if as_json:
        reports.print_json(asdict(explanation))
    else:
        reports.print_explanation(explanation)


@click.command("similar")
@options.catalogue_argument
@options.record_argument
@options.schema_option
@options.top_option
@json_option
@options.csv_option
@options.scorer_options
def list_similar_records(
    catalogue_path: Path,
    record: str,
    schema_source: str | None,
    top: int,
    as_json: bool,
    as_csv: bool,
    **scorer_settings: Any,
) -> None:
    """List the records most similar to RECORD, an id or a title.

    The score is the cosine similarity.
    """
    from hdloom import taste

    options.check_single_format(as_json, as_csv)
    catalogue = options.load_catalogue(catalogue_path, schema_source)
    with options.open_scorer(catalogue, **scorer_settings) as scorer:
        similar_records = taste.find_similar_records(catalogue, record, top, scorer)
    if as_json:
        reports.print_json({"similar": reports.serialise_ranking(similar_records)})
    elif as_csv:
        reports.print_csv(reports.serialise_ranking(similar_records))
    else:
        reports.print_ranking(similar_records)


@click.command("page")
@pass_scoring_inputs
@tune_option
@options.top_option
@click.option(
    "-o", "--output", "output_path", metavar="PAGE", type=OUTPUT_FILE, required=True, help="Output HTML file."
)
def write_page(inputs: ScoringInputs, top: int, output_path: Path) -> None:
    """Write a self-contained HTML report for one profile.

    The page has a 3D plot of the catalogue and the prototype trajectories, and the recommendations with
    their explanations.
    """
    from hdloom import taste

    options.check_output_file(output_path, (".html", ".htm"), inputs.catalogue_path, inputs.history_path)
    taste.save_page(inputs.load_profile(), output_path, top)
    print_line(f"Wrote {output_path}")


@click.command("tune")
@pass_scoring_inputs
@click.option(
    "-o",
    "--output",
    "output_path",
    metavar="SCHEMA",
    type=OUTPUT_FILE,
    required=True,
    help="Output TOML file.",
)
def tune_schema(inputs: ScoringInputs, output_path: Path) -> None:
    """Fit the penalty and the field weights to HISTORY, and write them as a schema."""
    from hdloom import taste

    schema_path = Path(inputs.schema_source or inputs.catalogue_path)
    options.check_output_file(
        output_path, (".toml",), inputs.catalogue_path, inputs.history_path, schema_path
    )
    catalogue, tastings_by_profile = inputs.load_files()
    result = taste.tune_schema(_build_profiles(catalogue, tastings_by_profile))
    write_atomically(output_path, taste.format_schema(result.schema).encode())
    print_line(f"penalty: {catalogue.schema.rule.penalty:g} -> {result.schema.rule.penalty:g}")
    for initial_field, tuned_field in zip(catalogue.schema.fields, result.schema.fields, strict=True):
        print_line(f"{initial_field.name}: {initial_field.weight:g} -> {tuned_field.weight:g}")
    print_line(
        f"Leave-one-out ranking accuracy of {result.rated_count:,} rated records against unrated records: "
        f"{result.initial_accuracy:.1%} -> {result.tuned_accuracy:.1%}. "
        "The same records selected the settings, so this estimate is optimistic."
    )
    print_line(f"Wrote {output_path}. Use it with --schema.")


@click.command("compare")
@pass_scoring_inputs
@click.option("--backend", type=click.Choice(DEVICE_BACKENDS), required=True, help="Back end to verify.")
@config_option
@board_options
@json_option
def compare_scores(
    inputs: ScoringInputs, backend: str, config: str | None, as_json: bool, **board_settings: Any
) -> None:
    """Compare the accelerator's sums with the integer reference, and its scores with floating point.

    The exit status is 1 if any sum differs.
    """
    from hdloom import taste
    from hdloom.driver.backends import open_driver

    catalogue, tastings_by_profile = inputs.load_files()
    with closing(open_driver(backend, config, progress=True, **board_settings)) as driver:
        comparison = taste.compare_with_reference(_build_profiles(catalogue, tastings_by_profile), driver)
    if as_json:
        reports.print_json(
            {
                "records": len(catalogue),
                "profiles": len(tastings_by_profile),
                "clock_mhz": driver.clock_mhz,
                "sums": comparison.sum_count,
                "mismatches": comparison.mismatch_count,
                "largest_error": comparison.max_score_error,
                "cycles": comparison.cycle_count,
            }
        )
    else:
        duration = f"{comparison.cycle_count / driver.clock_mhz / 1000:,.2f} ms at {driver.clock_mhz:g} MHz"
        print_line(f"Sums:           {comparison.sum_count:,}")
        print_line(f"Mismatches:     {comparison.mismatch_count:,}")
        print_line(f"Largest error:  {comparison.max_score_error:.5f} in a score, against floating point")
        print_line(
            f"Cycles:         {comparison.cycle_count:,} ({duration}{', simulated' * (backend != 'pynq')})"
        )
    if comparison.mismatch_count:
        raise SystemExit(1)


def _build_profiles(
    catalogue: Catalogue, tastings_by_profile: Mapping[str, Sequence[Tasting]]
) -> Iterator[Profile]:
    from hdloom.taste import Profile

    return (Profile(catalogue, tastings) for tastings in tastings_by_profile.values())

"""The `hdloom taste demo` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from hdloom.cli.taste.options import load_catalogue, open_scorer, scorer_options
from hdloom.cli.taste.reports import print_explanation, print_line, print_profile_summary, print_ranking
from hdloom.support.atomic_write import write_atomically
from hdloom.support.errors import InputError

_EXAMPLE_DIRECTORY = Path(__file__).parents[2] / "taste" / "example"
_CATALOGUE_NAME, _HISTORY_NAME, _PAGE_NAME = "teas.csv", "tastings.csv", "teas.html"
_RECOMMENDATION_COUNT = 5


@click.command("demo")
@click.option(
    "-o",
    "--output",
    "output_directory",
    metavar="DIRECTORY",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write the example's catalogue, history and HTML page to this directory.",
)
@scorer_options
def run_demo(output_directory: Path | None, **scorer_settings: Any) -> None:
    """Recommend teas from an example history, and explain the first recommendation."""
    from hdloom import taste

    for name in (_CATALOGUE_NAME, _HISTORY_NAME, _PAGE_NAME):
        if output_directory and (output_directory / name).exists():
            raise InputError(f"{output_directory / name} already exists. Set --output to another directory")
    print_line("The teas and tastings of this example are model-written.")
    catalogue = load_catalogue(_EXAMPLE_DIRECTORY / _CATALOGUE_NAME, "tea")
    full_profile = taste.read_profile(_EXAMPLE_DIRECTORY / _HISTORY_NAME, catalogue)
    half_profile = taste.Profile(catalogue, full_profile.tastings[: len(full_profile.tastings) // 2])
    profiles = [half_profile, full_profile]
    with open_scorer(catalogue, **scorer_settings) as scorer:
        rankings = list(taste.recommend_for_profiles(profiles, _RECOMMENDATION_COUNT, scorer))
    for profile, recommendations in zip(profiles, rankings, strict=True):
        print_line()
        print_profile_summary(profile)
        print_ranking(recommendations)
    print_line()
    print_explanation(taste.explain(full_profile, rankings[-1][0].id))
    print_line()
    if output_directory is None:
        print_line(
            "To write editable copies of these files, and a page with a 3D plot: hdloom taste demo -o tea"
        )
        return
    output_directory.mkdir(parents=True, exist_ok=True)
    taste.save_page(full_profile, output_directory / _PAGE_NAME)
    for name in (_CATALOGUE_NAME, _HISTORY_NAME):
        write_atomically(output_directory / name, (_EXAMPLE_DIRECTORY / name).read_bytes())
    print_line(f"Open {output_directory / _PAGE_NAME}. Then, in {output_directory}, try:")
    print_line(f'  hdloom taste add {_CATALOGUE_NAME} {_HISTORY_NAME} "Keemun" liked --schema tea')
    print_line(f"  hdloom taste recommend {_CATALOGUE_NAME} {_HISTORY_NAME} --schema tea")

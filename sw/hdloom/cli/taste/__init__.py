"""The `hdloom taste` command group."""

import click

from hdloom.cli.taste.catalogue import encode_catalogue, print_schema
from hdloom.cli.taste.demo import run_demo
from hdloom.cli.taste.history import add_tasting, correct_tasting, remove_tasting
from hdloom.cli.taste.scoring import (
    compare_scores,
    explain_score,
    list_similar_records,
    recommend_records,
    tune_schema,
    write_page,
)


@click.group(
    "taste",
    commands=[
        run_demo,
        recommend_records,
        explain_score,
        list_similar_records,
        write_page,
        add_tasting,
        correct_tasting,
        remove_tasting,
        encode_catalogue,
        print_schema,
        tune_schema,
        compare_scores,
    ],
)
def run_recommender() -> None:
    """Recommend teas, or other records, from a few likes and dislikes.

    CATALOGUE is a table of records (CSV, xlsx, JSON or Parquet), or a file written by `encode`.
    HISTORY is a table of tastings, each with a record id or title, a verdict and an optional strength.
    """

"""Measure the time to add a tasting and recompute the top ten, and the simulated accelerator's cycles.

    OMP_NUM_THREADS=1 scripts/run python scripts/benchmarks/taste_speed.py DATA_DIRECTORY

DATA_DIRECTORY holds tea/, with teas.json and tastings.csv from Prashanth Rao's tea-hypervectors.
"""

import json
import random
import resource
import sys
import time
from contextlib import closing
from pathlib import Path

import click
import numpy as np
from data_sets import data_directory_argument
from markdown_table import print_table_header, print_table_row
from measurement import time_call

from hdloom import taste
from hdloom.cli.options import hardware_option
from hdloom.driver.backends import open_driver

REPEAT_COUNT = 21


def make_synthetic_teas(teas: list[dict], record_count: int) -> list[dict]:
    """Return worst-case records for speed: almost every one has a unique set of aroma and taste phrases."""
    rng = random.Random(0)
    phrases = {
        field: sorted({phrase for tea in teas for phrase in tea[field]}) for field in ("aroma", "taste")
    }
    return [
        {
            **rng.choice(teas),
            "id": index,
            **{field: rng.sample(vocabulary, 4) for field, vocabulary in phrases.items()},
        }
        for index in range(record_count)
    ]


def report_ranking_time(records: list[dict]) -> None:
    """Print the median time to add a tasting and rank `records`, the encoding time, and the peak memory."""
    start_time = time.process_time()
    catalogue = taste.encode_catalogue(records, taste.TEA_SCHEMA, progress=True)
    encoding_seconds = time.process_time() - start_time
    profile = taste.Profile(catalogue)

    def add_tasting_and_rank(index: int) -> None:
        profile.add(catalogue.records.ids[index], "disliked" if index % 4 == 3 else "liked")
        taste.recommend(profile, 10)

    cpu_ms, wall_ms = 1000 * np.median(
        [time_call(add_tasting_and_rank, index) for index in range(REPEAT_COUNT)], axis=0
    )
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    print_table_row(
        f"{len(records):,}",
        f"{wall_ms:.1f} ms",
        f"{cpu_ms:.1f} ms",
        f"{encoding_seconds:.1f} s",
        f"{peak_bytes / 1e6:.0f} MB",
    )


def report_accelerator(tea_directory: Path, config: str) -> None:
    """Score the final profile, then every prefix of its history, on the simulator, and print the results."""
    catalogue = taste.encode_catalogue(tea_directory / "teas.json", taste.TEA_SCHEMA)
    profile = taste.read_profile(tea_directory / "tastings.csv", catalogue)
    prefix_profiles = [
        taste.Profile(catalogue, profile.tastings[: index + 1]) for index in range(len(profile.tastings))
    ]
    print_table_header(
        f"On {config}, simulated", "Profiles", "Sums", "Mismatches", "Largest error in a score", "Cycles"
    )
    with closing(open_driver("verilator", config, progress=True)) as driver:
        for profiles in ([profile], prefix_profiles):
            comparison = taste.compare_with_reference(profiles, driver)
            print_table_row(
                len(profiles),
                f"{comparison.sum_count:,}",
                comparison.mismatch_count,
                f"{comparison.max_score_error:.5f}",
                f"{comparison.cycle_count:,}",
            )


@click.command(help=__doc__)
@data_directory_argument
@click.option(
    "--records",
    "record_count",
    default=100_000,
    show_default=True,
    type=click.IntRange(min=REPEAT_COUNT),
    help="Size of the synthetic catalogue.",
)
@hardware_option
def main(data_directory: Path, record_count: int, config: str) -> None:
    """Print the host timings and the accelerator comparison."""
    path = data_directory / "tea" / "teas.json"
    if not path.is_file():
        raise click.ClickException(f"{path} is missing")
    teas = json.loads(path.read_bytes())
    print_table_header(
        "Adding a tasting and ranking the top ten",
        "Records",
        "Wall time",
        "CPU time",
        "Encoding, CPU time",
        "Peak memory",
    )
    report_ranking_time(teas)
    report_ranking_time(make_synthetic_teas(teas, record_count))
    report_accelerator(path.parent, config)


if __name__ == "__main__":
    main()

"""Run random jobs consecutively on Verilator, with no reset, and check every result."""

import sys
from contextlib import closing

import click
import numpy as np

from hdloom.cli.options import hardware_option
from hdloom.core.registers import OutputKind
from hdloom.driver.backends import open_driver
from hdloom.support.errors import HdloomError
from hdloom.support.progress import create_progress_bar
from hdloom.verification.output_checks import check_outputs
from hdloom.verification.random_jobs import generate_random_job


def run_soak_test(config: str, seeds: range) -> int:
    """Run one random job for each seed, and return the number that failed."""
    mismatch_count = cycle_count = 0
    with (
        closing(open_driver("verilator", config)) as driver,
        create_progress_bar("Soaking", len(seeds), "job") as bar,
    ):
        for seed in seeds:
            rng = np.random.default_rng(seed)
            try:
                check_outputs(
                    driver, *generate_random_job(rng, driver.config), [OutputKind(seed % len(OutputKind))]
                )
            except (AssertionError, HdloomError) as error:
                mismatch_count += 1
                click.echo(f"The job with seed {seed} failed: {error}")
            cycle_count += driver.read_counters()["cycles"]
            bar.update()
    click.echo(
        f"{len(seeds):,} jobs on {config}, {cycle_count:,} simulated cycles, {mismatch_count:,} mismatches"
    )
    return mismatch_count


@click.command(help=f"{__doc__}\n\nExits with 1 if any result differs from the reference.")
@hardware_option
@click.option("--jobs", "job_count", type=click.IntRange(min=1), default=1000, show_default=True)
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="The first job's seed."
)
def main(config: str, job_count: int, seed: int) -> None:
    """Run `job_count` random jobs, with consecutive seeds starting at `seed`."""
    try:
        sys.exit(run_soak_test(config, range(seed, seed + job_count)) > 0)
    except HdloomError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()

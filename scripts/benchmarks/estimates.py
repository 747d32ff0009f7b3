"""Measure the error of the estimated cycle count relative to simulation, over random model shapes."""

from contextlib import closing

import click
import numpy as np
from markdown_table import print_table_header, print_table_row

from hdloom.core.config import CONFIGS
from hdloom.core.limits import MAX_CLASSES, MAX_DIM, MAX_FEATURES, WEIGHT_BITS
from hdloom.driver.backends import open_driver
from hdloom.performance.estimate import estimate_performance
from hdloom.verification.random_jobs import generate_random_model, generate_random_samples

_MAX_SAMPLES = 20_000
_MAX_CYCLES = 150_000
# Memory latency is random, so a short job is repeated for this many cycles in total, and averaged.
_MIN_TOTAL_CYCLES = 20_000


def measure_relative_errors(config: str, job_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the absolute relative error of each of `job_count` jobs with log-uniform random shapes."""
    errors: list[float] = []
    with closing(open_driver("verilator", config)) as driver:
        while len(errors) < job_count:
            limits = np.array([MAX_FEATURES, MAX_DIM, MAX_CLASSES, _MAX_SAMPLES])
            feature_count, dim, class_count, sample_count = (
                np.ceil(limits ** rng.random(4)).astype(int).tolist()
            )
            if feature_count * dim > _MAX_CYCLES * 8:
                continue
            model = generate_random_model(rng, feature_count, dim, class_count, int(rng.choice(WEIGHT_BITS)))
            estimated_cycles = estimate_performance(model, driver.config, sample_count).cycle_count
            if estimated_cycles > _MAX_CYCLES:
                continue
            samples, cycle_counts = generate_random_samples(rng, sample_count, feature_count), []
            while sum(cycle_counts) < _MIN_TOTAL_CYCLES:
                driver.load_model(model)
                driver.compute_scores(samples)
                cycle_counts.append(driver.read_counters()["cycles"])
            errors.append(abs(estimated_cycles / np.mean(cycle_counts) - 1))
    return np.array(errors)


@click.command(help=__doc__)
@click.option("--jobs", "job_count", default=60, show_default=True, help="Number of jobs per configuration.")
@click.option("--seed", default=2027, show_default=True, help="Seed of the random jobs.")
def main(job_count: int, seed: int) -> None:
    """Print the mean and maximum error for each configuration."""
    print_table_header("Relative error of the estimate", "Configuration", "Jobs", "Mean", "Largest")
    for config in CONFIGS:
        errors = measure_relative_errors(config, job_count, np.random.default_rng(seed))
        print_table_row(config, job_count, f"{errors.mean():.1%}", f"{errors.max():.1%}")


if __name__ == "__main__":
    main()

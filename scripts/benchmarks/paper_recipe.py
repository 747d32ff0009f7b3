"""Measure the paper and fixed-encoder recipes, and the savings of interval training and drift-aware update.

    OMP_NUM_THREADS=1 scripts/run python scripts/benchmarks/paper_recipe.py DATA_DIRECTORY [NAME ...]

Each NAME is an .npz file in DATA_DIRECTORY. The savings are measured on the first.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from data_sets import DataSet, data_directory_argument, load_data_set
from markdown_table import print_table_header, print_table_row
from measurement import time_call

from hdloom import TrainableHD


@dataclass(frozen=True)
class TrainingCost:
    """CPU time and operation counts of one training run."""

    cpu_seconds: float
    encoder_update_count: int
    encoded_row_count: int
    quantised_weight_count: int


def measure_training(name: str, data_set: DataSet, dim: int, **settings: Any) -> TrainingCost:
    """Train once with `settings`, print the accuracy and times, and return the cost."""
    estimator = TrainableHD(dim, **settings)
    cpu_seconds, wall_seconds = time_call(estimator.fit, data_set.x_train, data_set.y_train)
    accuracy = estimator.score(data_set.x_test, data_set.y_test)
    settings_text = ", ".join(f"{key}={value}" for key, value in settings.items())
    print_table_row(name, settings_text, f"{accuracy:.2%}", f"{cpu_seconds:.1f}", f"{wall_seconds:.1f}")
    learner = estimator.learner_
    quantised_weight_count = sum(
        weights.quantisation_count * weights.float_weights.numel()
        for weights in (learner.encoder_weights, learner.class_weights)
    )
    return TrainingCost(
        cpu_seconds, learner.encoder_weights.step_count, learner.encoded_row_count, quantised_weight_count
    )


def report_savings(name: str, data_set: DataSet, dim: int, default_cost: TrainingCost) -> None:
    """Disable each optimisation in turn, and print the fraction of the cost that it saves."""
    no_interval_cost = measure_training(name, data_set, dim, recipe="paper", encoder_interval=1)
    no_drift_cost = measure_training(name, data_set, dim, recipe="paper", drift_threshold=0)
    no_qat_seconds = measure_training(name, data_set, dim, recipe="paper", qat=False).cpu_seconds
    print_table_header(f"Savings on {name}", "Method", "Metric", "Saving")

    def report_saving(
        method: str, metric: str, get_value: Callable[[TrainingCost], float], baseline: TrainingCost
    ) -> None:
        print_table_row(method, metric, f"{1 - get_value(default_cost) / get_value(baseline):.1%}")

    method = "Interval training"
    report_saving(method, "encoder updates", lambda cost: cost.encoder_update_count, no_interval_cost)
    report_saving(method, "rows encoded", lambda cost: cost.encoded_row_count, no_interval_cost)
    report_saving(method, "CPU time", lambda cost: cost.cpu_seconds, no_interval_cost)
    method = "Drift-aware update"
    report_saving(method, "weights quantised", lambda cost: cost.quantised_weight_count, no_drift_cost)
    report_saving(method, "QAT's CPU time", lambda cost: cost.cpu_seconds - no_qat_seconds, no_drift_cost)


@click.command(help=__doc__)
@data_directory_argument
@click.argument("names", nargs=-1)
@click.option("--dim", default=3000, show_default=True, help="Hypervector dimension.")
def main(data_directory: Path, names: tuple[str, ...], dim: int) -> None:
    """Print the accuracy of both recipes on each data set, and the savings on the first."""
    data_sets = {name: load_data_set(data_directory, name) for name in names or ("isolet", "hact", "mnist")}
    print_table_header(f"D = {dim:,}, seed 0", "Data", "Settings", "Test accuracy", "CPU s", "Wall s")
    default_costs = {}
    for name, data_set in data_sets.items():
        measure_training(name, data_set, dim, recipe="fixed-encoder")
        default_costs[name] = measure_training(name, data_set, dim, recipe="paper")
    first_name = next(iter(data_sets))
    report_savings(first_name, data_sets[first_name], dim, default_costs[first_name])


if __name__ == "__main__":
    main()

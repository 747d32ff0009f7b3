"""Train on real data, then run each test set on the simulated accelerator and verify every score."""

import hashlib
from pathlib import Path

import click
import numpy as np
from data_sets import data_directory_argument, find_data_set, load_data_set
from markdown_table import format_duration, print_table_header, print_table_row
from measurement import run_hdloom

from hdloom import Accelerator, Model
from hdloom.core.config import CLOCK_MHZ

FAST_MNIST_CASE = ("mnist", "--dim 256 --weight-bits 2 --image 28x28")
CASES_BY_CONFIG = {
    "z7020": [
        FAST_MNIST_CASE,
        ("mnist", "--dim 1024 --weight-bits 2 --image 28x28"),
        ("isolet", "--dim 256 --weight-bits 2 --epochs 60"),
        ("mnist", "--dim 512"),
        *((name, "--dim 256") for name in ("mnist", "isolet", "ucihar", "mar", "cardio3")),
        ("hact", "--dim 3000"),
    ],
    "z7020-open": [("mnist", "--dim 256"), FAST_MNIST_CASE],
    **{config: [FAST_MNIST_CASE] for config in ("z7020-small", "z7010", "z7010-open")},
}
_LATENCY_CALL_COUNT = 200


def get_or_train_model(data_directory: Path, model_directory: Path, name: str, flags: str) -> Path:
    """Return the path of the model for data set `name` and `flags`, training it if it is not cached."""
    path = model_directory / f"{name}-{hashlib.sha256(flags.encode()).hexdigest()[:8]}.safetensors"
    if not path.exists():
        run_hdloom("train", find_data_set(data_directory, name), "-o", path, "--holdout", 0, *flags.split())
    return path


def report_throughput(data_directory: Path, model_directory: Path, config: str) -> None:
    """Print the accuracy, mismatch count and throughput of each case of `config`."""
    columns = ("Data", "Flags of `train`", "Accuracy", "Samples", "Mismatches", "Samples per second")
    print_table_header(
        f"{config} at {CLOCK_MHZ} MHz", *columns, "MACs per cycle", "Largest stall", "Simulation cost"
    )
    # Compile the simulator first, so that no measurement includes its compilation.
    run_hdloom("selftest", "--config", config)
    for name, flags in CASES_BY_CONFIG[config]:
        if not (data_directory / f"{name}.npz").exists():
            click.echo(f"{name}.npz is not in {data_directory}, so it is skipped", err=True)
            continue
        paths = (
            get_or_train_model(data_directory, model_directory, name, flags),
            find_data_set(data_directory, name),
        )
        result = run_hdloom("compare", *paths, "--backend", "verilator", "--config", config, "--json")
        report = result.parse_json()
        stalls = {key: count for key, count in report["counters"].items() if key.startswith("stall_")}
        largest_stall = max(stalls, key=stalls.__getitem__)
        print_table_row(
            name.upper(),
            f"`{flags}`",
            f"{run_hdloom('evaluate', *paths, '--json').parse_json()['accuracy']:.2%}",
            f"{report['samples']:,}",
            report["mismatches"],
            f"{report['samples_per_second']:,.0f}",
            f"{report['macs_per_cycle']:,.0f}",
            f"{largest_stall.removeprefix('stall_')}, {stalls[largest_stall] / report['cycles']:.1%}",
            f"{format_duration(result.cpu_seconds)} of CPU, {result.peak_megabytes:,.0f} MB",
        )


def report_latency(data_directory: Path, model_directory: Path) -> None:
    """Print the latency for one MNIST image, with and without loading the model."""
    images, microseconds = load_data_set(data_directory, FAST_MNIST_CASE[0]).x_test, []
    with Accelerator("verilator") as accelerator:
        accelerator.load(Model.load(get_or_train_model(data_directory, model_directory, *FAST_MNIST_CASE)))
        for index in range(1 + _LATENCY_CALL_COUNT):
            accelerator.scores(images[index : index + 1])
            microseconds.append(accelerator.counters()["cycles"] / CLOCK_MHZ)
    first_latency, *later_latencies = microseconds
    print_table_header(
        "One MNIST image, from start to result", "First call", "Model loaded: median", "Slowest"
    )
    print_table_row(
        *(f"{value:.1f} µs" for value in (first_latency, np.median(later_latencies), max(later_latencies)))
    )


@click.command(help=__doc__)
@data_directory_argument
@click.option(
    "--models",
    "model_directory",
    type=click.Path(file_okay=False, path_type=Path),
    default="build/benchmarks",
    show_default=True,
    help="Cache directory for trained models. Empty it to retrain.",
)
def main(data_directory: Path, model_directory: Path) -> None:
    """Print the throughput table of each configuration, and the latency table."""
    model_directory.mkdir(parents=True, exist_ok=True)
    for config in CASES_BY_CONFIG:
        report_throughput(data_directory, model_directory, config)
    report_latency(data_directory, model_directory)


if __name__ == "__main__":
    main()

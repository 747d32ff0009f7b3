"""Time training: on ISOLET against torchhd's OnlineHD, and `hdloom train` on 1 and 10 copies of MNIST.

    OMP_NUM_THREADS=1 scripts/run python scripts/benchmarks/training_speed.py DATA_DIRECTORY

OnlineHD needs the `benchmark` extra.
"""

import importlib.util
import tempfile
from pathlib import Path

import click
import numpy as np
import torch
from data_sets import DataSet, data_directory_argument, load_data_set
from markdown_table import print_table_header, print_table_row
from measurement import run_hdloom, time_call

from hdloom import TrainableHD


def measure_online_hd(data_set: DataSet, batch_size: int) -> tuple[float, float, float]:
    """Train OnlineHD, and return its test accuracy, CPU seconds and wall-clock seconds.

    Rows are shuffled, and scaled to unit length as its encoder expects.
    """
    from torchhd.classifiers import OnlineHD

    torch.manual_seed(0)
    x, x_test = (
        torch.nn.functional.normalize(torch.tensor(samples).float())
        for samples in (data_set.x_train, data_set.x_test)
    )
    y = torch.tensor(data_set.y_train).long()
    batches = [(x[row_indices], y[row_indices]) for row_indices in torch.randperm(len(y)).split(batch_size)]
    model = OnlineHD(x.shape[1], 4000, int(y.max()) + 1, epochs=20)
    timings = time_call(model.fit, batches)
    return np.mean(model.predict(x_test).numpy() == data_set.y_test), *timings


def report_comparison(data_set: DataSet) -> None:
    """Print the accuracy and training time of hdloom, and of OnlineHD at three batch sizes."""
    estimator = TrainableHD()
    timings = time_call(estimator.fit, data_set.x_train, data_set.y_train)
    results = {"hdloom, D = 256": (estimator.score(data_set.x_test, data_set.y_test), *timings)}
    for batch_size in (32, 128, 1024):
        results[f"OnlineHD, D = 4,000, 20 epochs, batches of {batch_size}"] = measure_online_hd(
            data_set, batch_size
        )
    print_table_header("ISOLET", "Trainer", "Test accuracy", "CPU s", "Wall s", "CPU time relative to hdloom")
    for name, (accuracy, cpu_seconds, wall_seconds) in results.items():
        print_table_row(
            name,
            f"{accuracy:.2%}",
            f"{cpu_seconds:.1f}",
            f"{wall_seconds:.1f}",
            f"{cpu_seconds / timings[0]:.2f}",
        )


def report_command(data_set: DataSet) -> None:
    """Print the time and peak memory of `hdloom train` on 1 and 10 copies of the training split."""
    print_table_header("`hdloom train` on MNIST, with no options", "Rows", "CPU s", "Wall s", "Peak MB")
    with tempfile.TemporaryDirectory() as work_directory:
        path = Path(work_directory, "rows.npz")
        for copy_count in (1, 10):
            np.savez(
                path,
                x_train=np.tile(data_set.x_train, (copy_count, 1)),
                y_train=np.tile(data_set.y_train, copy_count),
            )
            result = run_hdloom("train", path, "-o", Path(work_directory, "model.safetensors"))
            values = (
                copy_count * len(data_set.y_train),
                result.cpu_seconds,
                result.wall_seconds,
                result.peak_megabytes,
            )
            print_table_row(*(f"{value:,.0f}" for value in values))


@click.command(help=__doc__)
@data_directory_argument
def main(data_directory: Path) -> None:
    """Print the ISOLET comparison, and the MNIST command timings."""
    if not importlib.util.find_spec("torchhd"):
        raise click.ClickException('torchhd is missing: pip install ".[benchmark]"')
    report_comparison(load_data_set(data_directory, "isolet"))
    report_command(load_data_set(data_directory, "mnist"))


if __name__ == "__main__":
    main()

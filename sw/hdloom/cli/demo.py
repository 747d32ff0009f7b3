"""`hdloom demo`."""

from __future__ import annotations

from contextlib import closing

import click

from hdloom.cli.options import config_option
from hdloom.cli.reports import format_report_line
from hdloom.core.config import Config
from hdloom.support.interpreter import check_host_python


@click.command("demo")
@config_option
def run_digits_demo(config: Config | None) -> None:
    """Train on handwritten digits and verify the model in simulation.

    Trains on scikit-learn's digits data set, classifies a test split on the accelerator in Verilator, and
    compares every score with the NumPy reference. Exits with status 1 on a mismatch.
    """
    check_host_python("the demo")
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    from hdloom import TrainableHD
    from hdloom.driver.backends import open_driver
    from hdloom.verification.comparison import compare_with_reference

    images, digits = load_digits(return_X_y=True)
    x_train, x_test, y_train, y_test = train_test_split(images, digits, stratify=digits, random_state=0)
    click.echo(f"1. Training on {len(x_train):,} of scikit-learn's handwritten digits (8 x 8 pixels)")
    model = TrainableHD(verbose=True).fit(x_train, y_train).model_

    click.echo("2. Starting the accelerator in Verilator")
    with closing(open_driver("verilator", config, progress=True)) as driver:
        click.echo(f"3. Running the other {len(x_test):,} on {driver.config.name}, and in NumPy\n")
        result = compare_with_reference(model.integer, model.quantise(x_test), driver)

    click.echo(
        "The cycles are simulated. 64 features underutilise the array, so this is not peak throughput."
    )
    click.echo(format_report_line("Accuracy", f"{(model.classes[result.labels] == y_test).mean():.1%}"))
    click.echo(str(result))
    if len(result.mismatched_indices):
        raise SystemExit(1)

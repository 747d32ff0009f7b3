"""`hdloom explore`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from hdloom.cli.options import data_argument, hardware_option, json_option
from hdloom.cli.output_paths import OUTPUT_FILE, check_model_output, check_plot_output
from hdloom.cli.train import read_selected_columns, train_model
from hdloom.core.config import CLOCK_MHZ, Config
from hdloom.core.limits import TYPICAL_DIMS, WEIGHT_BITS

_ROW_FORMAT = "{dim:6,}  {weight_bits:4}  {accuracy:8.2%}  {samples_per_second:9,.0f}  {limited_by}"


def _parse_integer_list(text: str) -> list[int]:
    return [int(item) for item in text.split(",")]


def _parse_accuracy(text: str) -> float:
    """Return a fraction from 0 to 1. `0.97`, `97` and `97%` are equivalent."""
    number = float(text.strip().rstrip("%"))
    fraction = number / 100 if number > 1 or "%" in text else number
    if not 0 <= fraction <= 1:
        raise ValueError(f"{text} is not an accuracy, such as 0.97 or 97%")
    return fraction


def _make_list_option(flag: str, default: tuple[int, ...], help_text: str) -> Any:
    default_text = ",".join(map(str, default))
    return click.option(
        flag,
        type=_parse_integer_list,
        metavar="LIST",
        default=default_text,
        show_default=True,
        help=help_text,
    )


@click.command("explore")
@data_argument
@click.option(
    "--accuracy",
    "min_accuracy",
    type=_parse_accuracy,
    metavar="FRACTION",
    help="Save the fastest model with at least this validation accuracy, such as 0.97 or 97%. Requires -o.",
)
@click.option(
    "-o",
    "--output",
    "output_path",
    metavar="MODEL",
    type=OUTPUT_FILE,
    help="The model file to write. Requires --accuracy.",
)
@click.option(
    "--plot",
    "plot_path",
    type=OUTPUT_FILE,
    help="Plot accuracy against throughput in this .png, .svg or .pdf file.",
)
@_make_list_option("--dims", TYPICAL_DIMS, "The hypervector dimensions D to evaluate, comma-separated.")
@_make_list_option(
    "--weight-bits", WEIGHT_BITS, "The encoder weight widths to evaluate at each D, comma-separated."
)
@hardware_option
@click.option(
    "--validation",
    "validation_fraction",
    metavar="FRACTION",
    type=click.FloatRange(0, 0.5, min_open=True),
    default=0.2,
    show_default=True,
    help="The fraction of the rows on which accuracy is measured. No model is trained on them.",
)
@click.option(
    "--jobs",
    "job_count",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    help="The number of models to train in parallel.",
)
@json_option
def explore_models(
    data_path: Path,
    min_accuracy: float | None,
    output_path: Path | None,
    plot_path: Path | None,
    dims: list[int],
    weight_bits: list[int],
    config: Config,
    validation_fraction: float,
    job_count: int,
    seed: int,
    as_json: bool,
    **settings: Any,
) -> None:
    """Compare accuracy and accelerator throughput across model sizes.

    Trains a model on DATA for each pair of --dims and --weight-bits, measures its validation accuracy and
    estimates its throughput. With --accuracy, saves the fastest model that reaches it or, among those within
    2% of that throughput, the most accurate; exits with status 1 if none reaches it. Accepts the options of
    `hdloom train` except --dim and --holdout.
    """
    if (min_accuracy is None) != (output_path is None):
        raise click.UsageError("--accuracy and -o must be used together")
    if output_path:
        check_model_output(output_path, data_path, plot_path)
    check_plot_output(plot_path, data_path)
    training_set = read_selected_columns(data_path, settings)

    from hdloom import TrainableHD, exploration

    candidates = exploration.explore(
        TrainableHD(random_state=seed, **settings),
        training_set.x,
        training_set.y,
        training_set.groups,
        dims=dims,
        weight_bits=weight_bits,
        config=config,
        validation=validation_fraction,
        seed=seed,
        n_jobs=job_count,
        progress=True,
    )
    selected_candidate = (
        None if min_accuracy is None else exploration.fastest_reaching(candidates, min_accuracy)
    )
    if selected_candidate and output_path:
        selected_candidate.model.attach_schema(training_set.schema, training_set.classes).save(output_path)
    rows = [candidate.to_dict() for candidate in candidates]
    saved_row = selected_candidate.to_dict() if selected_candidate else None
    if as_json:
        click.echo(json.dumps({"candidates": rows, "saved": saved_row}))
    else:
        click.echo(_format_table(rows, saved_row, config.name))
    if plot_path:
        from hdloom.evaluation.plots import plot_trade_off, save_figure

        save_figure(plot_trade_off(rows, saved_row, config.name), plot_path)
    if min_accuracy is not None and selected_candidate is None:
        best_accuracy = max(row["accuracy"] for row in rows)
        raise click.ClickException(
            f"no model reaches {min_accuracy:.2%}, so none was saved. "
            f"The highest accuracy is {best_accuracy:.2%}"
        )


# Inherit the options of `hdloom train`, except those that this command redefines or replaces.
explore_models.params += [
    option
    for option in train_model.params
    if option.name
    not in {"dim", "holdout_fraction", *(parameter.name for parameter in explore_models.params)}
]


def _format_table(rows: list[dict[str, Any]], saved_row: dict[str, Any] | None, config_name: str) -> str:
    lines = [
        f"Accuracy is on the validation rows. Speed is estimated, for {config_name} at {CLOCK_MHZ} MHz.",
        "",
        "     D  bits  accuracy  samples/s  limited by",
    ]
    for row in rows:
        line = _ROW_FORMAT.format(**row)
        lines.append(f"{line}  <- saved" if row == saved_row else line)
    return "\n".join(lines)

"""`hdloom train`."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import Field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hdloom.cli.options import (
    Command,
    compose_decorators,
    data_argument,
    json_option,
    label_option,
    weight_bits_option,
)
from hdloom.cli.output_paths import OUTPUT_FILE, check_model_output, check_plot_output, output_option
from hdloom.core.limits import check_shape
from hdloom.support.formatting import format_truncated_list
from hdloom.training.settings import RECIPES, PaperSettings

if TYPE_CHECKING:
    from hdloom.datasets.training_set import TrainingSet
    from hdloom.evaluation.holdout import HoldoutResult


def _make_paper_option(setting: Field[Any]) -> Callable[[Command], Command]:
    """Return the option for a field of `PaperSettings`."""
    name, metadata = setting.name.replace("_", "-"), setting.metadata
    if "choices" in metadata:
        value_type: Any = click.Choice(metadata["choices"])
    else:
        value_type = metadata.get("type", type(setting.default))
    return click.option(
        f"--{name}/--no-{name}" if value_type is bool else f"--{name}",
        type=value_type,
        default=setting.default,
        show_default=setting.default is not None,
        help=f"(paper) {metadata['help']}",
    )


def _make_columns_option(flag: str, help_text: str) -> Callable[[Command], Command]:
    return click.option(
        flag, metavar="COLUMNS", multiple=True, help=f"{help_text} Comma-separated; repeatable."
    )


@click.command("train")
@data_argument
@output_option
@label_option
@_make_columns_option("--features", "Use only these columns as features.")
@_make_columns_option("--ignore", "Exclude these columns from the features.")
@_make_columns_option("--categorical", "One-hot encode these columns, even if they are numeric.")
@click.option(
    "--group",
    metavar="COLUMN",
    help="The column that identifies each row's group, such as a machine or a subject. "
    "Validation then holds out entire groups.",
)
@click.option(
    "--spectrum",
    metavar="[CHANNELS]",
    type=click.IntRange(min=0),
    is_flag=False,
    flag_value=1,
    help="Train on FFT magnitudes. Each row is one signal window, or CHANNELS concatenated windows.",
)
@click.option(
    "--image",
    metavar="SHAPE",
    help="Augment with slightly warped copies. Each row is an image of SHAPE, such as 28x28 or 32x32x3.",
)
@click.option("--dim", default=256, show_default=True, help="The hypervector dimension D.")
@weight_bits_option
@click.option(
    "--recipe",
    type=click.Choice(RECIPES),
    default="tuned",
    show_default=True,
    help="The training algorithm. tuned searches for hyperparameters, paper is the published TrainableHD, "
    "and fixed-encoder is paper with the random encoder weights frozen.",
)
@click.option(
    "--epochs",
    type=click.IntRange(min=1),
    help="The number of passes over the data.  [default: the recipe's]",
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="The random seed. Equal seeds give identical model files on one machine with the same thread count.",
)
@click.option("--device", default="cpu", show_default=True, help="The PyTorch device, such as cuda.")
@click.option(
    "--holdout",
    "holdout_fraction",
    metavar="FRACTION",
    type=click.FloatRange(0, 0.5),
    default=0.2,
    show_default=True,
    help="Measure accuracy on this fraction of the rows, with a second model that is not trained on them. "
    "0 disables the measurement.",
)
@click.option(
    "--plot", "plot_path", type=OUTPUT_FILE, help="Plot the training curves in this .png, .svg or .pdf file."
)
@json_option
@compose_decorators(*map(_make_paper_option, fields(PaperSettings)))
def train_model(
    data_path: Path,
    output_path: Path,
    seed: int,
    holdout_fraction: float,
    plot_path: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Train a model on a CSV, TSV, xlsx, Parquet or .npz file.

    Identifier and timestamp columns of DATA are excluded from the features, and listed in the report. The
    saved model is trained on every row; a second model measures the held-out accuracy. Options marked (paper)
    apply only to the paper and fixed-encoder recipes.
    """
    check_shape(1, settings["dim"], 1, settings["weight_bits"])
    check_model_output(output_path, data_path, plot_path)
    check_plot_output(plot_path, data_path)
    training_set = read_selected_columns(data_path, settings)
    click.echo(_format_training_set(training_set), err=as_json)

    from hdloom import TrainableHD
    from hdloom.evaluation.holdout import evaluate_holdout
    from hdloom.evaluation.metrics import Evaluation

    def fit_estimator(row_indices: Any) -> Any:
        groups = None if training_set.groups is None else training_set.groups[row_indices]
        estimator = TrainableHD(random_state=seed, verbose=True, **settings)
        return estimator.fit(training_set.x[row_indices], training_set.y[row_indices], groups)

    estimator = fit_estimator(slice(None))
    model = estimator.model_.attach_schema(training_set.schema, training_set.classes)
    model.save(output_path)
    click.echo(f"Saved {output_path}, trained on all {len(training_set.y):,} rows.", err=as_json)
    true_labels = training_set.classes[training_set.y]
    training_evaluation = Evaluation.from_batches(
        model.classes, [(true_labels, model.predict(training_set.x))]
    )
    never_predicted = training_evaluation.never_predicted
    holdout_result = evaluate_holdout(
        training_set, lambda row_indices: fit_estimator(row_indices).model_, holdout_fraction, seed
    )
    holdout_evaluation = holdout_result.evaluation if holdout_result else None

    if as_json:
        summary = {
            "samples": len(training_set.y),
            "label": training_set.label_name,
            "features": training_set.feature_names,
            "left_out": training_set.excluded_columns,
            "never_predicted": never_predicted,
            "held_out": holdout_evaluation.to_dict() if holdout_evaluation else None,
        }
        click.echo(json.dumps(summary))
    else:
        click.echo("\n" + _format_holdout_result(holdout_result, training_set, holdout_fraction))
        if never_predicted:
            class_list = format_truncated_list(never_predicted, len(never_predicted))
            click.echo(f"The saved model never predicts {class_list}, even on its training rows.")
    if plot_path:
        from hdloom.evaluation.plots import plot_training_curves, save_figure

        save_figure(plot_training_curves(estimator.history_, holdout_evaluation), plot_path)


def read_selected_columns(data_path: Path, settings: dict[str, Any]) -> TrainingSet:
    """Read a training set. Remove the column options from `settings`, leaving the estimator's parameters."""
    from hdloom.datasets.training_set import ColumnChoices, read_training_set
    from hdloom.signals.front_end import FrontEnd

    column_options = {field.name: settings.pop(field.name) for field in fields(ColumnChoices)}
    return read_training_set(
        data_path, ColumnChoices(**column_options), FrontEnd.from_spectrum(settings["spectrum"])
    )


def _format_training_set(training_set: TrainingSet) -> str:
    import numpy as np

    from hdloom.datasets.column_roles import is_group_column_name

    x, y, exclusion_reasons = training_set.x, training_set.y, training_set.excluded_columns
    feature_count = len(training_set.feature_names or x[0])
    feature_text = f"{feature_count:,} features" if feature_count > 1 else "one feature"
    label_text = f" in {training_set.label_name!r}" if training_set.label_name else ""
    lines = [
        f"Read {len(y):,} rows with {feature_text}, and {len(training_set.classes)} classes{label_text}."
    ]
    for reason in dict.fromkeys(exclusion_reasons.values()):
        names = [name for name, column_reason in exclusion_reasons.items() if column_reason == reason]
        lines.append(f"Excluded as {reason}: {format_truncated_list(names, 50)}. --features overrides this.")
    if training_set.categories:
        lines.append(
            f"Categorical features, one-hot encoded: {format_truncated_list(list(training_set.categories))}."
        )
    if training_set.groups is None:
        for name in filter(is_group_column_name, (*(training_set.feature_names or ()), *exclusion_reasons)):
            lines.append(f"To measure accuracy on an unseen {name!r}, use --group {name!r}.")
    incomplete_row_count = int(np.isnan(x).any(axis=1).sum()) if x.dtype.kind == "f" else 0
    if incomplete_row_count:
        lines.append(
            f"Rows with a missing value, imputed with the column's median: {incomplete_row_count:,}."
        )
    singleton_classes = training_set.classes[np.bincount(y) == 1].tolist()
    if singleton_classes:
        lines.append(f"Classes with one row only: {format_truncated_list(singleton_classes)}.")
    return "\n".join(lines)


def _format_holdout_result(
    result: HoldoutResult | None, training_set: TrainingSet, holdout_fraction: float
) -> str:
    import numpy as np

    groups = training_set.groups
    if not holdout_fraction:
        return "No rows were held out, so accuracy was not measured."
    if result is None:
        unit = "row" if groups is None else "group"
        return f"Accuracy was not measured: no {unit} can be held out without removing a class from training."
    size_text = f"{len(result.holdout_indices):,} rows"
    if groups is not None:
        holdout_group_count = len(np.unique(groups[result.holdout_indices]))
        size_text += f" ({holdout_group_count:,} of {len(np.unique(groups)):,} groups)"
    lines = [
        f"Held-out accuracy, on {size_text}, "
        f"of a second model trained on {len(result.train_indices):,} other rows:",
        str(result.evaluation),
    ]
    if result.evaluation.accuracy <= result.evaluation.majority_baseline:
        lines.append("The model does not exceed that baseline. If the rows are signals, try --spectrum.")
    return "\n".join(lines)

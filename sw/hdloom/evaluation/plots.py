"""Plot confusion matrices, training curves and the trade-off between accuracy and throughput."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from hdloom.core.config import CLOCK_MHZ
from hdloom.evaluation.metrics import Evaluation
from hdloom.support.atomic_write import write_atomically

_MAX_TICK_COUNT = 50
# A confusion matrix with more classes than this has no counts in its cells.
_MAX_ANNOTATED_CLASS_COUNT = 30


def plot_confusion_matrix(evaluation: Evaluation) -> Figure:
    """Return a heat map of the row-normalised confusion matrix, with the true classes on the y axis."""
    counts = evaluation.confusion_matrix
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    height_inches = float(np.clip(2.5 + 0.33 * len(counts), 4.5, 12))
    figure = Figure((height_inches + 1.2, height_inches), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    figure.colorbar(image, label="Fraction of the true class", format=PercentFormatter(1), shrink=0.8)
    ticks = range(0, len(counts), -(-len(counts) // _MAX_TICK_COUNT))
    tick_labels = [_format_tick_label(str(evaluation.classes[tick])) for tick in ticks]
    rotate_labels = max(map(len, tick_labels)) > 3
    axes.set_xticks(
        ticks,
        tick_labels,
        rotation=45 * rotate_labels,
        ha="right" if rotate_labels else "center",
        rotation_mode="anchor" if rotate_labels else "default",
    )
    axes.set_yticks(ticks, tick_labels)
    title = f"Accuracy {evaluation.accuracy:.2%} on {evaluation.sample_count:,} rows"
    axes.set(xlabel="Predicted class", ylabel="True class", title=title)
    if len(counts) <= _MAX_ANNOTATED_CLASS_COUNT:
        for row_index, column_index in np.argwhere(counts).tolist():
            colour = "white" if fractions[row_index, column_index] > 0.55 else "black"
            count = counts[row_index, column_index]
            axes.text(column_index, row_index, count, ha="center", va="center", color=colour, size=8)
    return figure


def plot_training_curves(
    history: Sequence[Mapping[str, float]], holdout_evaluation: Evaluation | None = None
) -> Figure:
    """Return plots of `loss` and `accuracy` against `epoch`, which are the keys of each entry of `history`.

    The accuracy of `holdout_evaluation`, if given, is a horizontal line.
    """
    figure = Figure((9, 3.6), layout="constrained")
    loss_axes, accuracy_axes = figure.subplots(1, 2)
    epochs = [entry["epoch"] for entry in history]
    for axes, key in ((loss_axes, "loss"), (accuracy_axes, "accuracy")):
        values = [entry[key] for entry in history]
        axes.plot(epochs, values, marker="." if len(epochs) <= 60 else None, label="Training batches")
        axes.set(xlabel="Epoch", ylabel=key.capitalize())
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
    if holdout_evaluation:
        label = f"Held-out rows, after training: {holdout_evaluation.accuracy:.1%}"
        accuracy_axes.axhline(holdout_evaluation.accuracy, color="C1", linestyle="--", label=label)
    accuracy_axes.yaxis.set_major_formatter(PercentFormatter(1))
    accuracy_axes.legend(loc="lower right")
    return figure


def plot_trade_off(
    candidates: Sequence[Mapping[str, Any]], saved_candidate: Mapping[str, Any] | None, config_name: str
) -> Figure:
    """Return a plot of accuracy against throughput, with one line per weight width.

    `candidates` and `saved_candidate`, which is circled, have the format of `Candidate.to_dict`.
    """
    figure = Figure((7.5, 4.8), layout="constrained")
    axes = figure.subplots()

    def get_coordinates(candidate: Mapping[str, Any]) -> tuple[float, float]:
        return candidate["samples_per_second"], candidate["accuracy"]

    # Candidates of equal throughput often coincide, so each line has its own annotation offset, in points.
    annotation_offsets = ((4, 4), (4, -11), (-22, 4), (-22, -11))
    weight_widths = sorted({candidate["weight_bits"] for candidate in candidates})
    for weight_bits, offset in zip(weight_widths, annotation_offsets, strict=False):
        points = sorted(
            (candidate["dim"], get_coordinates(candidate))
            for candidate in candidates
            if candidate["weight_bits"] == weight_bits
        )
        throughputs, accuracies = zip(*(point for _, point in points), strict=True)
        (line,) = axes.plot(throughputs, accuracies, marker="o", label=f"{weight_bits}-bit weights")
        for dim, point in points:
            axes.annotate(str(dim), point, offset, textcoords="offset points", size=8, color=line.get_color())
    if saved_candidate:
        axes.plot(*get_coordinates(saved_candidate), "ko", markersize=14, fillstyle="none", label="Saved")
    axes.set(
        xscale="log",
        xlabel=f"Samples per second (estimated, {config_name} at {CLOCK_MHZ} MHz)",
        ylabel="Accuracy on the validation rows",
        title="Accuracy against throughput, for each dimension D",
    )
    axes.set_yticks([tick for tick in axes.get_yticks() if axes.get_ylim()[0] <= tick <= 1])
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    """Write `figure` atomically to `path`, in the format that its suffix names."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=path.suffix[1:].lower(), dpi=130)
    write_atomically(path, buffer.getvalue())


def _format_tick_label(label: str) -> str:
    # matplotlib parses text between unescaped dollar signs as mathtext.
    return (label if len(label) <= 24 else label[:23] + "…").replace("$", r"\$")

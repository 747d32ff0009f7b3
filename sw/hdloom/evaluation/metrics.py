"""Classification metrics: accuracy, per-class recall and precision, and the majority-class baseline."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdloom.core.limits import MAX_CLASSES
from hdloom.datasets.labels import encode_labels
from hdloom.support.errors import InputError
from hdloom.support.formatting import format_truncated_list


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A confusion matrix and the metrics derived from it. `str` formats them as a report."""

    classes: np.ndarray  # the model's classes, followed by any unknown labels
    confusion_matrix: np.ndarray  # int64, indexed by [true class, predicted class]
    model_class_count: int

    @classmethod
    def from_batches(cls, classes: np.ndarray, batches: Iterable[tuple[Any, Any]]) -> Evaluation:
        """Accumulate `batches` of `(true_labels, predicted_labels)`, both of shape `(sample_count,)`.

        `classes` are the model's. Raise `InputError` if no true label is among them, or if the unknown
        labels bring the class count above `2 * MAX_CLASSES`.
        """
        all_classes, confusion_matrix = classes, np.zeros((len(classes),) * 2, np.int64)
        for true_labels, predicted_labels in batches:
            true_indices, all_classes = encode_labels(true_labels, all_classes)
            if len(all_classes) > 2 * MAX_CLASSES:
                raise _make_unknown_labels_error(classes, all_classes)
            confusion_matrix = np.pad(confusion_matrix, (0, len(all_classes) - len(confusion_matrix)))
            np.add.at(confusion_matrix, (true_indices, encode_labels(predicted_labels, classes)[0]), 1)
        if not confusion_matrix[: len(classes)].any():
            raise _make_unknown_labels_error(classes, all_classes)
        return cls(all_classes, confusion_matrix, len(classes))

    @property
    def sample_count(self) -> int:
        """The number of evaluated samples."""
        return int(self.confusion_matrix.sum())

    @property
    def accuracy(self) -> float:
        """The fraction of samples that are classified correctly."""
        return int(self.confusion_matrix.trace()) / self.sample_count

    @property
    def majority_baseline(self) -> float:
        """The accuracy of always predicting the most frequent true class."""
        return int(self.confusion_matrix.sum(axis=1).max()) / self.sample_count

    @property
    def never_predicted(self) -> list[Any]:
        """The model's classes that occur as a true label but not as a prediction."""
        mask = (self.confusion_matrix.sum(axis=1) > 0) & (self.confusion_matrix.sum(axis=0) == 0)
        return self.classes[: self.model_class_count][mask[: self.model_class_count]].tolist()

    @property
    def unknown_labels(self) -> list[Any]:
        """The true labels that are not among the model's classes."""
        return self.classes[self.model_class_count :].tolist()

    @property
    def class_metrics(self) -> list[dict[str, Any]]:
        """Each class's `label`, `samples`, `recall` and `precision`. An undefined ratio is None."""
        return [
            {
                "label": label,
                "samples": true_count,
                "recall": correct_count / true_count if true_count else None,
                "precision": correct_count / predicted_count if predicted_count else None,
            }
            for label, correct_count, true_count, predicted_count in zip(
                self.classes.tolist(),
                self.confusion_matrix.diagonal().tolist(),
                self.confusion_matrix.sum(axis=1).tolist(),
                self.confusion_matrix.sum(axis=0).tolist(),
                strict=True,
            )
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that `hdloom evaluate --json` prints."""
        return {
            "samples": self.sample_count,
            "accuracy": self.accuracy,
            "majority_baseline": self.majority_baseline,
            "classes": self.class_metrics,
            "never_predicted": self.never_predicted,
            "unknown_labels": self.unknown_labels,
            "confusion": self.confusion_matrix.tolist(),
        }

    def __str__(self) -> str:
        majority_class = self.classes[self.confusion_matrix.sum(axis=1).argmax()]
        label_width = max(len(str(label)) for label in ("class", *self.classes))
        lines = [f"  {'class':<{label_width}}     rows   recall  precision"]
        for metrics in self.class_metrics:
            recall, precision = (
                "-" if metrics[key] is None else f"{metrics[key]:.1%}" for key in ("recall", "precision")
            )
            lines.append(
                f"  {metrics['label']!s:<{label_width}} {metrics['samples']:>8,} {recall:>8} {precision:>10}"
            )
        lines.append(
            f"Accuracy {self.accuracy:.2%} on {self.sample_count:,} rows. "
            f"The majority baseline, always {str(majority_class)!r}, is {self.majority_baseline:.2%}."
        )
        if self.never_predicted:
            lines.append(f"Never predicted: {format_truncated_list(self.never_predicted, MAX_CLASSES)}.")
        if self.unknown_labels:
            lines.append(f"Unknown labels, counted as errors: {format_truncated_list(self.unknown_labels)}.")
        return "\n".join(lines)


def _make_unknown_labels_error(classes: np.ndarray, all_classes: np.ndarray) -> InputError:
    return InputError(
        f"the labels {format_truncated_list(all_classes[len(classes) :].tolist())} are not the model's "
        f"classes, which are {format_truncated_list(classes.tolist())}"
    )

"""Hold-out evaluation: fit a model on a subset of the rows, and evaluate it on rows outside that subset."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hdloom.datasets.splitting import split_holdout
from hdloom.datasets.training_set import TrainingSet
from hdloom.evaluation.metrics import Evaluation
from hdloom.models.classifier import Model


@dataclass(frozen=True, eq=False)
class HoldoutResult:
    """An evaluation on held-out rows, and the row indices of the split."""

    evaluation: Evaluation
    train_indices: np.ndarray
    holdout_indices: np.ndarray


def evaluate_holdout(
    training_set: TrainingSet, fit_model: Callable[[np.ndarray], Model], holdout_fraction: float, seed: int
) -> HoldoutResult | None:
    """Hold out `holdout_fraction` of each class, or of the groups, and evaluate a model on those rows.

    `fit_model` takes row indices and returns a model fitted to those rows of `training_set.x` and
    `training_set.y`. Return None, without fitting, if `holdout_fraction` is 0 or if no row or group can be
    held out without removing a class from the training rows.
    """
    if not holdout_fraction:
        return None
    train_indices, holdout_indices = split_holdout(
        training_set.y, training_set.groups, holdout_fraction, seed
    )
    if not len(holdout_indices):
        return None
    model = fit_model(train_indices).attach_schema(training_set.schema, training_set.classes)
    predicted_labels = model.predict(training_set.x[holdout_indices])
    true_labels = training_set.classes[training_set.y[holdout_indices]]
    evaluation = Evaluation.from_batches(training_set.classes, [(true_labels, predicted_labels)])
    return HoldoutResult(evaluation, train_indices, holdout_indices)

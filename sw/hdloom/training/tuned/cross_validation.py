"""Cross-validate the candidate models of the hyperparameter search."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor

from hdloom.training.loop import train_learner
from hdloom.training.tensor_dataset import TensorDataset
from hdloom.training.tuned.hyperparameters import Hyperparameters
from hdloom.training.tuned.learner import TunedLearner, convert_steps_to_epochs
from hdloom.training.tuned.linear_teacher import LinearClassifier, LinearFitter
from hdloom.training.tuned.validation_result import ValidationResult

_PROXY_DIM = 128
_PROXY_STEP_COUNT = 200
# Regularisation strengths, in decreasing order.
_L2_PENALTIES = (30, 3, 0.3, 0.03, 0.003)
_SHRINKAGES = tuple(10 / 4**power for power in range(8))
_DISCRIMINANT_WEIGHTS = (0, 0.25, 0.5, 0.75, 1)


class CrossValidator:
    """Train and validation splits of a data set, on which candidate models are compared.

    `folds` holds each row's fold index. Folds are held out in random order, until none is left or the
    validation sets have `target_row_count` rows in total.
    """

    def __init__(
        self, dataset: TensorDataset, folds: np.ndarray, rng: np.random.Generator, target_row_count: int
    ) -> None:
        self.train_sets: list[TensorDataset] = []
        self.validation_sets: list[TensorDataset] = []
        for fold in rng.permutation(np.unique(folds)):
            if sum(map(len, self.validation_sets)) < target_row_count:
                self.train_sets.append(dataset.select_rows(np.flatnonzero(folds != fold)))
                self.validation_sets.append(dataset.select_rows(np.flatnonzero(folds == fold)))
        self.validation_labels = torch.cat([validation_set.labels for validation_set in self.validation_sets])
        self.fitters = [LinearFitter(train_set) for train_set in self.train_sets]

    def evaluate_proxy_model(
        self, hyperparameters: Hyperparameters, seed: int, max_epochs: int | None
    ) -> ValidationResult:
        """Train a 128-dimensional model on each split, and return the pooled validation result.

        Each trains for about 200 steps, but for at most `max_epochs` epochs (100 if None).
        """
        models = []
        for train_set in self.train_sets:
            learner = TunedLearner(train_set, _PROXY_DIM, 8, seed, hyperparameters)
            epoch_count = convert_steps_to_epochs(_PROXY_STEP_COUNT, train_set)
            train_learner(learner, train_set, min(epoch_count, max_epochs or _PROXY_STEP_COUNT // 2))
            models.append(learner.compute_soft_logits)
        return self._evaluate_models(models)

    def tune_linear_classifier(self) -> tuple[ValidationResult, Callable[[LinearFitter], LinearClassifier]]:
        """Find the best ensemble of logistic regression and linear discriminant analysis.

        Return its validation result, and a function that fits the same ensemble to another data set.
        """
        logistic_result, penalty = self._search_regularisation(
            LinearFitter.fit_logistic_regression, _L2_PENALTIES
        )
        discriminant_result, shrinkage = self._search_regularisation(
            LinearFitter.fit_discriminant_analysis, _SHRINKAGES
        )
        results_by_weight = {
            weight: ValidationResult.from_logits(
                logistic_result.logits.lerp(discriminant_result.logits, weight), self.validation_labels
            )
            for weight in _DISCRIMINANT_WEIGHTS
        }
        discriminant_weight, result = min(results_by_weight.items(), key=lambda item: item[1].compute_loss())

        def fit_ensemble(fitter: LinearFitter) -> LinearClassifier:
            logistic = fitter.fit_logistic_regression(penalty, max_iterations=100)
            discriminant = fitter.fit_discriminant_analysis(shrinkage)
            logistic_scale = logistic_result.logit_scale * (1 - discriminant_weight)
            discriminant_scale = discriminant_result.logit_scale * discriminant_weight
            ensemble = logistic * logistic_scale + discriminant * discriminant_scale
            # Selection on few validation rows has high variance, so shrink towards the default penalty of 1.
            baseline = fitter.fit_logistic_regression(1, max_iterations=100)
            baseline_weight = min(0.5, 250 / len(self.validation_labels))
            return ensemble * (result.logit_scale * (1 - baseline_weight)) + baseline * baseline_weight

        return result, fit_ensemble

    def _search_regularisation(
        self, fit_classifier: Callable[[LinearFitter, float], LinearClassifier], strengths: tuple[float, ...]
    ) -> tuple[ValidationResult, float]:
        """Try `strengths` in order until the loss stops improving. Return the best result and strength."""
        results = (
            self._evaluate_models(fit_classifier(fitter, strength) for fitter in self.fitters)
            for strength in strengths
        )
        best_result, best_strength = next(results), strengths[0]
        for result, strength in zip(results, strengths[1:], strict=True):
            if result.compute_loss() > best_result.compute_loss() - 1e-4:
                break
            best_result, best_strength = result, strength
        return best_result, best_strength

    def _evaluate_models(self, models: Iterable[Callable[[Tensor], Tensor]]) -> ValidationResult:
        """Pool the logits of one model per split, each on its own validation set."""
        logits = [
            model(validation_set.values)
            for model, validation_set in zip(models, self.validation_sets, strict=True)
        ]
        return ValidationResult.from_logits(torch.cat(logits), self.validation_labels)

"""Hyperparameter search for the tuned recipe, by cross-validating proxy models and a linear teacher."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from torch import Tensor

from hdloom.datasets.splitting import assign_folds, select_stratified_indices
from hdloom.support.progress import create_progress_bar
from hdloom.training.tensor_dataset import TensorDataset
from hdloom.training.tuned.cross_validation import CrossValidator
from hdloom.training.tuned.hyperparameters import Hyperparameters
from hdloom.training.tuned.linear_teacher import LinearClassifier, LinearFitter
from hdloom.training.tuned.validation_result import PROBABILITY_EPSILON, ValidationResult

_FOLD_COUNT = 5
# No further fold is evaluated once this many rows have been held out.
_TARGET_VALIDATION_ROW_COUNT = 1200
_TEACHER_TARGET_VALIDATION_ROW_COUNT = 8000
_MIN_ROWS_FOR_SEARCH = 10
_MIN_FEATURES_FOR_SUBSPACE = 128
# Approximate sizes (rows times features) of the subsamples for the search and for the final teacher.
_SEARCH_ELEMENT_COUNT = 6_000_000
_TEACHER_ELEMENT_COUNT = 32_000_000


def search_hyperparameters(
    dataset: TensorDataset,
    groups: np.ndarray | None,
    seed: int,
    max_epochs: int | None,
    verbose: bool = False,
) -> Hyperparameters:
    """Choose hyperparameters by cross-validation on a stratified subsample of `dataset`.

    `groups`, shape `(sample_count,)`, keeps each group within one fold. `max_epochs` limits the training of
    each proxy model. With fewer than 10 rows, return the defaults.
    """
    rng = np.random.default_rng(seed)
    labels = dataset.labels.cpu().numpy()
    row_indices = select_stratified_indices(
        labels, min(20_000, max(1000, _SEARCH_ELEMENT_COUNT // dataset.feature_count))
    )
    if len(row_indices) < _MIN_ROWS_FOR_SEARCH:
        return Hyperparameters()
    folds = assign_folds(
        labels[row_indices], None if groups is None else groups[row_indices], _FOLD_COUNT, rng
    )
    validator = CrossValidator(dataset.select_rows(row_indices), folds, rng, _TARGET_VALIDATION_ROW_COUNT)
    # Noise averages out over dimensions, so data of higher effective rank needs more of it.
    noise_std = 0.04 * validator.fitters[0].compute_effective_rank() ** 0.5
    basis = _choose_subspace_basis(validator.train_sets[0], validator.fitters[0], noise_std)
    with create_progress_bar("searching hyperparameters", 3, "trial", verbose) as bar:
        linear_result, fit_linear = validator.tune_linear_classifier()
        bar.update()
        candidates = (
            Hyperparameters(noise_std * 0.8, subspace_basis=basis),
            Hyperparameters(noise_std, mixup_std=0.7, subspace_basis=basis),
        )
        proxy_results = []
        for candidate in candidates:
            proxy_results.append(validator.evaluate_proxy_model(candidate, seed, max_epochs))
            bar.update()
    best_proxy_result = min(proxy_results, key=ValidationResult.compute_loss)
    if _is_linear_model_sufficient(linear_result, best_proxy_result, validator.validation_labels):
        if len(validator.validation_labels) < len(row_indices):
            # One fold may contain only a few groups, and the teacher's regularisation would overfit to them.
            _, fit_linear = CrossValidator(
                dataset.select_rows(row_indices), folds, rng, _TEACHER_TARGET_VALIDATION_ROW_COUNT
            ).tune_linear_classifier()
        teacher = _fit_teacher(dataset, fit_linear)
        return Hyperparameters(
            noise_std, mixup_std=0.5, teacher=teacher, distillation_weight=1, base_epoch_count=10
        )
    # Mixup regularises small data sets. The full model overfits more than a proxy model, so the fewer the
    # rows, the higher the z-score against mixup that is needed to disable it.
    inverse_size_ratio = min(1, max(300, dataset.feature_count * dataset.class_count) / len(dataset))
    z_score = proxy_results[0].compute_paired_z_score(proxy_results[1])
    selected_index = 0 if z_score > 2 + 2 * inverse_size_ratio else 1
    proxy_result, selected = proxy_results[selected_index], candidates[selected_index]
    # The more nonlinear the class boundaries, the more epochs they need.
    loss_ratio = linear_result.compute_loss() / max(proxy_result.compute_loss(), PROBABILITY_EPSILON)
    selected = replace(
        selected,
        mixup_std=selected.mixup_std * inverse_size_ratio**0.5,
        base_epoch_count=Hyperparameters.base_epoch_count * float(np.clip(loss_ratio, 1, 1.5)),
        logit_scale=float(np.clip(proxy_result.logit_scale, 0.5, 2)),
    )
    proxy_z_score = best_proxy_result.compute_paired_z_score(linear_result)
    distillation_weight = _choose_distillation_weight(proxy_z_score, len(dataset))
    if not distillation_weight:
        return selected
    teacher = _fit_teacher(dataset, fit_linear)
    return replace(selected, teacher=teacher, distillation_weight=distillation_weight, subspace_basis=None)


def _choose_subspace_basis(train_set: TensorDataset, fitter: LinearFitter, noise_std: float) -> Tensor | None:
    """Return a basis of the class means and the principal components above the noise floor, or None.

    Return None if there are too few rows to estimate the components, or if the subspace would save little.
    """
    row_count, feature_count = train_set.values.shape
    if row_count < 3 * feature_count or feature_count < _MIN_FEATURES_FOR_SUBSPACE:
        return None
    noise_floor = 1.5 * noise_std**2
    # With uncorrelated features, the trailing components hold as much of each feature as the leading ones.
    if fitter.compute_explained_variance_ratio(noise_floor) < 0.95:
        return None
    basis = fitter.compute_subspace_basis(noise_floor)
    return basis if basis.shape[1] < 2 / 3 * feature_count else None


def _is_linear_model_sufficient(
    linear_result: ValidationResult, proxy_result: ValidationResult, labels: Tensor
) -> bool:
    """Return whether the linear model outperforms the class prior, and the proxy model adds little to it.

    A proxy model is less accurate than the full model, so it need not outperform the linear model: a weight
    of 1/6 in the best mixture of the two is enough to rule the linear model out.
    """
    prior_result = ValidationResult.from_class_prior(labels)
    return (
        linear_result.compute_paired_z_score(prior_result) > 1
        and proxy_result.compute_mixture_weight(linear_result) < 1 / 6
    )


def _fit_teacher(
    dataset: TensorDataset, fit_linear: Callable[[LinearFitter], LinearClassifier]
) -> LinearClassifier:
    row_indices = select_stratified_indices(
        dataset.labels.cpu().numpy(), _TEACHER_ELEMENT_COUNT // dataset.feature_count
    )
    return fit_linear(LinearFitter(dataset.select_rows(row_indices)))


def _choose_distillation_weight(proxy_z_score: float, row_count: int) -> float:
    """Return the distillation weight, 0 to 0.8. It reaches 0 at `row_count` 2,500 or `proxy_z_score` 4.

    Distillation reduces overfitting on small data sets.
    """
    return float(np.interp(proxy_z_score, (0, 4), (0.8, 0)) * np.interp(row_count, (1000, 2500), (1, 0)))

"""Stratified and grouped hold-out splits, subsamples and cross-validation folds."""

from __future__ import annotations

import numpy as np

# Bounds the time that hold-out evaluation adds to training on a large data set.
MAX_TRAIN_ROW_COUNT = 20_000
_MIN_ROWS_PER_CLASS = 10


def split_holdout(
    y: np.ndarray, groups: np.ndarray | None, fraction: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return sorted training and validation row indices, holding out `fraction` of each class.

    `y` contains class indices, shape `(row_count,)`. With `groups`, of the same shape, whole groups are held
    out. Every class retains a training row, so the validation indices can be empty. The training indices
    are subsampled to about `MAX_TRAIN_ROW_COUNT`.
    """
    rng = np.random.default_rng(seed)
    if groups is None:
        is_validation = _draw_stratified_mask(y, fraction, rng)
    else:
        is_validation = _draw_group_mask(y, groups, fraction, rng)
    train_indices = np.flatnonzero(~is_validation)
    if len(train_indices) > MAX_TRAIN_ROW_COUNT:
        # Do not subsample rare classes: the evaluated model would be less accurate on them than the saved
        # model.
        y_train = y[train_indices]
        is_rare = np.bincount(y_train)[y_train] < MAX_TRAIN_ROW_COUNT // 100
        is_sampled = _draw_stratified_mask(y_train, MAX_TRAIN_ROW_COUNT / len(train_indices), rng)
        train_indices = train_indices[is_rare | is_sampled]
    return train_indices, np.flatnonzero(is_validation)


def select_stratified_indices(labels: np.ndarray, count: int) -> np.ndarray:
    """Return about `count` sorted row indices, evenly spaced within each class.

    Each class contributes in proportion to its size, but at least 10 rows, or all if it has fewer.
    """
    selections = []
    for row_indices in group_indices_by_class(labels):
        class_size = len(row_indices)
        selected_count = min(class_size, max(_MIN_ROWS_PER_CLASS, class_size * count // len(labels)))
        selections.append(row_indices[np.arange(selected_count) * class_size // selected_count])
    return np.sort(np.concatenate(selections))


def assign_folds(
    labels: np.ndarray, groups: np.ndarray | None, fold_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return each row's fold index, shape `(row_count,)`.

    With two or more groups, each group is in one fold. Otherwise a fold has a contiguous range of each
    class's rows, because adjacent rows of a time series are too correlated to validate each other.
    """
    if groups is not None:
        distinct_groups, group_indices = np.unique(groups, return_inverse=True)
        if len(distinct_groups) > 1:
            return rng.permutation(len(distinct_groups))[group_indices] % fold_count
    fold_indices = np.empty(len(labels), int)
    for row_indices in group_indices_by_class(labels):
        class_size = len(row_indices)
        fold_indices[row_indices] = (np.arange(class_size) + rng.random()) * fold_count / class_size
    return fold_indices


def group_indices_by_class(labels: np.ndarray) -> list[np.ndarray]:
    """Return the ascending row indices of each distinct label, in label order."""
    class_sizes = np.unique(labels, return_counts=True)[1]
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(class_sizes)[:-1])


def _draw_stratified_mask(y: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Select `fraction` of each class's rows at random: at least one, but never the whole class."""
    is_selected = np.zeros(len(y), bool)
    for row_indices in group_indices_by_class(y):
        selected_count = min(max(1, round(fraction * len(row_indices))), len(row_indices) - 1)
        is_selected[rng.permutation(row_indices)[:selected_count]] = True
    return is_selected


def _draw_group_mask(
    y: np.ndarray, groups: np.ndarray, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """Select whole groups at random, with about `fraction` of each class's rows but never a whole class."""
    distinct_groups, group_indices = np.unique(groups, return_inverse=True)
    counts_by_group = np.zeros((len(distinct_groups), y.max() + 1), np.int64)
    np.add.at(counts_by_group, (group_indices, y), 1)
    total_counts = counts_by_group.sum(axis=0)
    selected_counts = np.zeros_like(total_counts)
    is_selected = np.zeros(len(distinct_groups), bool)
    for group_index in rng.permutation(len(distinct_groups)):
        counts = counts_by_group[group_index]
        is_below_target = (
            selected_counts.sum() < fraction * len(y) / 2
            or (selected_counts + counts / 2 < fraction * total_counts)[counts > 0].all()
        )
        # If each group has a single class, this condition selects at least one group of every class.
        adds_class = counts[selected_counts == 0].any()
        if (is_below_target or adds_class) and (selected_counts + counts < total_counts).all():
            is_selected[group_index] = True
            selected_counts += counts
    return is_selected[group_indices]

import numpy as np

from hdloom.datasets.splitting import MAX_TRAIN_ROW_COUNT, split_holdout


def test_holdout_is_stratified_and_retains_training_row_per_class():
    y = np.repeat([0, 1, 2], [100, 2, 1])
    train_indices, validation_indices = split_holdout(y, None, 0.2, seed=0)
    assert np.bincount(y[validation_indices], minlength=3).tolist() == [20, 1, 0]
    assert sorted([*train_indices, *validation_indices]) == list(range(103))


def test_holdout_does_not_split_groups():
    groups, y = np.arange(600) // 30, np.arange(600) % 3
    train_indices, validation_indices = split_holdout(y, groups, 0.2, seed=0)
    assert len(set(groups[validation_indices])) == 4
    assert not set(groups[validation_indices]) & set(groups[train_indices])


def test_holdout_covers_every_class_when_groups_have_one_class():
    groups = np.arange(300) // 10
    y = np.repeat([0, 1, 2], [250, 30, 20])
    for seed in range(10):
        train_indices, validation_indices = split_holdout(y, groups, 0.2, seed)
        assert set(y[validation_indices]) == set(y[train_indices]) == {0, 1, 2}
        assert len(validation_indices) <= 80


def test_holdout_subsamples_large_training_set_except_rare_class():
    y = np.repeat([0, 1], [100_000, 50])
    train_indices, _ = split_holdout(y, None, 0.2, seed=0)
    assert len(train_indices) < 1.01 * MAX_TRAIN_ROW_COUNT
    assert y[train_indices].sum() == 40

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits

from hdloom import TrainableHD
from hdloom.models.incremental_update import compute_cross_entropy_gradient
from hdloom.support.errors import InputError

PERMUTATION = np.random.default_rng(0).permutation(1797)
X, Y = (array[PERMUTATION] for array in load_digits(return_X_y=True))
X_TEST, Y_TEST = X[1200:], Y[1200:]


@pytest.fixture(scope="module")
def model():
    """Return a model trained on every digit except 3."""
    x, y = X[:1200][Y[:1200] != 3], Y[:1200][Y[:1200] != 3]
    return TrainableHD(epochs=30).fit(x, y).model_.with_prototypes(x, y)


def compute_accuracy(model, row_mask, x=X_TEST):
    """Return the accuracy on the test rows that `row_mask` selects."""
    return (model.predict(x[row_mask]) == Y_TEST[row_mask]).mean()


def test_cross_entropy_gradient_matches_autograd():
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(4, 3001)) / 50
    hypervectors = rng.choice([-1, 1], (400, 3000)).astype(np.int8)
    targets, sample_weights = rng.dirichlet(np.ones(4), 400), rng.random(400)
    weight_tensor = torch.tensor(weights, requires_grad=True)
    logits = torch.tensor(hypervectors).double() @ weight_tensor[:, :-1].T + weight_tensor[:, -1]
    losses = torch.nn.functional.cross_entropy(logits, torch.tensor(targets), reduction="none")
    (losses @ torch.tensor(sample_weights)).backward()
    gradient = compute_cross_entropy_gradient(weights, hypervectors, targets, sample_weights)
    assert np.allclose(gradient, weight_tensor.grad.numpy())


@pytest.mark.parametrize("scale_factor", [1, 1e4, 1e-4])
def test_update_learns_new_class_without_forgetting(model, scale_factor):
    new_class_rows = X[:1200][Y[:1200] == 3][:60]
    updated = replace(model, score_scale=model.score_scale * scale_factor).update(new_class_rows, [3] * 60)
    assert updated.classes.tolist() == [*model.classes, 3]
    assert compute_accuracy(updated, Y_TEST == 3) > 0.7
    assert compute_accuracy(updated, Y_TEST != 3) > compute_accuracy(model, Y_TEST != 3) - 0.03
    assert np.array_equal(updated.codes(X_TEST), model.codes(X_TEST))


@pytest.mark.parametrize(("repeat_count", "has_prototypes"), [(1, True), (1, False), (40, True)])
def test_update_compensates_for_sensor_drift(model, repeat_count, has_prototypes):
    drift = np.random.default_rng(0).normal(size=64) * X.std(axis=0) * 2
    row_indices = np.tile(np.flatnonzero(Y[:300] != 3), repeat_count)
    original = model if has_prototypes else replace(model, prototypes=None)
    updated = original.update(X[row_indices] + drift, Y[row_indices])
    original_accuracy = compute_accuracy(model, Y_TEST != 3, X_TEST + drift)
    assert compute_accuracy(updated, Y_TEST != 3, X_TEST + drift) > max(0.85, original_accuracy + 0.05)


def test_update_appends_string_label_to_numeric_classes(model):
    assert model.update(X[:2], ["three", "0"]).classes.tolist() == [*map(str, model.classes), "three"]


def test_update_rejects_invalid_labels(model):
    with pytest.raises(InputError, match="a label for each row"):
        model.update(X[:3], [1, 2])
    with pytest.raises(InputError, match="index 1 is missing"):
        model.update(X[:2], [1, np.nan])
    with pytest.raises(InputError, match="256"):
        model.update(X[:300], np.arange(300))

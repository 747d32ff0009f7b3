import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits

from hdloom import TrainableHD
from hdloom.training.paper.learner import PaperLearner
from hdloom.training.settings import PaperSettings
from hdloom.training.tensor_dataset import TensorDataset

X, Y = load_digits(n_class=5, return_X_y=True)
TRAIN_ROW_COUNT = 320
EPOCH_COUNT = 4


def fit_estimator(recipe="paper", **parameters):
    estimator = TrainableHD(256, recipe=recipe, epochs=EPOCH_COUNT, **parameters)
    return estimator.fit(X[:TRAIN_ROW_COUNT], Y[:TRAIN_ROW_COUNT])


def make_learner(encoder_weights, class_weights):
    """Return a learner with the given weights, and without quantisation."""
    feature_count, dim = encoder_weights.shape
    values = np.zeros((1, feature_count), np.int8)
    dataset = TensorDataset.from_arrays(values, np.zeros(1), len(class_weights), torch.device("cpu"))
    learner = PaperLearner(dataset, dim, 8, 0, PaperSettings(qat=False), freeze_encoder=False)
    learner.encoder_weights.float_weights.copy_(encoder_weights)
    learner.class_weights.float_weights.copy_(class_weights)
    return learner


def test_train_batch_matches_worked_example():
    signs, first_row = torch.tensor([1.0, 1, -1, -1]), torch.tensor([0.3, -0.1, 0.5, 0.7])
    learner = make_learner(torch.stack([first_row, 0.2 * signs]), torch.stack([signs, -signs]))
    scores = learner.train_batch(torch.tensor([[0.0, 1]]), torch.tensor([1]))
    assert scores.tolist() == [[4, -4]]
    assert torch.allclose(learner.encoder_weights.float_weights[1], 0.1810 * signs, rtol=0, atol=5e-5)
    assert torch.equal(learner.encoder_weights.float_weights[0], first_row)


def test_train_batch_matches_autograd_for_class_weights_then_encoder_weights():
    generator = torch.Generator().manual_seed(0)
    encoder_weights, class_weights, inputs = (
        torch.randn(shape, generator=generator) / 3 for shape in ((5, 8), (3, 8), (6, 5))
    )
    labels, learner = torch.arange(6) % 3, make_learner(encoder_weights, class_weights)
    learner.train_batch(inputs, labels)
    updated_encoder_weights = learner.encoder_weights.float_weights
    updated_class_weights = learner.class_weights.float_weights

    projections = inputs @ encoder_weights.requires_grad_()
    scores = projections.detach().sign() @ class_weights.requires_grad_().T
    loss = torch.nn.functional.cross_entropy(scores, labels, reduction="sum")
    class_gradient, score_gradient = torch.autograd.grad(loss, [class_weights, scores])
    surrogate_scores = projections.tanh() @ updated_class_weights.T
    (encoder_gradient,) = torch.autograd.grad(surrogate_scores, encoder_weights, score_gradient)
    assert torch.allclose(updated_class_weights, class_weights - 0.01 * class_gradient, atol=1e-6)
    assert torch.allclose(updated_encoder_weights, encoder_weights - 0.01 * encoder_gradient, atol=1e-6)


@pytest.mark.parametrize(
    "parameters",
    [
        {"batch_size": 1},
        {"optimiser": "momentum"},
        {"optimiser": "adam"},
        {"learning_rate": 0.003},
        {"encoder_interval": 1},
        {"qat": False},
        {"range_rate": 0.5},
        {"drift_threshold": 0},
        {"unit_length": False},
        {"weight_bits": 2},
        {"recipe": "fixed-encoder"},
    ],
    ids=str,
)
def test_non_default_parameter_changes_model_and_keeps_accuracy(parameters):
    estimator = fit_estimator(**parameters)
    assert not np.array_equal(estimator.model_.scores(X), fit_estimator().model_.scores(X))
    assert estimator.score(X[TRAIN_ROW_COUNT:], Y[TRAIN_ROW_COUNT:]) > 0.8


def test_interval_training_encodes_once_between_encoder_updates():
    uncached, cached = (fit_estimator(encoder_interval=interval).learner_ for interval in (1, 3))
    assert uncached.encoded_row_count == 4 * TRAIN_ROW_COUNT
    assert uncached.encoder_weights.step_count == 4 * TRAIN_ROW_COUNT // 32
    assert cached.encoded_row_count == 3 * TRAIN_ROW_COUNT
    assert cached.encoder_weights.step_count == 2 * TRAIN_ROW_COUNT // 32


def test_fixed_encoder_recipe_never_updates_encoder_weights():
    learner = fit_estimator("fixed-encoder").learner_
    assert (learner.encoded_row_count, learner.encoder_weights.step_count) == (TRAIN_ROW_COUNT, 0)

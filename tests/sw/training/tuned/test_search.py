import numpy as np
import pytest
import torch
from sklearn.datasets import make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score

from hdloom import TrainableHD
from hdloom.preprocessing.preprocessor import Preprocessor
from hdloom.training.tensor_dataset import TensorDataset
from hdloom.training.tuned.search import search_hyperparameters
from support.stratified_split import split_train_test


def make_low_rank_circles(row_count):
    """Return 150 noisy linear projections of two latent variables, and labels of concentric circles."""
    rng = np.random.default_rng(0)
    latent, y = make_circles(row_count, noise=0.1, factor=0.4, random_state=0)
    return latent @ rng.normal(size=(2, 150)) + rng.normal(size=(row_count, 150)) * 0.01, y


def search_on_arrays(x, y):
    """Quantise `x`, and return the result of the hyperparameter search with seed 0."""
    values = Preprocessor.fit(x).quantise(x)
    return search_hyperparameters(
        TensorDataset.from_arrays(values, y, y.max() + 1, torch.device("cpu")), None, 0, None
    )


@pytest.mark.parametrize(("bits", "epochs"), [(8, 20), (2, 20), (2, 1)])
def test_subspace_training_exports_weights_for_all_features(bits, epochs):
    train, test = split_train_test(*make_low_rank_circles(6000))
    assert search_on_arrays(*train).subspace_basis.shape[1] < 10
    estimator = TrainableHD(weight_bits=bits, epochs=epochs).fit(*train)
    assert estimator.model_.integer.encoder_weights.shape == (150, 256)
    assert estimator.score(*test) > 0.95
    assert estimator.partial_fit(*train).score(*test) > 0.95


def test_subspace_includes_feature_that_identifies_rare_class():
    x, y = make_low_rank_circles(8000)
    y[::200] = 2
    x[:, 7] = y == 2
    train, (x_test, y_test) = split_train_test(x, y)
    assert search_on_arrays(*train).subspace_basis[7].norm() > 0.9
    assert recall_score(y_test, TrainableHD().fit(*train).predict(x_test), average=None).min() >= 0.85


def test_search_disables_subspace_for_uncorrelated_features():
    x = (np.random.default_rng(0).random((6000, 500)) < 0.1).astype(float)
    y = (x[:, :5].any(1) ^ x[:, 5:10].any(1)).astype(int)
    assert search_on_arrays(x, y).subspace_basis is None


def test_search_enables_distillation_on_small_dataset():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 6))
    y = (x[:, 0] + x[:, 1] + 0.8 * x[:, 2] * x[:, 3] + rng.logistic(size=len(x)) > 0).astype(int)
    assert 0 < search_on_arrays(x[:400], y[:400]).distillation_weight < 1
    assert search_on_arrays(x, y).distillation_weight == 0
    estimator, baseline = (model.fit(x[:400], y[:400]) for model in (TrainableHD(), LogisticRegression()))
    assert estimator.score(x[400:], y[400:]) > baseline.score(x[400:], y[400:]) - 0.005

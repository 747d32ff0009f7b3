import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.utils.estimator_checks import check_estimator

from hdloom import Model, TrainableHD
from hdloom.support.errors import InputError
from hdloom.training.settings import RECIPES

X, Y = load_wine(return_X_y=True)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("recipe", ["tuned", "paper"])
def test_estimator_passes_scikit_learn_checks(recipe):
    results = check_estimator(TrainableHD(64, recipe=recipe, epochs=10), on_fail=None)
    assert len(results) > 50
    failures = {
        result["check_name"]: result["exception"] for result in results if result["status"] == "failed"
    }
    assert failures == {}


@pytest.mark.parametrize("recipe", RECIPES)
def test_model_file_is_identical_for_same_seed(recipe, tmp_path):
    def train_to_bytes(seed):
        TrainableHD(32, recipe=recipe, epochs=5, random_state=seed).fit(X, Y).model_.save(tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    assert train_to_bytes(1) == train_to_bytes(1) != train_to_bytes(2)


@pytest.mark.parametrize("recipe", RECIPES)
def test_predictions_match_saved_integer_model(recipe, tmp_path):
    estimator = TrainableHD(48, recipe=recipe, epochs=10).fit(X, Y)
    estimator.model_.save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    integer_model, values = model.integer, model.quantise(X).astype(np.int64)
    hypervectors = np.where(values @ integer_model.encoder_weights >= integer_model.thresholds, 1, -1)
    labels = (hypervectors @ integer_model.class_weights.T + integer_model.bias).argmax(1)
    assert np.array_equal(estimator.transform(X), hypervectors)
    assert np.array_equal(estimator.predict(X), labels)
    assert np.array_equal(estimator.predict_proba(X).argmax(1), labels)
    assert np.array_equal(model.prototypes, model.with_prototypes(X, Y).prototypes)
    assert (labels == Y).mean() > 0.9


def test_fit_stores_column_names_and_labels_of_data_frame():
    wine = load_wine(as_frame=True)
    frame, labels = wine.data, pd.Series(wine.target_names[Y], dtype="category")
    frame.iloc[::9, 0] = np.nan
    estimator = TrainableHD(32, epochs=30).fit(frame, labels)
    assert estimator.score(frame, labels) > 0.95
    assert estimator.model_.feature_names == tuple(frame.columns)
    assert np.array_equal(estimator.model_.predict(frame.iloc[:, ::-1]), estimator.predict(frame))
    assert estimator.set_output(transform="pandas").transform(frame).shape == (len(frame), 32)
    with pytest.raises(InputError, match="alcohol"):
        estimator.predict(frame.drop(columns="alcohol"))


@pytest.mark.parametrize("recipe", RECIPES)
def test_partial_fit_learns_from_batches_when_pickled_between_calls(recipe):
    permutation = np.random.default_rng(0).permutation(len(Y))
    estimator = TrainableHD(128, recipe=recipe)
    for row_indices in np.array_split(permutation[:120], 3) * 10:
        estimator = pickle.loads(
            pickle.dumps(estimator.partial_fit(X[row_indices], Y[row_indices], classes=[0, 1, 2]))
        )
    assert len(estimator.history_) == 30
    assert estimator.score(X[permutation[120:]], Y[permutation[120:]]) > 0.8


def test_partial_fit_keeps_prototypes_of_absent_classes_after_fit():
    estimator = TrainableHD(64, epochs=20).fit(X, Y)
    original_prototypes = estimator.model_.prototypes
    estimator.set_params(epochs=1).partial_fit(X[Y != 2], Y[Y != 2])
    assert np.array_equal(estimator.model_.prototypes[2], original_prototypes[2])
    assert estimator.score(X, Y) > 0.95


def test_partial_fit_requires_all_classes_on_first_call():
    with pytest.raises(InputError, match="first call"):
        TrainableHD().partial_fit(X, Y)
    with pytest.raises(InputError, match="label 2 is not among"):
        TrainableHD().partial_fit(X, Y, classes=[0, 1])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"dim": 0}, "dim must be"),
        ({"weight_bits": 3}, "bit"),
        ({"recipe": "best"}, "recipe must be"),
        ({"epochs": 1.5}, "epochs must be"),
        ({"random_state": -1}, r"random_state \(the seed\) must be"),
        ({"device": "unknown-device"}, "cannot use the device"),
        ({"qat": False}, "not of tuned"),
        ({"recipe": "paper", "optimiser": "lion"}, "optimiser must be"),
        ({"image": "13"}, "such as 28x28"),
        ({"image": (4, 4)}, "16 values, but a row has 13"),
        ({"image": "13x1", "recipe": "paper"}, "tuned recipe only"),
        ({"image": "13x1", "spectrum": 1}, "not with spectrum"),
    ],
)
def test_fit_error_names_invalid_parameter(parameters, message):
    with pytest.raises(InputError, match=message):
        TrainableHD(**parameters).fit(X, Y)

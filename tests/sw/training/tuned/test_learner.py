import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine, make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score

from hdloom import Model, TrainableHD
from support.stratified_split import split_train_test


def test_accuracy_matches_logistic_regression_on_linear_boundaries():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 30))
    train, test = split_train_test(x, (x @ rng.normal(size=(30, 4))).argmax(1))
    assert TrainableHD().fit(*train).score(*test) > LogisticRegression().fit(*train).score(*test) - 0.005


def test_fit_learns_nonlinear_boundaries():
    train, test = split_train_test(*make_circles(400, noise=0.1, factor=0.4, random_state=0))
    assert TrainableHD().fit(*train).score(*test) > 0.95


def test_fit_tolerates_outliers_constant_columns_and_extreme_scales():
    x, y = load_wine(return_X_y=True)
    x = np.column_stack([x * np.geomspace(1e-9, 1e9, 13), np.full(len(x), 7)])
    (x_train, y_train), test = split_train_test(x, y)
    x_train[np.arange(13), np.arange(13)] *= 1e6
    assert TrainableHD().fit(x_train, y_train).score(*test) > 0.93


def test_recall_is_high_for_class_with_one_percent_of_rows():
    y = np.where(np.arange(2000) % 100 == 0, 2, np.arange(2000) % 2)
    train, (x_test, y_test) = split_train_test(
        np.random.default_rng(0).normal(size=(2000, 10)) + 5 * np.eye(10)[y], y
    )
    assert recall_score(y_test, TrainableHD().fit(*train).predict(x_test), average=None).min() >= 0.9


@pytest.mark.parametrize("bits", [4, 2, 1])
def test_weights_are_odd_and_model_is_accurate_below_eight_bits(bits):
    train, test = split_train_test(*load_digits(return_X_y=True))
    estimator = TrainableHD(weight_bits=bits, epochs=40).fit(*train)
    assert set(np.unique(estimator.model_.integer.encoder_weights)) == set(range(1 - 2**bits, 2**bits, 2))
    assert estimator.score(*test) > 0.95


def test_quantisation_aware_training_outperforms_post_training_quantisation():
    train, test = split_train_test(*load_digits(return_X_y=True))
    eight_bit_model = TrainableHD(32, epochs=100).fit(*train).model_
    integer_model = eight_bit_model.integer
    x_train, x_test = eight_bit_model.quantise(train[0]), eight_bit_model.quantise(test[0])
    post_training_model = Model.from_arrays(
        integer_model.encoder_weights,
        integer_model.class_weights,
        x_train,
        thresholds=integer_model.thresholds,
        bias=integer_model.bias,
        weight_bits=1,
    )
    qat_estimator = TrainableHD(32, weight_bits=1, epochs=100).fit(*train)
    assert qat_estimator.score(*test) > (post_training_model.predict(x_test) == test[1]).mean() + 0.02

import numpy as np
import pytest
import torch
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

from hdloom.preprocessing.preprocessor import Preprocessor
from hdloom.training.tensor_dataset import TensorDataset
from hdloom.training.tuned.linear_teacher import LinearFitter


@pytest.mark.parametrize(
    ("fit_classifier", "reference"),
    [
        (lambda fitter: fitter.fit_logistic_regression(3, max_iterations=100), LogisticRegression(alpha=3)),
        (lambda fitter: fitter.fit_discriminant_analysis(0), LinearDiscriminantAnalysis(solver="lsqr")),
    ],
    ids=["logistic", "discriminant"],
)
def test_linear_fitter_matches_scikit_learn_probabilities(fit_classifier, reference):
    x, y = load_wine(return_X_y=True)
    dataset = TensorDataset.from_arrays(Preprocessor.fit(x).quantise(x), y, 3, torch.device("cpu"))
    fitter = LinearFitter(dataset)
    inputs = ((dataset.values - fitter.feature_means) / fitter.input_std).numpy()
    expected = reference.fit(inputs, y).predict_proba(inputs)
    assert fit_classifier(fitter)(dataset.values).softmax(1).numpy() == pytest.approx(expected, abs=0.02)


def test_subspace_basis_includes_low_variance_feature_through_class_means():
    values = np.random.default_rng(0).integers(-50, 51, (2000, 10)).astype(np.int8)
    labels = (np.arange(2000) % 200 == 0).astype(int)
    values[:, 7] = 127 * labels
    fitter = LinearFitter(TensorDataset.from_arrays(values, labels, 2, torch.device("cpu")))
    assert 0.95 < fitter.compute_explained_variance_ratio(0.5) < 0.995
    assert fitter.compute_subspace_basis(0.5)[7].norm() == pytest.approx(1, abs=0.01)

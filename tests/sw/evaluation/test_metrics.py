import numpy as np
import pytest

from hdloom.evaluation.metrics import Evaluation
from hdloom.support.errors import InputError


def test_evaluation_accumulates_metrics_over_batches(evaluation):
    assert evaluation.confusion_matrix.tolist() == [[2, 1, 0, 0], [0, 1, 0, 0], [1, 0, 0, 0], [1, 0, 0, 0]]
    assert (evaluation.sample_count, evaluation.accuracy, evaluation.majority_baseline) == (6, 0.5, 0.5)
    assert evaluation.class_metrics[0] == {"label": "a", "samples": 3, "recall": 2 / 3, "precision": 0.5}
    assert evaluation.never_predicted == ["Cat"] and evaluation.to_dict()["unknown_labels"] == ["dog"]


@pytest.mark.parametrize("labels", [["1", "0"], ["1.0", "0.0"], [1.0, 0.0], [True, False]])
def test_evaluation_matches_numeric_labels_in_any_representation(labels):
    assert Evaluation.from_batches(np.array([0, 1]), [(labels, [1, 0])]).accuracy == 1


def test_evaluation_rejects_labels_disjoint_from_classes():
    with pytest.raises(InputError, match="not the model's classes"):
        Evaluation.from_batches(np.array([0, 1]), [(["yes", "no"], [1, 0])])

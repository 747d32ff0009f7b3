import numpy as np
import pytest

from hdloom.evaluation.metrics import Evaluation


@pytest.fixture
def evaluation():
    """Six samples, with one class that is never predicted (`Cat`) and one unknown label (`dog`)."""
    batches = [(["a", "a", "a", "b"], ["a", "a", "b", "b"]), (["cat", "dog"], ["a", "a"])]
    return Evaluation.from_batches(np.array(["a", "b", "Cat"]), batches)

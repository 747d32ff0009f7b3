import pytest
import torch

from hdloom.training.paper.fake_quantisation import FakeQuantisedWeights
from hdloom.training.settings import PaperSettings


def test_weights_are_requantised_only_above_drift_threshold():
    weights = FakeQuantisedWeights(torch.ones(4, 4), 8, PaperSettings(learning_rate=1))
    for expected_count in (1, 1, 2):
        weights.apply_update(torch.full((4, 4), 0.004))
        assert weights.quantisation_count == expected_count
    assert weights.moving_max == pytest.approx(1 + 0.01 * 0.012)
    assert torch.allclose(weights.forward_weights, torch.tensor(weights.moving_max))

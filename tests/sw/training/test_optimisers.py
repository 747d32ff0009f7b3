import pytest
import torch

from hdloom.training.optimisers import Adam, Momentum


@pytest.mark.parametrize(
    ("optimiser_class", "reference_class", "reference_options"),
    [(Momentum, torch.optim.SGD, {"momentum": 0.9}), (Adam, torch.optim.Adam, {})],
)
def test_optimiser_matches_pytorch(optimiser_class, reference_class, reference_options):
    weights, expected = torch.zeros(6), torch.zeros(6)
    optimiser, reference = optimiser_class(weights), reference_class([expected], lr=0.1, **reference_options)
    for gradient in torch.randn(20, 6, generator=torch.Generator().manual_seed(0)):
        optimiser.apply_update(-gradient, 0.1)
        expected.grad = gradient
        reference.step()
    assert torch.allclose(weights, expected, atol=1e-5)

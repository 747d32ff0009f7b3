"""Quantisation-aware training of one weight matrix, with the paper's drift-aware update."""

import torch
from torch import Tensor

from hdloom.core.quantisation import get_max_weight
from hdloom.support.errors import InputError
from hdloom.training.optimisers import Adam, Momentum, Sgd
from hdloom.training.quantisation import quantise_weights
from hdloom.training.settings import PaperSettings


class FakeQuantisedWeights:
    """Float weights that receive the updates, and a quantised copy for the forward pass.

    If `settings.qat` is false, `forward_weights` and `float_weights` are the same tensor.
    """

    def __init__(self, float_weights: Tensor, bits: int, settings: PaperSettings) -> None:
        self.float_weights = self.forward_weights = float_weights
        self.bits = bits
        self.settings = settings
        self.learning_rate = settings.learning_rate or (1e-4 if settings.optimiser == "adam" else 0.01)
        if settings.optimiser == "sgd":
            self.optimiser = Sgd(float_weights)
        else:
            optimiser_class = Adam if settings.optimiser == "adam" else Momentum
            self.optimiser = optimiser_class(float_weights, settings.momentum)
        self.moving_min = self.moving_max = 0.0
        self.step_count = self.quantisation_count = 0
        self.requantise_weights()

    def apply_update(self, update: Tensor) -> None:
        """Step along `update`, the negative gradient, and requantise if the drift threshold is exceeded."""
        self.optimiser.apply_update(update, self.learning_rate)
        self.step_count += 1
        if self.settings.qat and self._exceeds_drift_threshold():
            self.requantise_weights()

    def requantise_weights(self) -> None:
        """Update the moving range and recompute `forward_weights`, if `settings.qat` is true."""
        if not self.settings.qat:
            return
        minimum, maximum = map(float, self.float_weights.aminmax())
        range_rate = self.settings.range_rate if self.moving_min or self.moving_max else 1
        self.moving_min += range_rate * (minimum - self.moving_min)
        self.moving_max += range_rate * (maximum - self.moving_max)
        step_size = self._compute_step_size(max(-self.moving_min, self.moving_max))
        self.forward_weights = quantise_weights(self.float_weights, step_size, self.bits).mul_(step_size)
        self.quantisation_count += 1
        if self.settings.drift_threshold:
            self._weights_at_last_quantisation = self.float_weights.clone()
            self._max_drift = self.settings.drift_threshold * torch.linalg.vector_norm(self.float_weights)

    def export_integers(self) -> tuple[Tensor, float]:
        """Return the quantised weights, as integer-valued floats, and their step size."""
        if not self.float_weights.isfinite().all():
            raise InputError("training diverged (a weight is not finite): lower the learning rate")
        if self.settings.qat:
            max_magnitude = max(-self.moving_min, self.moving_max)
        else:
            max_magnitude = float(self.float_weights.abs().max())
        step_size = self._compute_step_size(max_magnitude)
        return quantise_weights(self.forward_weights, step_size, self.bits), step_size

    def _compute_step_size(self, max_magnitude: float) -> float:
        # The hardware has no zero point for weights, so quantisation is symmetric.
        return (max_magnitude or 1.0) / get_max_weight(self.bits)

    def _exceeds_drift_threshold(self) -> bool:
        if not self.settings.drift_threshold:
            return True
        drift = torch.linalg.vector_norm(self.float_weights - self._weights_at_last_quantisation)
        return bool(drift > self._max_drift)

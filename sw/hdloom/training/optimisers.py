"""Gradient-descent optimisers. `torch.optim` takes seconds to import, and needs gradients in `.grad`."""

import torch
from torch import Tensor

_SECOND_MOMENT_DECAY = 0.999


class Sgd:
    """Stochastic gradient descent on one tensor, which is updated in place."""

    def __init__(self, weights: Tensor) -> None:
        self.weights = weights

    def apply_update(self, update: Tensor, learning_rate: float) -> None:
        """Take one step along `update`, the negative gradient. Subclasses may overwrite `update`."""
        self.weights.add_(update, alpha=learning_rate)


class Momentum(Sgd):
    """Stochastic gradient descent with momentum."""

    def __init__(self, weights: Tensor, momentum: float = 0.9) -> None:
        super().__init__(weights)
        self.momentum = momentum
        self.velocity = torch.zeros_like(weights)

    def apply_update(self, update: Tensor, learning_rate: float) -> None:
        """Add `update` to the decayed velocity, and take one step along the velocity."""
        super().apply_update(self.velocity.mul_(self.momentum).add_(update), learning_rate)


class Adam(Momentum):
    """Adam, with `momentum` as the decay of the first moment, `velocity`."""

    def __init__(self, weights: Tensor, momentum: float = 0.9) -> None:
        super().__init__(weights, momentum)
        self.second_moment = torch.zeros_like(weights)
        self.step_count = 0

    def apply_update(self, update: Tensor, learning_rate: float) -> None:
        """Take one bias-corrected step, overwriting `update`."""
        self.step_count += 1
        self.velocity.lerp_(update, 1 - self.momentum)
        self.second_moment.lerp_(update.square_(), 1 - _SECOND_MOMENT_DECAY)
        learning_rate *= (1 - _SECOND_MOMENT_DECAY**self.step_count) ** 0.5 / (
            1 - self.momentum**self.step_count
        )
        denominator = torch.sqrt(self.second_moment, out=update).add_(1e-10)
        self.weights.addcdiv_(self.velocity, denominator, value=learning_rate)


class ColumnRmsProp(Sgd):
    """RMSProp with one second moment per column, so a column's step has a norm of about `learning_rate`.

    It is faster than Adam, and invariant to rotations of the input space.
    """

    def __init__(self, weights: Tensor) -> None:
        super().__init__(weights)
        self.second_moment = weights.new_zeros(weights.shape[1])
        self.step_count = 0

    def apply_update(self, update: Tensor, learning_rate: float) -> None:
        """Take one bias-corrected step, dividing each column of `update` by its running RMS norm."""
        self.step_count += 1
        self.second_moment.lerp_(update.square().sum(0), 1 - _SECOND_MOMENT_DECAY)
        learning_rate *= (1 - _SECOND_MOMENT_DECAY**self.step_count) ** 0.5
        self.weights.addcmul_(update, (self.second_moment + 1e-20).rsqrt_(), value=learning_rate)

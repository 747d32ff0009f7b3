"""A candidate model's calibrated predictions on validation rows, and comparisons between candidates."""

from dataclasses import dataclass

import torch
from torch import Tensor

# Added to each probability before its logarithm, so that a few mislabelled rows cannot dominate the loss.
PROBABILITY_EPSILON = 1e-3


@dataclass(frozen=True)
class ValidationResult:
    """Predictions on validation rows, calibrated by temperature scaling."""

    logit_scale: float  # the inverse temperature that minimises the loss
    logits: Tensor  # multiplied by `logit_scale`, shape (sample_count, class_count)
    probabilities: Tensor  # of each row's true label, plus `PROBABILITY_EPSILON`, shape (sample_count,)

    @classmethod
    def from_logits(cls, logits: Tensor, labels: Tensor) -> ValidationResult:
        """Calibrate `logits` by a grid search for the scale, from 1/64 to 4, with the lowest loss."""

        def apply_scale(logit_scale: float) -> ValidationResult:
            scaled_logits = logits * logit_scale
            probabilities = scaled_logits.softmax(1).gather(1, labels[:, None])[:, 0]
            return cls(logit_scale, scaled_logits, probabilities + PROBABILITY_EPSILON)

        return min((apply_scale(2 ** (power / 4)) for power in range(-24, 9)), key=cls.compute_loss)

    @classmethod
    def from_class_prior(cls, labels: Tensor) -> ValidationResult:
        """Evaluate a baseline that predicts the class frequencies of `labels` for every row."""
        return cls.from_logits(labels.bincount().log().expand(len(labels), -1), labels)

    def compute_loss(self) -> float:
        """Return the mean negative log-likelihood, in nats."""
        return -float(self.probabilities.log().mean())

    def compute_paired_z_score(self, other: ValidationResult) -> float:
        """Return the mean gain in log-likelihood over `other` on the same rows, in standard errors."""
        log_ratios = (self.probabilities / other.probabilities).log()
        return float(log_ratios.mean() / (log_ratios.std() + 1e-12)) * len(log_ratios) ** 0.5

    def compute_mixture_weight(self, other: ValidationResult) -> float:
        """Return this model's weight, 0 to 1, in the maximum-likelihood mixture with `other`."""
        weights = torch.linspace(0, 1, 21, device=self.probabilities.device)
        log_likelihoods = other.probabilities.lerp(self.probabilities, weights[:, None]).log().mean(1)
        return float(weights[log_likelihoods.argmax()])

"""The data-dependent hyperparameters of the tuned recipe."""

from dataclasses import dataclass

from torch import Tensor

from hdloom.training.tuned.augmentation import ImageShape
from hdloom.training.tuned.linear_teacher import LinearClassifier


@dataclass(frozen=True)
class Hyperparameters:
    """Result of `search_hyperparameters`, and configuration of a `TunedLearner`."""

    # Standard deviation of the Gaussian input noise, relative to that of the centred features.
    noise_std: float = 0.15
    # Standard deviation of the zero-mean normal interpolation weight of same-class mixup. 0 disables mixup.
    mixup_std: float = 0
    # Teacher model for knowledge distillation.
    teacher: LinearClassifier | None = None
    # Weight of the teacher's probabilities in each target, from 0 to 1. The label has the remaining weight.
    distillation_weight: float = 0
    # Epoch count for 10,000 rows. Much larger data sets get fewer epochs, and small ones get more.
    base_epoch_count: float = 60
    # Factor on the logits, which corrects the underconfidence that input noise causes.
    logit_scale: float = 1
    # If set, each row is an image of this shape, and gets a new random affine transform in every epoch.
    image_shape: ImageShape | None = None
    # If set, the encoder weights are trained only in the span of these orthonormal columns, which is faster.
    subspace_basis: Tensor | None = None

    @property
    def is_pure_distillation(self) -> bool:
        """Whether the targets come entirely from the teacher."""
        return self.distillation_weight == 1

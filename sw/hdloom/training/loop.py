"""The training loop, and the interface that each recipe implements for it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from hdloom.core.integer_model import IntegerModel
from hdloom.support.errors import InputError
from hdloom.support.progress import create_progress_bar
from hdloom.training.tensor_dataset import TensorDataset

# Metrics are computed for this many batches at once. For one, PyTorch's call overhead would dominate.
_BATCHES_PER_METRIC_UPDATE = 16


class Learner(ABC):
    """Float weights and update rule of one training recipe."""

    def __init__(self, dataset: TensorDataset, dim: int, weight_bits: int, seed: int) -> None:
        self.dim = dim
        self.weight_bits = weight_bits
        self.device = dataset.device
        self.rng = np.random.default_rng(seed)
        # Subtracted from every sample. Export folds it into the integer model's thresholds.
        self.feature_means = dataset.compute_feature_means()

    @abstractmethod
    def get_default_epoch_count(self, dataset: TensorDataset) -> int:
        """Return the number of epochs to train on `dataset` if the caller specifies none."""

    @abstractmethod
    def run_epoch(
        self, dataset: TensorDataset, epoch_index: int, epoch_count: int
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Train on every sample once, yielding each batch's labels and its logits from before the update."""

    @abstractmethod
    def export_model(self) -> tuple[IntegerModel, float]:
        """Return the integer model, and the factor that converts its scores to logits."""

    def _sample_normal(self, *shape: int) -> Tensor:
        return torch.from_numpy(self.rng.standard_normal(shape, np.float32)).to(self.device)

    def _shuffle_indices(self, dataset: TensorDataset) -> Tensor:
        return torch.from_numpy(self.rng.permutation(len(dataset))).to(self.device)


def train_learner(
    learner: Learner, dataset: TensorDataset, epoch_count: int, verbose: bool = False
) -> list[dict[str, float]]:
    """Run `epoch_count` epochs, and return each one's number, mean cross-entropy and training accuracy."""
    history = []
    with create_progress_bar("training", epoch_count, "epoch", verbose) as bar:
        for epoch_index in range(epoch_count):
            sample_count = 0
            total_loss, correct_count = learner.feature_means.new_zeros(2)
            for labels, logits in _concatenate_batches(learner.run_epoch(dataset, epoch_index, epoch_count)):
                sample_count += len(labels)
                total_loss = total_loss + torch.nn.functional.cross_entropy(logits, labels, reduction="sum")
                correct_count = correct_count + (logits.max(1).indices == labels).sum()
            if not total_loss.isfinite():
                raise InputError("training diverged (the loss is not finite): lower the learning rate")
            loss, accuracy = float(total_loss) / sample_count, float(correct_count) / sample_count
            history.append({"epoch": epoch_index + 1, "loss": loss, "accuracy": accuracy})
            bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
            bar.update()
    return history


def _concatenate_batches(batches: Iterator[tuple[Tensor, Tensor]]) -> Iterator[tuple[Tensor, Tensor]]:
    while batch_group := list(islice(batches, _BATCHES_PER_METRIC_UPDATE)):
        labels, logits = zip(*batch_group, strict=True)
        yield torch.cat(labels), torch.cat(logits)

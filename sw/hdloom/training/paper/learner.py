"""TrainableHD as published (Kim, Lee, Imani and Kim, DATE 2023; optimisers from the 2024 journal version)."""

from collections.abc import Iterator

import torch
from torch import Tensor

from hdloom.core.integer_model import IntegerModel
from hdloom.training.loop import Learner
from hdloom.training.paper.code_cache import CodeCache
from hdloom.training.paper.fake_quantisation import FakeQuantisedWeights
from hdloom.training.quantisation import build_integer_model
from hdloom.training.settings import PaperSettings
from hdloom.training.tensor_dataset import TensorDataset

_DEFAULT_EPOCH_COUNT = 50


class PaperLearner(Learner):
    """Learner of the `paper` recipe or, with `freeze_encoder`, of its `fixed-encoder` baseline."""

    def __init__(
        self,
        dataset: TensorDataset,
        dim: int,
        weight_bits: int,
        seed: int,
        settings: PaperSettings,
        freeze_encoder: bool,
    ) -> None:
        super().__init__(dataset, dim, weight_bits, seed)
        self.settings = settings
        self.freeze_encoder = freeze_encoder
        self.encoder_weights = FakeQuantisedWeights(
            self._sample_normal(dataset.feature_count, dim), weight_bits, settings
        )
        self.class_weights = FakeQuantisedWeights(
            self.feature_means.new_zeros(dataset.class_count, dim), 8, settings
        )
        self.completed_epoch_count = 0
        self.encoded_row_count = 0
        self._cache: CodeCache | None = None

    def get_default_epoch_count(self, dataset: TensorDataset) -> int:
        """Return 50 for any `dataset`."""
        return _DEFAULT_EPOCH_COUNT

    def run_epoch(
        self, dataset: TensorDataset, epoch_index: int, epoch_count: int
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Train the class weights and, once in `encoder_interval` epochs, the encoder weights."""
        trains_encoder = (
            not self.freeze_encoder and self.completed_epoch_count % self.settings.encoder_interval == 0
        )
        cache = None if trains_encoder else self._cache or self._encode_dataset(dataset)
        for row_indices in self._shuffle_indices(dataset).split(self.settings.batch_size):
            labels = dataset.labels[row_indices]
            if cache is None:
                yield labels, self.train_batch(self._normalise_inputs(dataset.values[row_indices]), labels)
            else:
                yield labels, self._update_class_weights(cache.read_rows(row_indices), labels)[0]
        if trains_encoder:
            # Otherwise changes below the drift threshold would never affect the cached hypervectors.
            self.encoder_weights.requantise_weights()
        self.completed_epoch_count += 1
        # The cache is valid only for `dataset`, and a later `partial_fit` may pass different samples.
        self._cache = cache if epoch_index + 1 < epoch_count else None

    def train_batch(self, inputs: Tensor, labels: Tensor) -> Tensor:
        """Apply the paper's Algorithm 1, summed over `inputs` of shape `(batch_size, feature_count)`.

        Return the scores from before the update, shape `(batch_size, class_count)`.
        """
        projections = self._project_inputs(inputs)
        scores, residuals = self._update_class_weights((projections >= 0).float() * 2 - 1, labels)
        # Straight-through estimator: the derivative of tanh replaces that of the sign function.
        errors = (residuals @ self.class_weights.forward_weights) * (1 - projections.tanh().square())
        self.encoder_weights.apply_update(inputs.T @ errors)
        return scores

    def export_model(self) -> tuple[IntegerModel, float]:
        """Return the integer model, and the class weights' step size, which converts its scores to logits."""
        encoder_weights, _ = self.encoder_weights.export_integers()
        class_weights, step_size = self.class_weights.export_integers()
        encoder_bias = encoder_weights.new_zeros(self.dim)
        class_bias = encoder_weights.new_zeros(len(class_weights))
        integer_model = build_integer_model(
            encoder_weights, self.feature_means, encoder_bias, class_weights, class_bias, self.weight_bits
        )
        return integer_model, step_size

    def _update_class_weights(self, hypervectors: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Take one step, and return the scores and residuals (one-hot minus softmax) from before it."""
        scores = hypervectors @ self.class_weights.forward_weights.T
        probabilities = scores.softmax(1)
        # Score differences are large enough to produce denormal probabilities, which are many times slower.
        probabilities.masked_fill_(probabilities < 1e-12, 0)
        residuals = torch.nn.functional.one_hot(labels, scores.shape[1]) - probabilities
        self.class_weights.apply_update(residuals.T @ hypervectors)
        return scores, residuals

    def _normalise_inputs(self, values: Tensor) -> Tensor:
        inputs = values - self.feature_means
        # Scaling a sample changes the sign of no projection, so the integer model omits this step.
        return torch.nn.functional.normalize(inputs) if self.settings.unit_length else inputs / 128

    def _project_inputs(self, inputs: Tensor) -> Tensor:
        self.encoded_row_count += len(inputs)
        return inputs @ self.encoder_weights.forward_weights

    def _encode_dataset(self, dataset: TensorDataset) -> CodeCache:
        cache = CodeCache(len(dataset), self.dim, self.device)
        for chunk in dataset.iterate_row_chunks(self.dim):
            cache.write_rows(chunk, self._project_inputs(self._normalise_inputs(dataset.values[chunk])) >= 0)
        return cache

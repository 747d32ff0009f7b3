"""The default recipe: the paper's straight-through estimator, with biases, input noise and AdamW."""

import math
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from hdloom.core.integer_model import IntegerModel
from hdloom.training.loop import Learner
from hdloom.training.optimisers import Adam, ColumnRmsProp
from hdloom.training.quantisation import build_integer_model, quantise_weights
from hdloom.training.tensor_dataset import TensorDataset
from hdloom.training.tuned.hyperparameters import Hyperparameters
from hdloom.training.tuned.linear_teacher import LinearClassifier
from hdloom.training.tuned.one_vs_one import allocate_class_pairs

# The step size that minimises the quantisation error of Gaussian weights, in standard deviations.
_STEP_SIZE_BY_BITS = {8: 0.015, 4: 0.168, 2: 0.498, 1: 0.798}
_LABEL_SMOOTHING = 0.02
# Noise on the pre-activations, which increases the training samples' margins from the thresholds.
_PREACTIVATION_NOISE_STD = 0.2


def _count_batches(dataset: TensorDataset) -> int:
    max_batch_size = 128 if len(dataset) < 20_000 else 256
    return math.ceil(len(dataset) / max_batch_size)


def convert_steps_to_epochs(step_count: int, dataset: TensorDataset) -> int:
    """Return the number of epochs on `dataset`, at least 1, that is closest to `step_count` batches."""
    return max(1, round(step_count / _count_batches(dataset)))


class TunedLearner(Learner):
    """Learner of the `tuned` recipe.

    For standardised `inputs`, its logits are
    `sign(inputs @ encoder_weights + encoder_bias) @ class_weights.T + class_bias`.
    While `hyperparameters.subspace_basis` is set, `inputs` and `encoder_weights` are in that basis.
    """

    def __init__(
        self, dataset: TensorDataset, dim: int, weight_bits: int, seed: int, hyperparameters: Hyperparameters
    ) -> None:
        super().__init__(dataset, dim, weight_bits, seed)
        self.hyperparameters = hyperparameters
        basis = hyperparameters.subspace_basis
        subsample = dataset.values[self._shuffle_indices(dataset)[:4096]]
        self.input_std = float((subsample - self.feature_means).std()) or 1.0
        if hyperparameters.teacher and hyperparameters.is_pure_distillation:
            self.encoder_weights, self.encoder_bias, self.class_weights = self._initialise_from_teacher(
                hyperparameters.teacher, subsample
            )
        else:
            input_count = dataset.feature_count if basis is None else basis.shape[1]
            self.encoder_weights = self._sample_normal(input_count, dim) * 0.4 / dataset.feature_count**0.5
            # Thresholds far from the mean let the hypervectors encode magnitude as well as direction.
            self.encoder_bias = self._sample_normal(dim) * 1.2
            self.class_weights = self._sample_normal(dataset.class_count, dim) / dim
        self.class_bias = self.feature_means.new_zeros(dataset.class_count)
        self.optimisers = [
            Adam(self.encoder_weights) if basis is None else ColumnRmsProp(self.encoder_weights),
            Adam(self.encoder_bias),
            Adam(self.class_weights),
            Adam(self.class_bias),
        ]
        self.step_count = 0
        self._subspace_inputs: Tensor | None = None
        # Generating noise costs as much as the matrix products, so each step takes a random slice of this.
        self._noise_pool = self._sample_normal(512 * max(dataset.feature_count, dim, 256))

    def get_default_epoch_count(self, dataset: TensorDataset) -> int:
        """Return `base_epoch_count`, reduced above 10,000 rows and raised to 800 steps (up to 300 epochs)."""
        relative_size = max(1, len(dataset) / 10_000)
        epoch_count = self.hyperparameters.base_epoch_count / relative_size**0.25
        return max(math.ceil(epoch_count), min(300, convert_steps_to_epochs(800, dataset)))

    def run_epoch(
        self, dataset: TensorDataset, epoch_index: int, epoch_count: int
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Train on augmented batches. The learning-rate schedule spans all `epoch_count` epochs."""
        if self.weight_bits < 8 and epoch_index == epoch_count // 2:
            # Weights are quantised per feature, so the second half of a low-precision run uses all features.
            self._convert_to_feature_space()
        if epoch_index == 0 and self.hyperparameters.subspace_basis is not None:
            self._subspace_inputs = self._project_dataset(dataset, self.hyperparameters.subspace_basis)
        batches = self._shuffle_indices(dataset).tensor_split(_count_batches(dataset))
        partner_indices = self._choose_mixup_partners(dataset)
        total_step_count = self.step_count + (epoch_count - epoch_index) * len(batches)
        for batch_index, row_indices in enumerate(batches):
            labels = dataset.labels.index_select(0, row_indices)
            inputs = self._augment_batch(dataset.values, row_indices, partner_indices)
            logits, updates = self._compute_updates(inputs, self._make_targets(inputs, labels))
            progress = (epoch_index + (batch_index + 0.5) / len(batches)) / epoch_count
            self._apply_updates(updates, progress, total_step_count)
            yield labels, logits
        if epoch_index + 1 == epoch_count:
            # The subspace and the teacher fit only `dataset`. A later `partial_fit` may pass other samples.
            self._convert_to_feature_space()
            if self.hyperparameters.teacher:
                self.hyperparameters = replace(
                    self.hyperparameters, teacher=None, distillation_weight=0, mixup_std=0
                )

    def compute_soft_logits(self, values: Tensor) -> Tensor:
        """Return the logits of int8 `values`, shape `(sample_count, class_count)`, with tanh replacing sign.

        With tanh, a model of small `dim` better approximates one of large `dim`.
        """
        inputs = (values - self.feature_means) / self.input_std
        preactivations = inputs @ self.encoder_weights + self.encoder_bias
        return (2 * preactivations).tanh() @ self.class_weights.T + self.class_bias

    def export_model(self) -> tuple[IntegerModel, float]:
        """Return the integer model, and the factor that converts its scores to calibrated logits."""
        encoder_weights, encoder_step_sizes = self._quantise_encoder_weights()
        class_step_size = float(self.class_weights.abs().max()) / 127
        integer_model = build_integer_model(
            encoder_weights,
            self.feature_means,
            self.encoder_bias * self.input_std / encoder_step_sizes,
            quantise_weights(self.class_weights, class_step_size, 8),
            self.class_bias / class_step_size,
            self.weight_bits,
        )
        return integer_model, class_step_size * self.hyperparameters.logit_scale

    def _initialise_from_teacher(
        self, teacher: LinearClassifier, values: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return encoder weights, encoder bias and class weights that approximate `teacher`.

        Each dimension becomes a one-vs-one classifier with the teacher's boundary between two classes.
        """
        coding_matrix, duplicate_counts = allocate_class_pairs(teacher(values), self.dim)
        weights = teacher.weights @ coding_matrix * self.input_std / 2
        # Dither decorrelates the quantisation errors of dimensions with the same boundary, so they cancel.
        dither = self._sample_normal(*weights.shape)
        weights += dither * _compute_column_rms(weights) * _STEP_SIZE_BY_BITS[self.weight_bits]
        bias = teacher(self.feature_means[None])[0] @ coding_matrix / 2 + self._sample_normal(self.dim)
        return weights, bias, (3 * coding_matrix / duplicate_counts).contiguous()

    def _project_dataset(self, dataset: TensorDataset, basis: Tensor) -> Tensor:
        """Project the standardised samples onto `basis`. float16 keeps the size close to the int8 input's."""
        projected = basis.new_empty(len(dataset), basis.shape[1], dtype=torch.float16)
        for chunk in dataset.iterate_row_chunks():
            projected[chunk] = (dataset.values[chunk] - self.feature_means) @ basis / self.input_std
        return projected

    def _convert_to_feature_space(self) -> None:
        """End subspace training, if it is active, by expanding the encoder weights to one row per feature."""
        if self.hyperparameters.subspace_basis is not None:
            self.encoder_weights = self.hyperparameters.subspace_basis @ self.encoder_weights
            self.optimisers[0] = Adam(self.encoder_weights)
            self.hyperparameters = replace(self.hyperparameters, subspace_basis=None)
            self._subspace_inputs = None

    def _choose_mixup_partners(self, dataset: TensorDataset) -> Tensor:
        """Return a random partner index for each row, of the same class except in pure distillation."""
        permutation = self._shuffle_indices(dataset)
        if self.hyperparameters.is_pure_distillation:
            return permutation
        partner_indices = torch.empty_like(permutation)
        shuffled_within_class = permutation[dataset.labels[permutation].argsort(stable=True)]
        partner_indices[dataset.labels.argsort(stable=True)] = shuffled_within_class
        return partner_indices

    def _draw_noise(self, row_count: int, column_count: int) -> Tensor:
        """Return standard normal noise, as a view into the pool that must not be modified."""
        offset = int(self.rng.random() * (self._noise_pool.numel() - row_count * column_count))
        return self._noise_pool.as_strided((row_count, column_count), (column_count, 1), offset)

    def _augment_batch(self, values: Tensor, row_indices: Tensor, partner_indices: Tensor) -> Tensor:
        """Return the standardised inputs of one batch, after image warping, mixup and input noise."""
        values = values if self._subspace_inputs is None else self._subspace_inputs
        inputs = values.index_select(0, row_indices).float()
        if self.hyperparameters.image_shape:
            inputs = self.hyperparameters.image_shape.warp_images(
                inputs, self._draw_noise(len(row_indices), 6)
            )
        if self.hyperparameters.mixup_std:
            mixup_weights = self._draw_noise(len(row_indices), 1) * self.hyperparameters.mixup_std
            partner_inputs = values.index_select(0, partner_indices.index_select(0, row_indices)).float()
            inputs.lerp_(partner_inputs, mixup_weights)
        if self._subspace_inputs is None:
            inputs.sub_(self.feature_means).div_(self.input_std)
        return inputs.add_(self._draw_noise(*inputs.shape), alpha=self.hyperparameters.noise_std)

    def _make_targets(self, inputs: Tensor, labels: Tensor) -> Tensor:
        """Return the smoothed one-hot labels, interpolated towards the teacher's probabilities."""
        class_count = len(self.class_bias)
        targets = inputs.new_full((len(labels), class_count), _LABEL_SMOOTHING / class_count)
        targets.scatter_(1, labels[:, None], 1 - _LABEL_SMOOTHING + _LABEL_SMOOTHING / class_count)
        if self.hyperparameters.teacher:
            teacher_logits = self.hyperparameters.teacher(inputs * self.input_std + self.feature_means)
            targets.lerp_(teacher_logits.softmax(1), self.hyperparameters.distillation_weight)
        return targets

    def _compute_updates(self, inputs: Tensor, targets: Tensor) -> tuple[Tensor, tuple[Tensor | None, ...]]:
        """Return the logits, and the negative gradient for each optimiser (None for frozen weights)."""
        # The error of 8-bit quantisation is too small to justify quantising at every step.
        fake_quantise = self.weight_bits < 8 and self.hyperparameters.subspace_basis is None
        weights = torch.mul(*self._quantise_encoder_weights()) if fake_quantise else self.encoder_weights
        preactivations = torch.addmm(self.encoder_bias, inputs, weights)
        noise = self._draw_noise(*preactivations.shape)
        hypervectors = preactivations.add(noise, alpha=_PREACTIVATION_NOISE_STD).sign_()
        logits = torch.addmm(self.class_bias, hypervectors, self.class_weights.T)
        residuals = targets - logits.softmax(1).clamp_(min=1e-12)
        # Straight-through estimator with the derivative 1 - tanh²(s). That equals 4p(1 - p) for
        # p = sigmoid(2s), which is faster to compute. The optimisers are invariant to the factor 4.
        # The clamps here and above avoid denormal floats, which are slow.
        sigmoid = preactivations.mul_(2).clamp_(-15, 15).sigmoid_()
        errors = (residuals @ self.class_weights).mul_(sigmoid.addcmul_(sigmoid, sigmoid, value=-1))
        # At 8 bits, weights initialised from the teacher already match its decision boundaries.
        freeze_encoder = self.hyperparameters.is_pure_distillation and self.weight_bits == 8
        encoder_update = None if freeze_encoder else inputs.T @ errors
        return logits, (encoder_update, errors.sum(0), residuals.T @ hypervectors, residuals.sum(0))

    def _apply_updates(
        self, updates: tuple[Tensor | None, ...], progress: float, total_step_count: int
    ) -> None:
        """Apply weight decay and `updates` under a one-cycle schedule, at `progress` from 0 to 1.

        The learning rate rises linearly for 10% of the run, then falls to 0. Shorter runs use higher rates.
        """
        schedule = min(progress / 0.1, (1 - progress) / 0.9)
        relative_length = min(max(total_step_count, 200), 4000) / 1000
        # Adam's learning rate is per weight, and ColumnRmsProp's is per column.
        uses_adam = self.hyperparameters.subspace_basis is None
        encoder_rate = 0.048 / len(self.encoder_weights) ** 0.5 if uses_adam else 0.035
        learning_rates = (encoder_rate, 0.0045, 0.05 / self.dim**0.5, 0.003)
        weight_decays = (0.001, 0, 0.003, 0)
        for optimiser, update, learning_rate, weight_decay in zip(
            self.optimisers, updates, learning_rates, weight_decays, strict=True
        ):
            if update is not None:
                if weight_decay:
                    optimiser.weights.mul_(1 - weight_decay * schedule / relative_length)
                optimiser.apply_update(update, learning_rate * schedule / relative_length**0.5)
        self.step_count += 1

    def _quantise_encoder_weights(self) -> tuple[Tensor, Tensor]:
        """Return the integer-valued encoder weights, and each column's step size, which changes no sign."""
        if self.weight_bits == 8:
            step_sizes = self.encoder_weights.abs().amax(0) / 127
        else:
            step_sizes = _compute_column_rms(self.encoder_weights) * _STEP_SIZE_BY_BITS[self.weight_bits]
        step_sizes.clamp_(min=1e-20)
        return quantise_weights(self.encoder_weights, step_sizes, self.weight_bits), step_sizes


def _compute_column_rms(matrix: Tensor) -> Tensor:
    return matrix.square().mean(0).sqrt()

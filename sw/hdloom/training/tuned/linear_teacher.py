"""Linear classifiers, which are the teacher models for knowledge distillation."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot, pad

from hdloom.training.tensor_dataset import TensorDataset
from hdloom.training.tuned.lbfgs import minimise_objective


@dataclass(frozen=True)
class LinearClassifier:
    """Affine map from quantised samples to logits. `+` and `*` add and scale the logits."""

    weights: Tensor  # shape (feature_count, class_count)
    bias: Tensor  # shape (class_count,)

    def __call__(self, values: Tensor) -> Tensor:
        return torch.addmm(self.bias, values.float(), self.weights)

    def __add__(self, other: LinearClassifier) -> LinearClassifier:
        return LinearClassifier(self.weights + other.weights, self.bias + other.bias)

    def __mul__(self, factor: float) -> LinearClassifier:
        return LinearClassifier(self.weights * factor, self.bias * factor)


class LinearFitter:
    """Fits linear classifiers to one data set, projected once onto its principal components for speed.

    Variances are those of the standardised samples, `(values - feature_means) / input_std`.
    """

    def __init__(self, dataset: TensorDataset) -> None:
        self.feature_means = dataset.compute_feature_means()
        inputs = dataset.values - self.feature_means
        self.input_std = float(inputs.std()) or 1.0
        inputs /= self.input_std
        is_tall = len(dataset) >= dataset.feature_count
        # In float32, the solver can fail to converge on data with many constant columns.
        eigenvalues, eigenvectors = torch.linalg.eigh(
            (inputs.T @ inputs if is_tall else inputs @ inputs.T).double()
        )
        is_significant = eigenvalues > 1e-6 * eigenvalues[-1]
        # Each is its component's variance times the row count.
        self.eigenvalues = eigenvalues[is_significant].float()
        eigenvectors = eigenvectors[:, is_significant].float()
        self.components = eigenvectors if is_tall else normalize(inputs.T @ eigenvectors, dim=0)
        # The last column is constant 1, so the last weight is the bias.
        self.inputs = pad(inputs @ self.components, (0, 1), value=1)
        self.targets = one_hot(dataset.labels, dataset.class_count).float()
        self._logistic_weights = inputs.new_zeros(dataset.class_count, self.inputs.shape[1])

    def compute_effective_rank(self) -> float:
        """Return the exponential of the entropy of the normalised eigenvalues."""
        return float(torch.special.entr(self.eigenvalues / self.eigenvalues.sum()).sum().exp())

    def compute_explained_variance_ratio(self, variance_threshold: float) -> float:
        """Return the fraction of the total variance in the components that exceed `variance_threshold`."""
        is_leading = self._select_leading_components(variance_threshold)
        return float(self.eigenvalues[is_leading].sum() / self.eigenvalues.sum())

    def compute_subspace_basis(self, variance_threshold: float) -> Tensor:
        """Return orthonormal columns that span the class means and the components above `variance_threshold`.

        A feature that identifies a rare class contributes little variance, but appears in that class's mean.
        The shape is `(feature_count, subspace_dim)`.
        """
        class_sums = self.components @ (self.inputs[:, :-1].T @ self.targets)
        leading_components = self.components[:, self._select_leading_components(variance_threshold)]
        return torch.linalg.qr(torch.cat([leading_components, class_sums], 1)).Q

    def fit_logistic_regression(self, penalty: float, max_iterations: int = 25) -> LinearClassifier:
        """Fit logistic regression with an L2 `penalty` (1 / C), warm-started from the previous call."""
        penalties = pad(torch.full_like(self.eigenvalues, penalty), (0, 1), value=0.01)
        probabilities = (self.inputs @ self._logistic_weights.T).softmax(1)
        mean_variance = (probabilities * (1 - probabilities)).mean()
        curvature = pad(self.eigenvalues, (0, 1), value=len(self.inputs)) * mean_variance
        preconditioner = (curvature + penalties).rsqrt()
        targets = self.targets.T.contiguous()

        def compute_loss_and_gradient(point: Tensor) -> tuple[float, Tensor]:
            weights = point * preconditioner
            log_probabilities = (weights @ self.inputs.T).log_softmax(0)
            loss = (penalties * weights.square()).sum() / 2 - (log_probabilities * targets).sum()
            # The clamp avoids denormal floats, which would slow the matrix product.
            gradient = (
                log_probabilities.clamp_(min=-30).exp_() - targets
            ) @ self.inputs + penalties * weights
            return float(loss), gradient * preconditioner

        start = self._logistic_weights / preconditioner
        solution = minimise_objective(compute_loss_and_gradient, start, max_iterations)
        self._logistic_weights = solution * preconditioner
        return self._convert_to_feature_space(self._logistic_weights[:, :-1], self._logistic_weights[:, -1])

    def fit_discriminant_analysis(self, shrinkage: float) -> LinearClassifier:
        """Fit linear discriminant analysis, with `shrinkage` added to every within-class variance."""
        row_count, class_sizes = len(self.inputs), self.targets.sum(0).double()
        class_means = self.targets.T @ self.inputs[:, :-1] / class_sizes.clamp(min=1)[:, None]
        # The within-class covariance is the total covariance (diagonal in this basis) minus the low-rank
        # between-class covariance, so the Woodbury identity inverts it.
        scaled_means = class_means / (self.eigenvalues / row_count + shrinkage)
        identity = torch.ones_like(class_sizes).diag()
        capacitance_matrix = identity - scaled_means @ class_means.T * class_sizes / row_count
        weights = torch.linalg.solve(capacitance_matrix, scaled_means) * (1 + shrinkage)
        bias = (class_sizes + 0.01).log() - (weights * class_means).sum(1) / 2
        return self._convert_to_feature_space(weights.float(), bias.float())

    def _select_leading_components(self, variance_threshold: float) -> Tensor:
        return self.eigenvalues > variance_threshold * len(self.inputs)

    def _convert_to_feature_space(self, weights: Tensor, bias: Tensor) -> LinearClassifier:
        """Convert a classifier of principal-component coordinates to one of quantised samples."""
        weights = self.components @ weights.T / self.input_std
        return LinearClassifier(weights, bias - self.feature_means @ weights)

"""Timing-driven electrostatic global placement, after ePlace (Lu et al., 2015).

The objective is wirelength, plus a timing cost, plus one density penalty for each resource type. In each
penalty, clusters that use the resource are positive charges and sites that provide it are negative charges.
The penalty weights grow until the density overflow of every resource is below its limit.
"""

from dataclasses import dataclass

import numpy as np

from hdloom_hw.flow.placer.clusters import Cluster
from hdloom_hw.flow.placer.nets import Nets, extract_nets
from hdloom_hw.flow.placer.timing import TimingGraph

_BIN_SIZE = np.array([2.0, 2.0])  # in columns and rows
_MAX_ITERATIONS = 1200
_PENALTY_GROWTH_FACTOR = 1.02
_INITIAL_PENALTY_RATIO = 1e-3  # density force divided by wirelength and timing force
_TIMING_UPDATE_INTERVAL = 8  # in iterations


@dataclass(frozen=True)
class ResourceModel:
    """The demand for one resource type, with an entry for each row of a cluster, and the sites' supply."""

    cluster_indices: np.ndarray  # (entry_count,)
    row_offsets: np.ndarray  # (entry_count,)
    demand: np.ndarray  # (entry_count,)
    site_positions: np.ndarray  # (site_count, 2)
    supply: np.ndarray  # (site_count,)
    max_overflow: float  # the fraction of the demand that may exceed the supply of its bin


class _DensityField:
    """The electrostatic field of one resource type, solved spectrally on a grid of bins."""

    def __init__(
        self,
        resource: ResourceModel,
        fabric_size: np.ndarray,
        first_filler_index: int,
        rng: np.random.Generator,
    ) -> None:
        self._shape = np.ceil(fabric_size / _BIN_SIZE).astype(int) + 1
        self._supply = self._accumulate_density(
            *self._compute_bin_weights(resource.site_positions), resource.supply
        )
        self._entry_count = len(resource.cluster_indices)
        self._total_demand = resource.demand.sum()
        self.max_overflow = resource.max_overflow

        # Filler cells occupy the unused supply, so that the design does not spread over the whole device.
        filler_count = max(int(resource.supply.sum() - self._total_demand), 0)
        filler_sites = rng.choice(
            len(resource.site_positions), filler_count, p=resource.supply / resource.supply.sum()
        )
        jitter = rng.uniform(-0.5, 0.5, (filler_count, 2))
        self.filler_positions = resource.site_positions[filler_sites] + jitter
        self.node_indices = np.concatenate(
            [resource.cluster_indices, first_filler_index + np.arange(filler_count)]
        )
        self.demand = np.concatenate([resource.demand, np.ones(filler_count)])
        self._offsets = np.zeros((len(self.node_indices), 2))
        self._offsets[: self._entry_count, 1] = resource.row_offsets

        angles = [np.pi * np.outer(np.arange(n), np.arange(n) + 0.5) / n for n in self._shape]
        self._cosine_bases = [np.cos(angle) for angle in angles]
        self._sine_bases = [np.sin(angle) for angle in angles]
        self._wavenumbers = np.meshgrid(
            *(np.pi * np.arange(n) / (n * size) for n, size in zip(self._shape, _BIN_SIZE, strict=True)),
            indexing="ij",
        )
        squared_wavenumbers = self._wavenumbers[0] ** 2 + self._wavenumbers[1] ** 2
        squared_wavenumbers[0, 0] = np.inf
        dct_normalisation = np.outer(*(np.where(np.arange(n), 2, 1) / n for n in self._shape))
        self._poisson_kernel = dct_normalisation / squared_wavenumbers

    def compute_force(self, positions: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the density force, shape `(node_count, 2)`, and the overflow as a fraction of the demand.

        Nodes are the clusters followed by the filler cells. Filler cells do not count towards the overflow.
        """
        bins, weights = self._compute_bin_weights(positions[self.node_indices] + self._offsets)
        entries = slice(self._entry_count)
        bin_demand = self._accumulate_density(bins[:, entries], weights[:, entries], self.demand[entries])
        overflow = np.maximum(bin_demand - self._supply, 0).sum() / self._total_demand

        (cos_x, cos_y), (sin_x, sin_y) = self._cosine_bases, self._sine_bases
        charge = self._accumulate_density(bins, weights, self.demand) - self._supply
        potential = cos_x @ charge @ cos_y.T * self._poisson_kernel
        fields = (
            sin_x.T @ (potential * self._wavenumbers[0]) @ cos_y,
            cos_x.T @ (potential * self._wavenumbers[1]) @ sin_y,
        )
        entry_forces = [(field.ravel()[bins] * weights).sum(axis=0) * self.demand for field in fields]
        node_forces = [np.bincount(self.node_indices, force, len(positions)) for force in entry_forces]
        return np.stack(node_forces, axis=1), overflow

    def _compute_bin_weights(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the flat indices and bilinear weights of the nearest bins, each `(4, point_count)`."""
        grid_points = np.clip(points / _BIN_SIZE, 0, self._shape - 1.001)
        lower_bins = grid_points.astype(int)
        x, y = (grid_points - lower_bins).T
        stride = self._shape[1]
        bins = lower_bins[:, 0] * stride + lower_bins[:, 1] + np.array([[0], [1], [stride], [stride + 1]])
        return bins, np.stack([(1 - x) * (1 - y), (1 - x) * y, x * (1 - y), x * y])

    def _accumulate_density(self, bins: np.ndarray, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(bins.ravel(), (weights * values).ravel(), self._shape.prod()).reshape(self._shape)


def _compute_wirelength_force(
    nets: Nets, pin_nets: np.ndarray, positions: np.ndarray, smoothing: float
) -> np.ndarray:
    """Return the negative gradient of the log-sum-exp half-perimeter wirelength, `(node_count, 2)`."""
    node_forces = []
    for coordinates in (positions[nets.pin_clusters, 0], positions[nets.pin_clusters, 1] + nets.pin_rows):
        pin_forces = np.zeros(len(coordinates))
        for direction in (1, -1):
            exponents = direction * coordinates / smoothing
            terms = np.exp(exponents - np.maximum.reduceat(exponents, nets.first_pins)[pin_nets])
            net_scales = nets.weights / np.add.reduceat(terms, nets.first_pins)
            pin_forces -= direction * terms * net_scales[pin_nets]
        node_forces.append(np.bincount(nets.pin_clusters, pin_forces, len(positions)))
    return np.stack(node_forces, axis=1)


def run_global_placement(
    clusters: list[Cluster],
    initial_positions: np.ndarray,
    is_movable: np.ndarray,
    resources: list[ResourceModel],
    fabric_size: np.ndarray,
) -> np.ndarray:
    """Optimise the cluster positions, shape `(cluster_count, 2)`, by Nesterov's method, and return them.

    `is_movable` is a boolean mask of shape `(cluster_count,)`. The random seed is fixed.
    """
    nets, timing_graph, rng = extract_nets(clusters), TimingGraph(clusters), np.random.default_rng(0)
    fields, positions = [], initial_positions
    for resource in resources:
        fields.append(_DensityField(resource, fabric_size, len(positions), rng))
        positions = np.concatenate([positions, fields[-1].filler_positions])
    cluster_count, node_count = len(initial_positions), len(positions)
    movable_mask = np.concatenate([is_movable, np.ones(node_count - cluster_count, bool)])[:, None]
    positions = positions + movable_mask * rng.normal(0, 0.5, positions.shape)

    pin_counts = np.diff(nets.first_pins, append=len(nets.pin_clusters))
    pin_nets = np.repeat(np.arange(len(nets.first_pins)), pin_counts)
    net_weight_sums = np.bincount(nets.pin_clusters, nets.weights[pin_nets], node_count)
    charges = np.stack([np.bincount(field.node_indices, field.demand, node_count) for field in fields])
    max_overflows = np.array([field.max_overflow for field in fields])

    lookahead, momentum, smoothing, step_size = positions, 1.0, 8 * _BIN_SIZE.mean(), 1.0
    penalty_weights = previous_iterate = None
    for iteration in range(_MAX_ITERATIONS):
        if iteration % _TIMING_UPDATE_INTERVAL == 0:
            timing_graph.update_arc_weights(lookahead)
        timing_force, arc_weight_sums = timing_graph.compute_force(lookahead, smoothing)
        attractive_force = _compute_wirelength_force(nets, pin_nets, lookahead, smoothing) + timing_force
        density_forces, overflows = map(
            np.array, zip(*(field.compute_force(lookahead) for field in fields), strict=True)
        )
        if penalty_weights is None:
            penalty_weights = (
                _INITIAL_PENALTY_RATIO
                * (np.abs(attractive_force).sum(axis=1) @ (charges > 0).T)
                / np.abs(density_forces).sum(axis=(1, 2))
            )
        elif (overflows < max_overflows).all():
            break
        force = (attractive_force + np.tensordot(penalty_weights, density_forces, 1)) * movable_mask
        preconditioner = (net_weight_sums + arc_weight_sums) / smoothing + penalty_weights @ charges
        force /= np.maximum(preconditioner, 1e-3)[:, None]

        if previous_iterate is not None:
            # The step size is the inverse of the estimated Lipschitz constant.
            displacement = np.linalg.norm(lookahead - previous_iterate[0])
            step_size = float(displacement / np.linalg.norm(force - previous_iterate[1]))
        previous_iterate = lookahead, force
        next_positions = np.clip(lookahead + step_size * force, 0, fabric_size)
        next_momentum = (1 + np.sqrt(4 * momentum**2 + 1)) / 2
        extrapolation = (momentum - 1) / next_momentum * (next_positions - positions)
        lookahead = np.clip(next_positions + extrapolation, 0, fabric_size)
        positions, momentum = next_positions, next_momentum

        penalty_weights = penalty_weights * np.where(overflows < max_overflows, 1, _PENALTY_GROWTH_FACTOR)
        smoothing = _BIN_SIZE.mean() * 0.4 * 20 ** float(overflows[0])
    return positions[:cluster_count]

"""Project a catalogue and a profile's prototype trajectories onto three principal components."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hdloom.taste.catalogue.catalogue import Catalogue
from hdloom.taste.history.tasting import DISLIKED, LIKED
from hdloom.taste.ranking.profile import Profile

MAX_POINT_COUNT = 1500
_COMPONENT_COUNT = 3


@dataclass(frozen=True, eq=False)
class PcaProjection:
    """The first three principal components of a catalogue's unit vectors."""

    row_indices: np.ndarray  # the records used for the fit
    mean: np.ndarray  # (dim,)
    components: np.ndarray  # (3, dim)
    explained_variance_ratios: np.ndarray  # (3,)

    @classmethod
    def from_catalogue(cls, catalogue: Catalogue) -> PcaProjection:
        """Fit the components to at most `MAX_POINT_COUNT` evenly spaced, non-empty records."""
        non_empty_indices = np.flatnonzero(catalogue.norms)
        point_count = min(len(non_empty_indices), MAX_POINT_COUNT)
        row_indices = non_empty_indices[
            np.linspace(0, len(non_empty_indices) - 1, point_count).round().astype(int)
        ]
        centred = catalogue.compute_unit_vectors(row_indices)
        mean = centred.sum(axis=0) / max(point_count, 1)
        centred -= mean
        # `point_count` is much less than `dim`, so the Gram matrix is smaller than the covariance matrix.
        eigenvalues, eigenvectors = np.linalg.eigh(centred @ centred.T)
        components, variance_ratios = np.zeros((_COMPONENT_COUNT, len(mean))), np.zeros(_COMPONENT_COUNT)
        leading_eigenpairs = zip(eigenvalues[::-1][:_COMPONENT_COUNT], eigenvectors.T[::-1], strict=False)
        for index, (eigenvalue, eigenvector) in enumerate(leading_eigenpairs):
            if eigenvalue > 1e-9:
                sign = np.sign(eigenvector[np.abs(eigenvector).argmax()])
                components[index] = eigenvector @ centred / np.sqrt(eigenvalue) * sign
                variance_ratios[index] = eigenvalue / eigenvalues.sum()
        return cls(row_indices, mean, components, variance_ratios)

    def project_vectors(self, unit_vectors: np.ndarray) -> np.ndarray:
        """Map `unit_vectors`, shape `(..., dim)`, to coordinates, shape `(..., 3)`."""
        return (unit_vectors - self.mean) @ self.components.T

    def project_records(self, catalogue: Catalogue, row_indices: Sequence[int]) -> np.ndarray:
        """Return the records' coordinates, shape `(len(row_indices), 3)`."""
        chunks = catalogue.iterate_unit_vectors(row_indices)
        return np.concatenate([np.empty((0, _COMPONENT_COUNT)), *map(self.project_vectors, chunks)])

    def compute_trajectories(self, profile: Profile) -> dict[str, dict[int, np.ndarray]]:
        """Return the coordinates of each verdict's normalised prototype sum, by 1-based tasting number."""
        partial_profile = Profile(profile.catalogue, rule=profile.rule)
        trajectories: dict[str, dict[int, np.ndarray]] = {LIKED: {}, DISLIKED: {}}
        for number, tasting in enumerate(profile.tastings, 1):
            partial_profile.add(tasting.record, tasting.verdict, tasting.strength)
            if prototypes := partial_profile.prototypes.get(tasting.verdict):
                total = np.sum([prototype.vector for prototype in prototypes], axis=0)
                trajectories[tasting.verdict][number] = self.project_vectors(total / np.linalg.norm(total))
        return trajectories

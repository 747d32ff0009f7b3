"""A user's preference profile: weighted sums of the liked and of the disliked records."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, combinations

import numpy as np

from hdloom.taste.catalogue.catalogue import Catalogue
from hdloom.taste.history.reader import read_history
from hdloom.taste.history.tasting import DISLIKED, LIKED, NEUTRAL, Tasting, find_tasting_index
from hdloom.taste.scoring_rule import ScoringRule
from hdloom.taste.table_source import TableSource

# A prototype whose norm decays to this value is discarded, before its squared norm underflows.
_MIN_NORM = 1e-100


@dataclass(eq=False)
class Prototype:
    """A weighted sum of the unit vectors of tasted records."""

    vector: np.ndarray  # float64, (dim,)
    tasting_indices: list[int]  # indices into `Profile.tastings`

    @property
    def norm(self) -> float:
        """Euclidean norm of `vector`."""
        return float(np.linalg.norm(self.vector))


class Profile:
    """One user's tastings, and the preference prototypes learned from them.

    In each method, `record` is an id or a title, and `number` is the 1-based index of a tasting.
    Changes are in memory only; `HistoryEditor` edits a file.

    Args:
        catalogue: The catalogue that contains the tasted records.
        tastings: Initial tastings, oldest first.
        rule: Scoring parameters. Defaults to `catalogue.schema.rule`.
    """

    def __init__(
        self, catalogue: Catalogue, tastings: Iterable[Tasting] = (), rule: ScoringRule | None = None
    ) -> None:
        self.catalogue = catalogue
        self.rule = rule or catalogue.schema.rule
        self._rebuild_prototypes(list(tastings))

    def add(self, record: str, verdict: str, strength: float = 1) -> None:
        """Append a tasting and update the prototypes. `verdict` is `liked`, `disliked` or `neutral`."""
        self._append_tastings([Tasting(record, verdict, strength)])

    def correct_tasting(
        self, record: str, verdict: str, strength: float | None = None, number: int | None = None
    ) -> None:
        """Change the record's latest tasting, or tasting `number`."""
        tastings, index = [*self.tastings], self._find_tasting(record, number)
        tastings[index] = tastings[index].replace_verdict(verdict, strength)
        self._rebuild_prototypes(tastings)

    def remove_tasting(self, record: str, number: int | None = None) -> None:
        """Delete the record's latest tasting, or tasting `number`."""
        index = self._find_tasting(record, number)
        self._rebuild_prototypes([*self.tastings[:index], *self.tastings[index + 1 :]])

    @property
    def tasting_weights(self) -> np.ndarray:
        """Each tasting's strength after decay, or 0 if it is neutral, float64 `(tasting_count,)`."""
        strengths = np.array(
            [tasting.strength * (tasting.verdict != NEUTRAL) for tasting in self.tastings], np.float64
        )
        return strengths * self._decay_factor ** (np.count_nonzero(strengths) - np.cumsum(strengths > 0))

    def compute_total_weight(self, verdict: str) -> float:
        """Return the sum of `tasting_weights` over the tastings with `verdict`."""
        weighted_tastings = zip(self.tasting_weights, self.tastings, strict=True)
        return float(sum(weight for weight, tasting in weighted_tastings if tasting.verdict == verdict))

    def compute_confidence(self, prototype: Prototype) -> float:
        """Return `norm / (norm + rule.confidence)`. The norm grows with tasting count and similarity."""
        return prototype.norm / (prototype.norm + self.rule.confidence)

    def compute_coefficient(self, verdict: str, prototype: Prototype) -> float:
        """Return the coefficient of `prototype.vector` in the score."""
        verdict_weight = 1 if verdict == LIKED else -self.rule.penalty
        return verdict_weight * self.compute_confidence(prototype) / prototype.norm

    def _find_tasting(self, record: str, number: int | None) -> int:
        records = self.catalogue.records
        tasted_ids = [tasting.record for tasting in self.tastings]
        return find_tasting_index(tasted_ids, records.ids[records.find_row(record)], number)

    def _rebuild_prototypes(self, tastings: list[Tasting]) -> None:
        """Recompute all state from `tastings`. Subtracting a tasting instead would leave rounding error."""
        self.tastings: list[Tasting] = []
        self.row_indices: list[int] = []  # the catalogue row of each tasting
        self.prototypes: dict[str, list[Prototype]] = {LIKED: [], DISLIKED: []}
        self._append_tastings(tastings)

    def _append_tastings(self, tastings: list[Tasting]) -> None:
        records = self.catalogue.records
        row_indices = [records.find_row(tasting.record) for tasting in tastings]
        unit_vectors = chain.from_iterable(self.catalogue.iterate_unit_vectors(row_indices))
        for tasting, row_index, unit_vector in zip(tastings, row_indices, unit_vectors, strict=True):
            if tasting.verdict != NEUTRAL and tasting.strength:
                self._apply_decay()
                if self.catalogue.norms[row_index] and tasting.strength > _MIN_NORM:
                    prototype = Prototype(tasting.strength * unit_vector, [len(self.tastings)])
                    self._insert_prototype(tasting.verdict, prototype)
            self.tastings.append(replace(tasting, record=records.ids[row_index]))
            self.row_indices.append(row_index)

    @property
    def _decay_factor(self) -> float:
        return 0.5 ** (1 / self.rule.half_life) if self.rule.half_life else 1.0

    def _apply_decay(self) -> None:
        if not self.rule.half_life:
            return
        for prototypes in self.prototypes.values():
            for prototype in prototypes:
                prototype.vector *= self._decay_factor
            prototypes[:] = [prototype for prototype in prototypes if prototype.norm > _MIN_NORM]

    def _insert_prototype(self, verdict: str, prototype: Prototype) -> None:
        """Append `prototype`. If the count then exceeds `rule.prototypes`, merge the lowest-cost pair."""
        prototypes = self.prototypes[verdict]
        prototypes.append(prototype)
        if len(prototypes) > self.rule.prototypes:
            target, source = prototypes if len(prototypes) == 2 else _select_merge_pair(prototypes)
            target.vector += source.vector
            target.tasting_indices += source.tasting_indices
            prototypes.remove(source)


def _select_merge_pair(prototypes: list[Prototype]) -> tuple[Prototype, Prototype]:
    """Return the pair that minimises ‖a‖ + ‖b‖ − ‖a + b‖, the loss in the spherical k-means objective."""
    norms = {prototype: prototype.norm for prototype in prototypes}

    def compute_merge_cost(pair: tuple[Prototype, Prototype]) -> float:
        norm_a, norm_b = norms[pair[0]], norms[pair[1]]
        squared_merged_norm = norm_a * norm_a + norm_b * norm_b + 2 * float(pair[0].vector @ pair[1].vector)
        return norm_a + norm_b - max(squared_merged_norm, 0) ** 0.5

    return min(combinations(prototypes, 2), key=compute_merge_cost)


def read_profile(
    source: TableSource, catalogue: Catalogue, name: str | None = None, rule: ScoringRule | None = None
) -> Profile:
    """Read one profile from a history.

    Args:
        source: A table file, a list of dictionaries or a data frame.
        catalogue: The catalogue that contains the tasted records.
        name: The profile's name. Required if the history contains multiple profiles.
        rule: Scoring parameters. Defaults to `catalogue.schema.rule`.
    """
    history = read_history(source, catalogue.records, catalogue.schema)
    return Profile(catalogue, history.group_tastings()[history.resolve_profile_name(name)], rule)

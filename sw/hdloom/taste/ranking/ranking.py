"""Score a catalogue for profiles, and rank its records."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hdloom.support.errors import InputError
from hdloom.taste.catalogue.catalogue import Catalogue
from hdloom.taste.history.tasting import DISLIKED, LIKED
from hdloom.taste.ranking.profile import Profile

MAX_DIVERSIFIED_COUNT = 500
# Diversification considers this many candidates in addition to `top`.
_EXTRA_CANDIDATE_COUNT = 100
# Profiles are batched into one pass over the catalogue, up to these limits.
_MAX_QUERIES_PER_BATCH = 240
_MAX_SCORES_PER_BATCH = 1 << 23


class Scorer(Protocol):
    """Interface implemented by `Catalogue` in floating point, and by `Int8Scorer` in integers."""

    def compute_dot_products(self, queries: np.ndarray) -> np.ndarray:
        """Return the products, `(record_count, query_count)`, of all records with `queries`."""


@dataclass(frozen=True)
class Recommendation:
    """A ranked record's `id`, `title` and `score`."""

    id: str
    title: str
    score: float


def recommend(profile: Profile, top: int = 10, scorer: Scorer | None = None) -> list[Recommendation]:
    """Return the highest-ranked records that `profile` has not rated, best first.

    The list is empty if the profile has no likes or dislikes.

    Args:
        profile: The profile to score against.
        top: Maximum number of records. At most 500 if `profile.rule.diversity` is not 0.
        scorer: An `Int8Scorer`, or None to score in floating point.
    """
    return next(recommend_for_profiles([profile], top, scorer))


def recommend_for_profiles(
    profiles: Iterable[Profile], top: int = 10, scorer: Scorer | None = None
) -> Iterator[list[Recommendation]]:
    """Yield the result of `recommend` for each profile. Batching makes this faster than separate calls."""
    return (
        rank_unrated_records(profile, scores, top) for profile, scores in score_profiles(profiles, scorer)
    )


def rank_unrated_records(profile: Profile, scores: np.ndarray, top: int) -> list[Recommendation]:
    """Return up to `top` unrated records, ranked by `scores`, shape `(record_count,)`."""
    if not any(profile.prototypes.values()):
        return []
    return _rank_records(profile.catalogue, scores, profile.row_indices, top, profile.rule.diversity)


def find_similar_records(
    catalogue: Catalogue, record: str, top: int = 10, scorer: Scorer | None = None
) -> list[Recommendation]:
    """Return up to `top` other records by descending cosine similarity to `record`, an id or a title."""
    row_index = catalogue.records.find_row(record)
    if not catalogue.norms[row_index]:
        raise InputError(f"record {record!r} has no values to compare")
    cosines = (scorer or catalogue).compute_dot_products(catalogue.compute_unit_vectors([row_index]))[:, 0]
    return _rank_records(catalogue, cosines, [row_index], top)


def score_profiles(
    profiles: Iterable[Profile], scorer: Scorer | None = None
) -> Iterator[tuple[Profile, np.ndarray]]:
    """Yield each profile with its scores for all records, rated or not, float64 `(record_count,)`."""
    for batch in _batch_profiles(profiles):
        catalogue = batch[0][0].catalogue
        all_queries = np.vstack([queries for _, *query_sets in batch for queries in query_sets])
        dot_products = (scorer or catalogue).compute_dot_products(all_queries)
        start = 0
        for profile, positive_queries, negative_queries in batch:
            negative_start = start + len(positive_queries)
            stop = negative_start + len(negative_queries)
            scores = dot_products[:, start:negative_start].max(axis=1)
            if len(negative_queries):
                scores = scores + dot_products[:, negative_start:stop].min(axis=1)
            yield profile, scores
            start = stop


def get_ranking_warning(profile: Profile) -> str:
    """Return why the profile's ranking is empty or uninformative, or an empty string if it is neither."""
    catalogue = profile.catalogue
    if len(set(profile.row_indices) | set(np.flatnonzero(catalogue.norms == 0).tolist())) == len(catalogue):
        return "Every record in the catalogue has been rated."
    if not any(profile.prototypes.values()):
        return "The profile has no likes or dislikes. Add one with `hdloom taste add`."
    if not profile.prototypes[LIKED]:
        if not profile.rule.penalty:
            return "The profile has no likes and λ is 0, so the records are in catalogue order."
        return "The profile has no likes, so these records are the least similar to the dislikes."
    return ""


def _build_queries(profile: Profile) -> tuple[np.ndarray, np.ndarray]:
    """Return the positive and the negative queries, each `(query_count, dim)`.

    A record's score is its maximum product with a positive query plus its minimum with a negative query.
    """
    dim = profile.catalogue.schema.dim
    positive_queries, negative_queries = (
        np.array(
            [
                profile.compute_coefficient(verdict, prototype) * prototype.vector
                for prototype in profile.prototypes[verdict]
            ]
            or [np.zeros(dim)]
        )
        for verdict in (LIKED, DISLIKED)
    )
    # A single negative query is a linear term, so it can be added to every positive query.
    if len(negative_queries) == 1:
        return positive_queries + negative_queries, negative_queries[:0]
    return positive_queries, negative_queries


def _batch_profiles(profiles: Iterable[Profile]) -> Iterator[list[tuple[Profile, np.ndarray, np.ndarray]]]:
    """Yield batches of consecutive profiles that share a catalogue, each profile with its queries."""
    batch: list[tuple[Profile, np.ndarray, np.ndarray]] = []
    remaining_capacity = 0
    for profile in profiles:
        positive_queries, negative_queries = _build_queries(profile)
        query_count = len(positive_queries) + len(negative_queries)
        if batch and (query_count > remaining_capacity or profile.catalogue is not batch[0][0].catalogue):
            yield batch
            batch = []
        if not batch:
            remaining_capacity = min(_MAX_QUERIES_PER_BATCH, _MAX_SCORES_PER_BATCH // len(profile.catalogue))
        batch.append((profile, positive_queries, negative_queries))
        remaining_capacity -= query_count
    if batch:
        yield batch


def _rank_records(
    catalogue: Catalogue, scores: np.ndarray, excluded_indices: Sequence[int], top: int, diversity: float = 0
) -> list[Recommendation]:
    if top < 1:
        raise InputError(f"top must be at least 1, not {top}")
    is_eligible = catalogue.norms > 0
    is_eligible[list(excluded_indices)] = False
    order = np.argsort(-scores, kind="stable")
    row_indices = order[is_eligible[order]]
    if diversity:
        candidates = row_indices[: top + _EXTRA_CANDIDATE_COUNT]
        row_indices = _diversify_ranking(catalogue, scores, candidates, min(top, len(row_indices)), diversity)
    records = catalogue.records
    return [
        Recommendation(records.ids[row_index], records.titles[row_index], float(scores[row_index]))
        for row_index in row_indices[:top]
    ]


def _diversify_ranking(
    catalogue: Catalogue, scores: np.ndarray, candidates: np.ndarray, top: int, diversity: float
) -> np.ndarray:
    """Select `top` of the row indices in `candidates` by maximal marginal relevance."""
    if top > MAX_DIVERSIFIED_COUNT:
        raise InputError(f"top must be at most {MAX_DIVERSIFIED_COUNT} when diversity is set, not {top:,}")
    unit_vectors = catalogue.compute_unit_vectors(candidates)
    selected_indices = [0][:top]
    max_similarity = np.full(len(candidates), -1.0)
    while len(selected_indices) < top:
        max_similarity = np.maximum(max_similarity, unit_vectors @ unit_vectors[selected_indices[-1]])
        marginal_relevance = (1 - diversity) * scores[candidates] - diversity * max_similarity
        marginal_relevance[selected_indices] = -np.inf
        selected_indices.append(int(marginal_relevance.argmax()))
    return candidates[selected_indices]

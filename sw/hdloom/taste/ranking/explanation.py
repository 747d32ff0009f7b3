"""Decompose a score into contributions by tasting and by field."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hdloom.taste.ranking.profile import Profile


@dataclass(frozen=True)
class TastingTerm:
    """One tasting's contribution to a score. The attribute names are JSON keys."""

    number: int  # 1-based index in the profile's tastings
    id: str
    title: str
    verdict: str
    strength: float
    contribution: float
    by_field: dict[str, float]


@dataclass(frozen=True)
class Explanation:
    """A record's score and two decompositions, each of which sums to the score.

    Attributes:
        id: The record's id.
        title: The record's title.
        score: The record's score for the profile.
        by_tasting: One term per tasting, in descending order of `contribution`. A term also has the tasting's
            1-based `number`, `id`, `title`, `verdict` and `strength`, and its own `by_field`.
        by_field: The contribution of each of the record's fields, by field name.
    """

    id: str
    title: str
    score: float
    by_tasting: list[TastingTerm]
    by_field: dict[str, float]


def explain(profile: Profile, record: str) -> Explanation:
    """Decompose the score of `record`, an id or a title, by tasting and by field.

    Only the nearest prototype of each verdict contributes to a score, so only its tastings are listed.
    """
    catalogue, records = profile.catalogue, profile.catalogue.records
    row_index = records.find_row(record)
    field_signs = catalogue.generator.unpack_signs(catalogue.get_packed_vectors([row_index])[0])
    field_components = catalogue.coefficients[row_index][:, None] * field_signs
    unit_vector, weights = field_components.sum(axis=0), profile.tasting_weights
    field_names = [field.name for field in catalogue.schema.fields]
    terms = []
    for verdict, prototypes in profile.prototypes.items():
        if not prototypes:
            continue
        nearest = max(
            prototypes,
            key=lambda prototype: (
                profile.compute_confidence(prototype) * (unit_vector @ prototype.vector) / prototype.norm
            ),
        )
        chunks = catalogue.iterate_unit_vectors(
            [profile.row_indices[index] for index in nearest.tasting_indices]
        )
        dot_products = np.concatenate([chunk @ field_components.T for chunk in chunks])
        coefficient = profile.compute_coefficient(verdict, nearest)
        contributions = coefficient * weights[nearest.tasting_indices][:, None] * dot_products
        for index, field_contributions in zip(nearest.tasting_indices, contributions.tolist(), strict=True):
            terms.append(
                TastingTerm(
                    number=index + 1,
                    id=profile.tastings[index].record,
                    title=records.titles[profile.row_indices[index]],
                    verdict=verdict,
                    strength=profile.tastings[index].strength,
                    contribution=sum(field_contributions),
                    by_field=dict(zip(field_names, field_contributions, strict=True)),
                )
            )
    return Explanation(
        id=records.ids[row_index],
        title=records.titles[row_index],
        score=sum((term.contribution for term in terms), 0.0),
        by_tasting=sorted(terms, key=lambda term: -term.contribution),
        by_field={name: sum((term.by_field[name] for term in terms), 0.0) for name in field_names},
    )

"""Parameters of the function that scores records against a profile's tastings."""

from __future__ import annotations

from dataclasses import dataclass

from hdloom.support.validation import BUILTIN_NUMBER_TYPES, check_number

MAX_PROTOTYPE_COUNT = 12
_PARAMETER_RANGES = {
    "penalty": (0, 100),
    "half_life": (0, 1_000_000),
    "prototypes": (1, MAX_PROTOTYPE_COUNT),
    "confidence": (0, 1_000_000),
    "diversity": (0, 1),
}


@dataclass(frozen=True)
class ScoringRule:
    """Scoring parameters, named as in a schema's `[rule]` table.

    The defaults give the baseline rule, `cos(record, liked) − 0.25 · cos(record, disliked)`.

    Attributes:
        penalty: λ, the weight of the similarity to the disliked prototype. 0 to 100.
        half_life: Number of later likes and dislikes that halves a tasting's weight. 0 disables decay.
        prototypes: Maximum number of prototypes per verdict. 1 to 12.
        confidence: Prototype norm at which the prototype's score term is halved. 0 disables this shrinkage.
        diversity: Weight of dissimilarity to higher-ranked records, relative to the score. 0 to 1.
    """

    penalty: float = 0.25
    half_life: float = 0
    prototypes: int = 1
    confidence: float = 0
    diversity: float = 0

    def __post_init__(self) -> None:
        for name, bounds in _PARAMETER_RANGES.items():
            check_number(
                name, getattr(self, name), *bounds, int if name == "prototypes" else BUILTIN_NUMBER_TYPES
            )

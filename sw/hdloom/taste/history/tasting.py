"""A tasting: one rating of one record."""

from __future__ import annotations

from dataclasses import dataclass

from hdloom.support.errors import InputError
from hdloom.tables.cell_parsing import format_cell, make_comparison_key
from hdloom.taste.table_source import quote_cell

LIKED, DISLIKED, NEUTRAL = VERDICTS = ("liked", "disliked", "neutral")
MAX_STRENGTH = 1_000_000
_VERDICT_BY_ALIAS = {"like": LIKED, "dislike": DISLIKED, **{verdict: verdict for verdict in VERDICTS}}


@dataclass(frozen=True)
class Tasting:
    """One rating of one record.

    Attributes:
        record: The record's id. `Profile` also accepts a title.
        verdict: `liked`, `disliked` or `neutral`. Case is ignored, and `like` and `dislike` are aliases.
        strength: The rating's weight. 0 to 1,000,000.
    """

    record: str
    verdict: str
    strength: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "verdict", parse_verdict(self.verdict))
        object.__setattr__(self, "strength", validate_strength(self.strength))

    def replace_verdict(self, verdict: str, strength: float | None = None) -> Tasting:
        """Return a copy with a new `verdict`.

        `strength` defaults to the current one, or to 1 if that is 0, as it often is for a neutral verdict.
        """
        return Tasting(self.record, verdict, (self.strength or 1) if strength is None else strength)


def parse_verdict(text: str) -> str:
    """Return the member of `VERDICTS` that `text` denotes, or raise `InputError`."""
    verdict = _VERDICT_BY_ALIAS.get(text) or _VERDICT_BY_ALIAS.get(make_comparison_key(str(text)))
    if verdict is None:
        raise InputError(f"{quote_cell(str(text))} is not a verdict. Expected liked, disliked or neutral")
    return verdict


def validate_strength(strength: float) -> float:
    """Return `strength` as a float, or raise `InputError` if it is out of range."""
    if not 0 <= strength <= MAX_STRENGTH:
        hint = ". For a dislike, set the verdict to disliked" * bool(strength < 0)
        raise InputError(
            f"strength must be from 0 to {MAX_STRENGTH:,}, not {format_cell(strength) or 'NaN'}{hint}"
        )
    return float(strength)


def find_tasting_index(tasted_ids: list[str], record_id: str, number: int | None) -> int:
    """Return the index of the latest tasting of `record_id`, or of its tasting `number` (1-based)."""
    indices = [index for index, tasted_id in enumerate(tasted_ids) if tasted_id == record_id]
    if not indices:
        raise InputError(f"there is no tasting of {quote_cell(record_id)}")
    if number is not None and number - 1 not in indices:
        valid_numbers = ", ".join(str(index + 1) for index in indices)
        raise InputError(
            f"tasting {number} does not refer to {quote_cell(record_id)}, "
            f"whose tasting numbers are: {valid_numbers}"
        )
    return indices[-1] if number is None else number - 1

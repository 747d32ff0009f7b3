"""The catalogue schema: which columns are encoded, how, and with what weights."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from hdloom.core.limits import MAX_FEATURES
from hdloom.support.errors import InputError
from hdloom.support.formatting import format_truncated_list
from hdloom.support.validation import BUILTIN_NUMBER_TYPES, check_number
from hdloom.tables.cell_parsing import make_comparison_key, make_name_key
from hdloom.taste.scoring_rule import ScoringRule

MAX_FIELD_COUNT = 32
MAX_LEVEL_COUNT = 1001
DEFAULT_TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_PAIR_WEIGHT_FRACTION = 0.15

_KEYS_BY_KIND = {
    "category": ("column",),
    "tags": ("column", "separators"),
    "levels": ("column", "levels"),
    "number": ("column", "range", "steps", "log", "confidence"),
    "text": ("column", "separators"),
    "pair": ("of",),
}
_STRING_KEYS = ("name", "id", "title", "colour", "text_model", "text_revision", "text_prefix")
_SCHEMA_KEYS = (*_STRING_KEYS, "dim", "seed", "missing")
_RULE_KEYS = tuple(asdict(ScoringRule()))


@dataclass(frozen=True)
class Field:
    """One encoded field. Attributes are named as in a schema's `[fields.NAME]` table.

    Attributes:
        name: Unique name, which also seeds the field's hypervectors.
        kind: `category`, `tags`, `levels`, `number`, `text` or `pair`.
        weight: Coefficient of the field in a record's hypervector. 0 to 1,000,000.
        column: Source column. Defaults to `name`.
        separators: For `tags` and `text`, the delimiter characters. None selects the kind's default.
        levels: For `levels`, the level names in ascending order.
        range: For `number`, the minimum and maximum. Values are clamped to this range.
        steps: For `number`, the number of quantisation levels. 2 to 1,001.
        log: For `number`, quantise on a logarithmic scale.
        confidence: For `number`, a column of values from 0 to 1 that multiply `weight`.
        of: For `pair`, the names of the two fields to bind.
    """

    name: str
    kind: str
    weight: float = 1.0
    column: str = ""
    separators: str | None = None
    levels: tuple[str, ...] = ()
    range: tuple[float, ...] = ()
    steps: int = 61
    log: bool = False
    confidence: str = ""
    of: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _check_kind(self.kind)
        check_number("weight", self.weight, 0, 1_000_000, BUILTIN_NUMBER_TYPES)
        check_number("steps", self.steps, 2, MAX_LEVEL_COUNT, int)
        _check_strings(column=self.column, confidence=self.confidence, separators=self.separators or "")
        if not isinstance(self.log, bool):
            raise InputError(f"log must be true or false, not {self.log!r}")
        if self.kind == "levels":
            _check_string_list("levels", self.levels)
            if (
                not 2
                <= len(set(map(make_comparison_key, self.levels)) - {""})
                == len(self.levels)
                <= MAX_LEVEL_COUNT
            ):
                raise InputError(
                    f"levels must list 2 to {MAX_LEVEL_COUNT:,} distinct names, in ascending order"
                )
        if self.kind == "number" and not _is_valid_range(
            self.range, lower_limit=0 if self.log else -math.inf
        ):
            raise InputError(f"range must be [minimum, maximum]{', both greater than 0' * self.log}")
        if self.kind == "pair":
            _check_string_list("of", self.of)
            if not len(set(self.of)) == len(self.of) == 2:
                raise InputError("a pair's `of` must name two distinct fields")


@dataclass(frozen=True)
class Schema:
    """How a catalogue table is encoded and scored. Attributes are named as in a schema file.

    Attributes:
        fields: 1 to 32 fields, at least one with a positive weight.
        name: Noun for one record, such as `tea` or `film`.
        id: Column of unique record ids.
        title: Column of record titles.
        colour: Column that colours the plot. Defaults to that of the first `category` field.
        dim: Hypervector dimension. 64 to 16,384.
        seed: Seed of all hypervectors.
        missing: Cell values that are treated as empty.
        text_model: Hugging Face model name, or model directory, for `text` fields.
        text_revision: Revision of `text_model`.
        text_prefix: String prepended to each phrase before embedding.
        rule: Default scoring parameters.
        base_directory: Directory against which a relative `text_model` path is resolved. Not stored.
    """

    fields: tuple[Field, ...]
    name: str = "record"
    id: str = "id"
    title: str = "title"
    colour: str = ""
    dim: int = 10_000
    seed: int = 0
    missing: tuple[str, ...] = ("NA", "N/A", "#N/A", "NaN", "null", "-", "?")
    text_model: str = DEFAULT_TEXT_MODEL
    text_revision: str = ""
    text_prefix: str = ""
    rule: ScoringRule = dataclasses.field(default_factory=ScoringRule)
    base_directory: Path = dataclasses.field(default=Path(), compare=False)

    def __post_init__(self) -> None:
        _check_strings(**{key: getattr(self, key) for key in _STRING_KEYS})
        _check_string_list("missing", self.missing)
        check_number("dim", self.dim, 64, MAX_FEATURES, int)
        check_number("seed", self.seed, 0, (1 << 63) - 1, int)
        if not 1 <= len(self.fields) <= MAX_FIELD_COUNT:
            raise InputError(
                f"a schema must have 1 to {MAX_FIELD_COUNT} [fields.NAME] tables, not {len(self.fields):,}"
            )
        if not any(field.weight for field in self.fields):
            raise InputError("at least one field must have a weight greater than 0")
        if len({field.name for field in self.fields}) < len(self.fields):
            raise InputError("two fields have the same name")
        bindable_names = [field.name for field in self.fields if field.kind != "pair"]
        for name in (name for field in self.fields for name in field.of):
            if name not in bindable_names:
                raise InputError(
                    f"a pair cannot bind {name!r}. "
                    f"Expected one of {format_truncated_list(bindable_names, MAX_FIELD_COUNT)}"
                )

    @classmethod
    def from_dict(cls, table: Mapping[str, Any], base_directory: Path = Path()) -> Schema:
        """Create a schema from a parsed TOML document. Raise `InputError` for an invalid key or value."""
        settings = _parse_settings("the schema", table, (*_SCHEMA_KEYS, "rule", "fields"))
        rule = ScoringRule(**_parse_settings("[rule]", settings.pop("rule", {}), _RULE_KEYS))
        field_tables = _parse_settings("[fields]", settings.pop("fields", {}))
        fields = tuple(_parse_field(name, field_table) for name, field_table in field_tables.items())
        return cls(fields, rule=rule, base_directory=base_directory, **settings)

    def to_dict(self) -> dict[str, Any]:
        """Return the settings in the form that `from_dict` accepts."""
        return {
            **_collect_settings(self, _SCHEMA_KEYS),
            "rule": asdict(self.rule),
            "fields": {
                field.name: _collect_settings(field, _get_field_keys(field.kind)) for field in self.fields
            },
        }

    @property
    def colour_column(self) -> str:
        """The column that colours the plot, or an empty string if there is none."""
        category_columns = (field.column or field.name for field in self.fields if field.kind == "category")
        return self.colour or next(category_columns, "")

    def replace_weights(self, weights: Mapping[str, float]) -> Schema:
        """Return a copy with new `weights`, keyed by field name. Other fields keep their weights."""
        field_names = [field.name for field in self.fields]
        for name in weights:
            if name not in field_names:
                raise InputError(
                    f"the schema has no field {name!r}. "
                    f"Expected one of {format_truncated_list(field_names, MAX_FIELD_COUNT)}"
                )
        fields = tuple(replace(field, weight=weights.get(field.name, field.weight)) for field in self.fields)
        return replace(self, fields=fields)

    def add_pair_field(self, first_name: str, second_name: str, weight: float | None = None) -> Schema:
        """Return a copy with a field that binds two fields, replacing any existing pair of the same two.

        The pair's similarity is the product of the two fields' similarities.
        `weight` defaults to 0.15 times the total weight of the fields that are not pairs.
        """
        if weight is None:
            total_weight = sum(field.weight for field in self.fields if field.kind != "pair")
            weight = round(DEFAULT_PAIR_WEIGHT_FRACTION * total_weight, 6)
        name_by_key = {make_name_key(field.name): field.name for field in self.fields}
        names = tuple(
            sorted(name_by_key.get(make_name_key(name), name) for name in (first_name, second_name))
        )
        other_fields = (field for field in self.fields if sorted(field.of) != [*names])
        return replace(self, fields=(*other_fields, Field("+".join(names), "pair", weight, of=names)))


def _get_field_keys(kind: str) -> tuple[str, ...]:
    return ("kind", "weight", *_KEYS_BY_KIND[kind])


def _parse_field(name: str, table: Any) -> Field:
    try:
        kind = _parse_settings("the definition", table).get("kind", "")
        _check_kind(kind)
        return Field(name, **_parse_settings(f"a {kind} field", table, _get_field_keys(kind)))
    except InputError as error:
        raise InputError(f"field {name!r}: {error}") from error


def _parse_settings(table_name: str, table: Any, allowed_keys: Collection[str] = ()) -> dict[str, Any]:
    """Return `table` with its lists converted to tuples. An empty `allowed_keys` allows any key."""
    if not isinstance(table, Mapping):
        raise InputError(f"{table_name} must be a table of settings, not {repr(table)[:60]}")
    for key in table:
        if allowed_keys and key not in allowed_keys:
            raise InputError(
                f"{table_name} has no setting {key!r}. "
                f"Expected one of {format_truncated_list([*allowed_keys], len(allowed_keys))}"
            )
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}


def _collect_settings(instance: object, keys: Collection[str]) -> dict[str, Any]:
    return {key: getattr(instance, key) for key in keys if getattr(instance, key) is not None}


def _check_kind(kind: object) -> None:
    if not isinstance(kind, str) or kind not in _KEYS_BY_KIND:
        raise InputError(f"kind must be one of {format_truncated_list([*_KEYS_BY_KIND])}, not {kind!r}")


def _check_strings(**values: object) -> None:
    for key, value in values.items():
        if not isinstance(value, str):
            raise InputError(f"{key} must be a quoted string, not {value!r}")


def _check_string_list(key: str, values: object) -> None:
    if not isinstance(values, tuple) or not all(isinstance(value, str) for value in values):
        raise InputError(f"{key} must be a list of quoted strings")


def _is_valid_range(bounds: Any, lower_limit: float) -> bool:
    is_numeric_pair = (
        isinstance(bounds, tuple)
        and len(bounds) == 2
        and all(isinstance(bound, (int, float)) for bound in bounds)
    )
    return is_numeric_pair and lower_limit < bounds[0] < bounds[1] and bounds[1] - bounds[0] < math.inf


TEA_SCHEMA = Schema(
    name="tea",
    fields=(
        Field("aroma", "text", 0.25),
        Field("taste", "text", 0.25),
        Field("class", "category", 0.16),
        Field("oxidation", "levels", 0.16, levels=("low", "medium", "high")),
        Field("roast", "levels", 0.03, levels=("none", "light", "medium", "heavy")),
        Field(
            "elevation",
            "number",
            0.15,
            "elevation_meters",
            range=(0, 3000),
            confidence="elevation_confidence",
        ),
    ),
)
"""The built-in `tea` schema: the encoder from Prashanth Rao's series on hyperdimensional computing."""

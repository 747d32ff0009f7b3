"""The arguments and options that select a catalogue, a history and a scoring rule."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hdloom.cli.options import Command, compose_decorators
from hdloom.cli.taste.options import (
    catalogue_argument,
    history_argument,
    load_catalogue,
    profile_option,
    schema_option,
)
from hdloom.support.errors import InputError

if TYPE_CHECKING:
    from hdloom.taste import Catalogue, Profile, Schema, Tasting


@dataclass(frozen=True)
class ScoringInputs:
    """Parsed command-line values. A `ScoringRule` parameter that is None keeps the schema's value."""

    catalogue_path: Path
    history_path: Path
    schema_source: str | None = None
    profile_name: str | None = None
    max_tasting_count: int | None = None
    pairs: Sequence[str] = ()
    tune: bool = False
    penalty: float | None = None
    half_life: float | None = None
    prototypes: int | None = None
    confidence: float | None = None
    diversity: float | None = None

    def load_files(self, single_profile: bool = False) -> tuple[Catalogue, dict[str, list[Tasting]]]:
        """Return the catalogue, with the options applied to its schema, and the tastings by profile name."""
        from hdloom import taste

        catalogue = load_catalogue(self.catalogue_path, self.schema_source)
        catalogue = catalogue.replace_schema(self._apply_options(catalogue.schema))
        history = taste.read_history(self.history_path, catalogue.records, catalogue.schema)
        tastings_by_profile = {
            name: tastings[: self.max_tasting_count] for name, tastings in history.group_tastings().items()
        }
        if single_profile or self.profile_name is not None:
            name = history.resolve_profile_name(self.profile_name)
            tastings_by_profile = {name: tastings_by_profile[name]}
        if self.tune:
            profiles = (taste.Profile(catalogue, tastings) for tastings in tastings_by_profile.values())
            catalogue = catalogue.replace_schema(taste.tune_schema(profiles).schema)
        return catalogue, tastings_by_profile

    def load_profile(self) -> Profile:
        """Return the profile selected by --profile, or the history's only profile."""
        from hdloom.taste import Profile

        catalogue, tastings_by_profile = self.load_files(single_profile=True)
        return Profile(catalogue, next(iter(tastings_by_profile.values())))

    def _apply_options(self, schema: Schema) -> Schema:
        for pair in self.pairs:
            names, _, weight_text = pair.partition("=")
            try:
                first_name, second_name = names.split(",")
                weight = float(weight_text) if weight_text else None
            except ValueError as error:
                raise InputError(
                    f"--pair must have the form class,roast or class,roast=0.2, not {pair!r}"
                ) from error
            schema = schema.add_pair_field(first_name.strip(), second_name.strip(), weight)
        rule_values = {field.name: getattr(self, field.name) for field in fields(schema.rule)}
        overrides = {name: value for name, value in rule_values.items() if value is not None}
        return replace(schema, rule=replace(schema.rule, **overrides))


_input_options = compose_decorators(
    catalogue_argument,
    history_argument,
    schema_option,
    profile_option,
    click.option(
        "--until",
        "max_tasting_count",
        type=click.IntRange(min=0),
        metavar="N",
        help="Use only the first N tastings of each profile.",
    ),
    click.option(
        "--penalty",
        "--lambda",
        type=float,
        metavar="X",
        help="Weight of the similarity to the dislikes.  [default: 0.25]",
    ),
    click.option(
        "--half-life",
        type=float,
        metavar="N",
        help="Halve a tasting's weight after N later likes and dislikes.",
    ),
    click.option(
        "--prototypes", type=int, metavar="N", help="Maximum number of prototypes per verdict.  [default: 1]"
    ),
    click.option(
        "--confidence",
        type=float,
        metavar="C",
        help="Scale each prototype's score term by norm / (norm + C).",
    ),
    click.option(
        "--pair",
        "pairs",
        multiple=True,
        metavar="A,B[=WEIGHT]",
        help="Add a field that binds two fields, such as class,roast. Repeatable.",
    ),
    click.option(
        "--diversity",
        type=float,
        metavar="X",
        help="Weight, from 0 to 1, of dissimilarity to higher-ranked records.",
    ),
)
tune_option = click.option(
    "--tune", is_flag=True, help="Fit the penalty and the field weights to HISTORY before scoring."
)


def pass_scoring_inputs(command: Command) -> Command:
    """Add the input arguments and options to `command`, and pass it a `ScoringInputs` as first argument."""

    @wraps(command)
    def invoke_command(**arguments: Any) -> Any:
        values = {
            field.name: arguments.pop(field.name)
            for field in fields(ScoringInputs)
            if field.name in arguments
        }
        return command(ScoringInputs(**values), **arguments)

    return _input_options(invoke_command)

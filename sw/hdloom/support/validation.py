"""Validate user-supplied settings."""

from __future__ import annotations

from numbers import Integral
from typing import Any

from hdloom.support.errors import InputError

# For settings that are stored as JSON, which cannot serialise NumPy scalars.
BUILTIN_NUMBER_TYPES = (int, float)


def check_number(name: str, value: Any, minimum: float, maximum: float, number_type: Any = Integral) -> None:
    """Raise `InputError` unless `value` is a `number_type`, not a bool, from `minimum` to `maximum`."""
    if isinstance(value, bool) or not isinstance(value, number_type) or not minimum <= value <= maximum:
        type_description = "a number" if issubclass(float, number_type) else "an integer"
        raise InputError(f"{name} must be {type_description} from {minimum:,} to {maximum:,}, not {value!r}")


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    """Raise `InputError`, naming the setting `name`, unless `value` is in `choices`."""
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")

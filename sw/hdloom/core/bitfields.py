"""Pack and unpack words of named bit fields. The hardware derives its structs from the same tables."""

from __future__ import annotations

from itertools import accumulate

# Maps each field's name to its width in bits, least significant field first.
BitFields = dict[str, int]


def get_field_shifts(fields: BitFields) -> dict[str, int]:
    """Return the index of each field's least significant bit."""
    return dict(zip(fields, accumulate(fields.values(), initial=0), strict=False))


def pack_fields(fields: BitFields, **values: int) -> int:
    """Return the word with the given unsigned field `values`. Omitted fields are 0."""
    word = 0
    for name, width in reversed(fields.items()):
        value = int(values.pop(name, 0))
        assert 0 <= value < 1 << width, f"{name}={value} does not fit in {width} unsigned bits"
        word = word << width | value
    assert not values, f"unknown fields: {values}"
    return word


def unpack_fields(fields: BitFields, word: int) -> dict[str, int]:
    """Return the unsigned value of each field of `word`."""
    values = {}
    for name, width in fields.items():
        word, values[name] = divmod(word, 1 << width)
    return values

"""Infer the roles of a table's columns: label, group, or metadata that only encodes the row order."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np

from hdloom.core.limits import MAX_CLASSES
from hdloom.support.errors import InputError
from hdloom.support.formatting import format_truncated_list
from hdloom.tables.block import Header, make_default_column_name
from hdloom.tables.cell_parsing import MISSING_VALUE_TOKENS, make_comparison_key, make_name_key, parse_number
from hdloom.tables.header_detection import LABEL_NAMES, LIKELY_LABEL_NAMES

# Reasons to exclude a column from the features, as reported to the user.
IDENTIFIER_REASON = "an identifier"
TIMESTAMP_REASON = "a timestamp"
FREE_TEXT_REASON = "an identifier or free text"
EMPTY_REASON = "empty"
LABEL_LEAK_REASON = "the label in another form"

_IDENTIFIER_NAME_PATTERN = re.compile(
    r"(.* )?(id|uuid|guid)|id .*|index|idx|row|unnamed 0( \d+)?|index level \d+"
    r"|(row|sample|record|serial|case) ?(id|no|nr|num|number|index)"
)
_TIMESTAMP_NAME_PATTERN = re.compile(
    r"(.* )?(timestamp|time stamp|datetime|date)( utc| ms| s)?|(created|updated|recorded) at"
)
# These names also match durations, so the column's values must confirm a timestamp.
_AMBIGUOUS_TIME_NAME_PATTERN = re.compile(r"(.* )?(time|ts|t|epoch|elapsed|seconds|millis)( .*)?")
_GROUP_NAME_PATTERN = re.compile(
    r"(subject|patient|participant|user|machine|device|session)( (id|no|name|number))?"
)
_MONTH_REGEX = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIMESTAMP_VALUE_PATTERN = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}(?![.\d])|\d\d?:\d\d|\d{{8}}t\d|(19|20)\d\d-[01]\d$"
    rf"|(\w+,? )?(\d\d?[-. ]+{_MONTH_REGEX}|{_MONTH_REGEX} \d\d?)[-, ]+\d\d"
)
_NUMBER_WITH_UNIT_PATTERN = re.compile(r"[^\w]{0,2} ?\d[\d.,\s]*[^\d]{0,5}")


def find_label_by_name(header: Header, accept_likely_names: bool = True) -> int | None:
    """Return the index of the column with a name in `LABEL_NAMES`, or None unless exactly one matches.

    With `accept_likely_names`, fall back to a first or last column with a name in `LIKELY_LABEL_NAMES`,
    unless a column is named `x`.
    """
    keys = [make_name_key(name) for name in header.names]
    matching_indices = [index for index, key in enumerate(keys) if key in LABEL_NAMES]
    if accept_likely_names and not matching_indices and "x" not in keys:
        matching_indices = [index for index in {0, len(keys) - 1} if keys[index] in LIKELY_LABEL_NAMES]
    return matching_indices[0] if len(matching_indices) == 1 else None


def find_label_by_values(header: Header, columns: Mapping[int, np.ndarray]) -> int:
    """Return the index of the only column whose values could be classes, or raise `InputError`."""
    candidate_indices = []
    for index, values in columns.items():
        is_numeric = values.dtype.kind == "f"
        present_values = values[~np.isnan(values)] if is_numeric else values
        if is_numeric and (present_values % 1).any():
            continue
        if 2 <= len(set(present_values.tolist())) <= min(MAX_CLASSES, max(2, 0.5 * len(values))):
            candidate_indices.append(index)
    if len(candidate_indices) == 1:
        return candidate_indices[0]
    candidate_names = [header.names[index] for index in candidate_indices]
    error_detail = (
        f"could be any of {format_truncated_list(candidate_names)}"
        if candidate_names
        else f"cannot be identified among {format_truncated_list(header.names)}"
    )
    raise InputError(
        f"{header.source}: the label column {error_detail}. Specify its name or position with --label"
    )


def is_group_column_name(name: str) -> bool:
    """Return whether `name` suggests a grouping of the rows, such as `patient` or `machine_id`."""
    return bool(_GROUP_NAME_PATTERN.fullmatch(_normalise_column_name(name)))


def is_numeric_column(cells: Sequence[str], decimal_separator: str) -> bool:
    """Return whether to parse `cells` as numbers, even if some of them will then fail to parse."""
    present_cells = [cell for cell in cells if cell.strip().lower() not in MISSING_VALUE_TOKENS]
    sample = present_cells[:: max(1, len(present_cells) // 25)]
    if 2 * sum(parse_number(cell, decimal_separator) is not None for cell in sample) >= len(sample):
        return True
    # Quantities such as `12 kg` or `$5` are unsuitable as categories.
    quantities = [
        cell
        for cell in sample
        if _NUMBER_WITH_UNIT_PATTERN.fullmatch(cell) and not _TIMESTAMP_VALUE_PATTERN.match(cell)
    ]
    return 2 * len(quantities) > len(sample) and len(set(present_cells)) > 12


def detect_metadata_column(name: str, column_index: int, header_is_named: bool = True) -> str | None:
    """Return the reason to exclude a column whose name indicates an identifier or timestamp, or None."""
    if header_is_named and column_index == 0 and name == make_default_column_name(0):
        return IDENTIFIER_REASON  # pandas and R write the row index with an empty column name
    normalised_name = _normalise_column_name(name)
    if _IDENTIFIER_NAME_PATTERN.fullmatch(normalised_name):
        return IDENTIFIER_REASON
    return TIMESTAMP_REASON if _TIMESTAMP_NAME_PATTERN.fullmatch(normalised_name) else None


def detect_metadata_values(name: str, values: np.ndarray) -> str | None:
    """Return the reason to exclude a column with these `values` (floats or str objects), or None."""
    if values.dtype.kind == "f":
        present_values = values[~np.isnan(values)]
        return _detect_numeric_metadata(name, present_values) if len(present_values) else EMPTY_REASON
    present_cells = [cell for cell in values.tolist() if cell.strip()]
    distinct_cells = list(dict.fromkeys(present_cells))
    sample = distinct_cells[:: max(1, len(distinct_cells) // 100)]
    if 2 * sum(bool(_TIMESTAMP_VALUE_PATTERN.match(make_comparison_key(cell))) for cell in sample) > len(
        sample
    ):
        return TIMESTAMP_REASON
    if len(distinct_cells) == len(values) > 4 or len(distinct_cells) > max(10, len(present_cells) // 2):
        return FREE_TEXT_REASON
    return None if present_cells else EMPTY_REASON


def is_label_leak(name: str, values: np.ndarray, label_name: str, class_indices: np.ndarray) -> bool:
    """Return whether a column is named like the label and maps one-to-one onto the classes.

    An example is `species_code` with the label `species`.
    """
    column_key, label_key = make_name_key(name), make_name_key(label_name)
    if not (
        column_key.startswith(label_key) or label_key.startswith(column_key) or column_key in LABEL_NAMES
    ):
        return False
    distinct_pairs = set(zip(values.tolist(), class_indices.tolist(), strict=True))
    return len(distinct_pairs) == len(set(values.tolist())) == class_indices.max() + 1


def _detect_numeric_metadata(name: str, values: np.ndarray) -> str | None:
    if len(values) < 8:
        return None
    differences = np.diff(values)
    minority_count, majority_count = sorted(
        [np.count_nonzero(differences > 0), np.count_nonzero(differences < 0)]
    )
    has_time_name = bool(_AMBIGUOUS_TIME_NAME_PATTERN.fullmatch(_normalise_column_name(name)))
    is_unix_time = any(
        1e9 * units_per_second <= values.min() <= values.max() < 2.2e9 * units_per_second
        for units_per_second in (1, 1e3, 1e6, 1e9)
    )
    # Timestamps can repeat, or restart with each recording, so allow a few steps in the other direction.
    is_nearly_monotonic = (
        majority_count > max(len(differences) // 20, 5) and 20 * minority_count <= majority_count
    )
    if has_time_name + is_unix_time + is_nearly_monotonic >= 2:
        return TIMESTAMP_REASON
    if len(set(values[:256].tolist())) < len(values[:256]):
        return None
    is_integral = not (values % 1).any()
    is_strictly_monotonic = majority_count == len(differences)
    if is_strictly_monotonic and (
        np.isclose(differences, np.median(differences)).mean() > 0.6 or (is_integral and len(values) >= 50)
    ):
        return IDENTIFIER_REASON
    if is_integral and len(values) >= 40:
        # Detect shuffled row numbers: measurements with this density would contain duplicates.
        spacings = np.diff(np.sort(values))
        return IDENTIFIER_REASON if spacings.all() and np.median(spacings) <= 2 else None
    return None


def _normalise_column_name(name: str) -> str:
    """Convert `name` to lower-case words separated by spaces: `customerId` becomes `customer id`."""
    return " ".join(re.findall(r"[^\W_]+", make_comparison_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))

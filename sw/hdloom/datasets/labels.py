"""Normalise manually entered labels, and encode them as class indices."""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from hdloom.support.errors import InputError
from hdloom.tables.block import Block
from hdloom.tables.cell_parsing import (
    format_cell,
    is_number,
    make_comparison_key,
    normalise_cell,
    parse_number,
)

_logger = logging.getLogger(__name__)


def read_required_column(block: Block, column_index: int) -> list[str]:
    """Return a column's normalised cells, such as the labels. Raise `InputError` if one is empty."""
    cells = block.read_texts(column_index)
    normalised_by_cell = {cell: normalise_cell(cell) for cell in set(cells)}
    normalised_cells = [normalised_by_cell[cell] for cell in cells]
    if not all(normalised_cells):
        location = block.format_location(normalised_cells.index(""), column_index)
        raise InputError(f"{location} is empty. Enter a value, or remove the row")
    return normalised_cells


def make_label_key(label: Any) -> str:
    """Return a comparison key: equal for `Worn`, `worn` and `worn.`, and for 3 and 3.0, but not 007 and 7."""
    text = normalise_cell(format_cell(label))
    key = make_comparison_key(text).rstrip(".") or text
    # Labels of one or two letters are case-sensitive, to distinguish a from A, and genotype Aa from AA.
    return text if text.isalpha() and len(text) <= 2 and key not in ("no", "ok") else key


def parse_labels(texts: Sequence[str]) -> np.ndarray:
    """Replace each label by its most frequent spelling. Return int64 if that is lossless, otherwise str."""
    canonical_by_key: dict[str, str] = {}
    canonical_by_text = {}
    for text, row_count in Counter(texts).most_common():
        canonical = canonical_by_text[text] = canonical_by_key.setdefault(make_label_key(text), text)
        if canonical != text:
            _logger.warning(f"Reading the label {text!r} as {canonical!r} in {row_count:,} of the rows.")
    are_integers = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in canonical_by_key.values())
    return np.array([canonical_by_text[text] for text in texts]).astype(np.int64 if are_integers else str)


def encode_labels(labels: Any, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's class index, shape `(row_count,)`, and `classes` with unknown labels appended.

    A label matches a class by exact text, then by `make_label_key`, then by numeric value. A missing label
    raises `InputError`.
    """
    labels = np.asarray(labels)
    if labels.ndim != 1:
        raise InputError(f"labels must have one value for each row, but their shape is {labels.shape}")
    if labels.dtype.kind == "O":
        labels = np.array([format_cell(label) for label in labels], str)
    distinct_labels, inverse_indices = np.unique(labels, return_inverse=True)
    known_labels = list(classes)
    index_by_text = {format_cell(label): index for index, label in enumerate(known_labels)}
    index_by_key = {make_label_key(label): index for index, label in enumerate(known_labels)}
    class_indices: list[int] = []
    for distinct_index, label in enumerate(distinct_labels):
        text = format_cell(label)
        if not text.strip():
            row_index = np.flatnonzero(inverse_indices == distinct_index)[0]
            raise InputError(f"the label at index {row_index} is missing")
        class_index = index_by_text.get(text, index_by_key.get(make_label_key(text)))
        if class_index is None and classes.dtype.kind in "biuf":
            equal_indices = (index for index, value in enumerate(known_labels) if value == parse_number(text))
            class_index = next(equal_indices, None)
        if class_index is None:
            class_index = index_by_key[make_label_key(text)] = len(known_labels)
            known_labels.append(label)
        class_indices.append(class_index)
    extended_classes = _append_classes(classes, known_labels[len(classes) :])
    return np.array(class_indices, np.intp)[inverse_indices], extended_classes


def _append_classes(classes: np.ndarray, new_labels: list[Any]) -> np.ndarray:
    """Append `new_labels`. Numeric `classes` stay numeric if possible, and otherwise become strings."""
    if not new_labels:
        return classes
    if not len(classes):
        return np.array(new_labels)
    texts = [format_cell(label) for label in (*classes, *new_labels)]
    if classes.dtype.kind == "f" and all(map(is_number, texts)):
        return np.array(texts).astype(np.float64)
    return parse_labels(texts) if classes.dtype.kind in "iu" else np.array(texts)

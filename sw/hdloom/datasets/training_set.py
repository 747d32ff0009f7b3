"""Read training data from a file, and assign a role to each of its columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hdloom.core.limits import MAX_CLASSES, MAX_FEATURES, check_shape
from hdloom.datasets.column_roles import (
    LABEL_LEAK_REASON,
    detect_metadata_column,
    detect_metadata_values,
    find_label_by_name,
    find_label_by_values,
    is_label_leak,
    is_numeric_column,
)
from hdloom.datasets.features import insert_one_hot_columns
from hdloom.datasets.input_schema import InputSchema
from hdloom.datasets.labels import encode_labels, make_label_key, parse_labels, read_required_column
from hdloom.datasets.npz_reader import NpzSplitReader, is_npz
from hdloom.preprocessing.input_validation import check_finite, convert_to_matrix
from hdloom.signals.front_end import IDENTITY_FRONT_END, FrontEnd
from hdloom.support.errors import InputError
from hdloom.support.formatting import format_truncated_list
from hdloom.support.progress import create_progress_bar
from hdloom.tables.block import Block, Header, NotANumberError
from hdloom.tables.cell_parsing import format_cell, make_comparison_key
from hdloom.tables.reader import read_table

MAX_CATEGORIES = 100
# Margin for identifier and timestamp columns in the width check that precedes reading the rows.
_METADATA_COLUMN_MARGIN = 16


@dataclass(frozen=True)
class ColumnChoices:
    """The user's column options, named after their flags. Each column is given by name or position."""

    label: str | None = None
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    group: str | None = None


@dataclass(frozen=True)
class TrainingSet:
    """Training samples, with the labels and column names of their file.

    Attributes:
        x: Inputs after one-hot encoding, shape `(row_count, input_count)`. NaN is a missing value.
        y: Indices into `classes`, shape `(row_count,)`.
        classes: The sorted distinct labels.
        groups: Each row's group, shape `(row_count,)`, or None.
        feature_names: Names of the feature columns, or None for an .npz file.
        label_name: Name of the label column, or None for an .npz file.
        categories: The values of each categorical feature, by name, in one-hot order.
        excluded_columns: The reason for each automatically excluded column, by name.
    """

    x: np.ndarray
    y: np.ndarray
    classes: np.ndarray
    groups: np.ndarray | None = None
    feature_names: tuple[str, ...] | None = None
    label_name: str | None = None
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    excluded_columns: dict[str, str] = field(default_factory=dict)

    @property
    def schema(self) -> InputSchema:
        """The input schema of a model trained on `x`."""
        return InputSchema(self.x.shape[1], self.feature_names, self.label_name, self.categories)


def read_training_set(
    path: Path, choices: ColumnChoices, front_end: FrontEnd = IDENTITY_FRONT_END
) -> TrainingSet:
    """Read a table, or the training split of an .npz file. Column roles not in `choices` are inferred.

    `front_end` is not applied. It determines which input widths and column types are valid.
    """
    read_file = _read_npz_training_set if is_npz(path) else _read_table_training_set
    training_set = read_file(path, choices, front_end)
    classes, label_name = training_set.classes, training_set.label_name
    location = f"{path}: the labels" + (f" in {label_name!r}" if label_name else "")
    class_count = len(classes)
    if class_count < 2:
        raise InputError(
            f"{location} are all {format_truncated_list(classes.tolist())}. "
            "Training requires at least two classes"
        )
    is_continuous = (
        class_count > 10 and 2 * class_count > len(training_set.y) and "." in format_cell(classes[1])
    )
    if class_count > MAX_CLASSES or is_continuous:
        raise _make_class_count_error(location, class_count)
    return training_set


def _make_class_count_error(location: str, class_count: int) -> InputError:
    return InputError(
        f"{location} have at least {class_count:,} distinct values, like a measurement or an identifier. "
        f"They must be classes, and the limit is {MAX_CLASSES}"
    )


def _check_input_count(input_count: int, front_end: FrontEnd) -> None:
    check_shape(front_end.count_features(input_count), 1, 1, 8)


def _factorise_labels(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's class index, and the sorted distinct labels."""
    classes, y = np.unique(labels, return_inverse=True)
    if len(classes) <= MAX_CLASSES:
        encode_labels(labels, classes)  # raises InputError for a missing label
    return y, classes.astype(str) if classes.dtype.kind not in "biufU" else classes


def _read_npz_training_set(path: Path, choices: ColumnChoices, front_end: FrontEnd) -> TrainingSet:
    if choices.features or choices.ignore or choices.categorical:
        raise InputError(
            f"{path} has no named columns, so --features, --ignore and --categorical do not apply"
        )
    reader = NpzSplitReader(path, "train")
    _check_input_count(reader.feature_count, front_end)
    y, classes = _factorise_labels(reader.read_column(choices.label or "y"))
    groups = reader.read_column(choices.group) if choices.group else None
    x = convert_to_matrix(reader.read_array("x"))
    check_finite(x, source=path)
    return TrainingSet(x, y, classes, groups)


def _read_table_training_set(path: Path, choices: ColumnChoices, front_end: FrontEnd) -> TrainingSet:
    expected_names = [choices.label] if choices.label else []
    first_block, blocks = read_table(path, expected_names)
    header = first_block.header
    names = header.names
    label_index, group_index, candidate_indices = _resolve_column_choices(path, header, choices)

    # Columns given in `choices.features` or `choices.categorical` are never excluded automatically.
    categorical_indices = set(header.resolve_columns(choices.categorical))
    exclusion_reasons = {
        index: detect_metadata_column(names[index], index, header.is_named)
        for index in candidate_indices
        if not choices.features and index not in categorical_indices
    }
    candidate_indices = [index for index in candidate_indices if not exclusion_reasons.get(index)]
    max_input_count = MAX_FEATURES * (1 if front_end.is_identity else 2)
    if len(candidate_indices) > max_input_count + _METADATA_COLUMN_MARGIN:
        _check_input_count(len(candidate_indices), front_end)
    text_indices = {
        index
        for index in candidate_indices
        if index in categorical_indices
        or not is_numeric_column(first_block.read_texts(index), header.decimal_mark)
    }
    numeric_indices = [index for index in candidate_indices if index not in text_indices]
    columns = _read_columns(blocks, numeric_indices, text_indices, label_index, group_index)

    exclusion_reasons = {
        index: reason or detect_metadata_values(names[index], columns[index])
        for index, reason in exclusion_reasons.items()
    }
    if label_index is None:
        label_index = find_label_by_values(
            header, {index: columns[index] for index in candidate_indices if not exclusion_reasons.get(index)}
        )
        # Read the label column again as text, to preserve leading zeros as in 007.
        columns.update(_read_columns(read_table(path, expected_names)[1], [], set(), label_index, None))
    label_name = names[label_index]
    y, classes = _factorise_labels(parse_labels(columns[label_index].tolist()))
    for index, reason in exclusion_reasons.items():
        if index != label_index and not reason and is_label_leak(names[index], columns[index], label_name, y):
            exclusion_reasons[index] = LABEL_LEAK_REASON

    feature_indices = [
        index for index in candidate_indices if index != label_index and not exclusion_reasons.get(index)
    ]
    excluded_columns = {names[index]: reason for index, reason in exclusion_reasons.items() if reason}
    if not feature_indices:
        details = "".join(f" {name!r} is {reason}." for name, reason in excluded_columns.items())
        raise InputError(f"{path} has no features to train on.{details} Select columns with --features")
    x, categories = _encode_features(header, feature_indices, columns, front_end)
    groups = None
    if group_index is not None:
        groups = np.unique([make_comparison_key(cell) for cell in columns[group_index]], return_inverse=True)[
            1
        ]
    feature_names = tuple(names[index] for index in feature_indices)
    return TrainingSet(x, y, classes, groups, feature_names, label_name, categories, excluded_columns)


def _resolve_column_choices(
    path: Path, header: Header, choices: ColumnChoices
) -> tuple[int | None, int | None, list[int]]:
    """Return the column indices of the label (None if not yet known), group and candidate features."""
    label_index = header.resolve_column(choices.label) if choices.label else find_label_by_name(header)
    group_index = header.resolve_column(choices.group) if choices.group else None
    selected_indices = header.resolve_columns(choices.features)
    ignored_indices = set(header.resolve_columns(choices.ignore))
    if not choices.label and label_index in (group_index, *selected_indices, *ignored_indices):
        label_index = None  # an explicit role overrides a label inferred from the column's name
    if label_index is not None and label_index in (group_index, *selected_indices):
        raise InputError(
            f"{header.names[label_index]!r} is the label, so it cannot also be a feature or the group"
        )
    if label_index is None and selected_indices:
        raise InputError(f"{path}: --features requires --label")
    candidate_indices = [
        index
        for index in selected_indices or range(len(header.names))
        if index not in ignored_indices and index not in (label_index, group_index)
    ]
    return label_index, group_index, candidate_indices


def _read_columns(
    blocks: Iterator[Block],
    numeric_indices: list[int],
    text_indices: set[int],
    label_index: int | None,
    group_index: int | None,
) -> dict[int, np.ndarray]:
    """Return complete columns by index: float64 for `numeric_indices`, and otherwise str objects."""
    required_indices = [index for index in (label_index, group_index) if index is not None]
    text_columns: dict[int, list[str]] = {index: [] for index in (*text_indices, *required_indices)}
    numeric_chunks = []
    label_keys: set[str] = set()
    with create_progress_bar("Reading", 0, " rows") as progress:
        for block in blocks:
            for index, cells in text_columns.items():
                cells += (
                    read_required_column(block, index)
                    if index in required_indices
                    else block.read_texts(index)
                )
            if label_index is not None:
                label_keys.update(map(make_label_key, set(text_columns[label_index][-len(block) :])))
                if len(label_keys) > MAX_CLASSES:
                    location = f"{block.header.source}: the labels in {block.header.names[label_index]!r}"
                    raise _make_class_count_error(location, len(label_keys))
            try:
                numeric_chunks.append(block.read_numbers(numeric_indices).T)
            except NotANumberError as error:
                raise InputError(
                    f"{error}. Correct the value, or pass the column to --ignore or --categorical"
                ) from error
            progress.update(len(block))
    columns = dict(zip(numeric_indices, np.hstack(numeric_chunks), strict=True))
    return {**columns, **{index: np.array(cells, dtype=object) for index, cells in text_columns.items()}}


def _encode_features(
    header: Header, feature_indices: list[int], columns: dict[int, np.ndarray], front_end: FrontEnd
) -> tuple[np.ndarray, dict[str, tuple[str, ...]]]:
    """Return the input matrix, and the `MAX_CATEGORIES` most frequent values of each text column."""
    categorical_columns, numeric_columns, categories = {}, [], {}
    for feature_index, column_index in enumerate(feature_indices):
        # Looking the name up again rejects duplicate column names.
        name = header.names[header.find_column(header.names[column_index])]
        column = columns[column_index]
        if column.dtype.kind == "f":
            numeric_columns.append(column)
            continue
        if not front_end.is_identity:
            raise InputError(f"{header.source}: {name!r} is text, not part of a signal. Pass it to --ignore")
        category_counts: Counter[str] = Counter()
        for cell, count in Counter(column.tolist()).items():
            category_counts[make_comparison_key(cell)] += count
        categories[name] = tuple(sorted(value for value, _ in category_counts.most_common(MAX_CATEGORIES)))
        categorical_columns[feature_index] = column.tolist(), categories[name]
    _check_input_count(len(numeric_columns) + sum(map(len, categories.values())), front_end)
    row_count = len(columns[feature_indices[0]])
    numeric_features = np.array(numeric_columns, np.float64).reshape(-1, row_count).T
    return insert_one_hot_columns(numeric_features, categorical_columns), categories

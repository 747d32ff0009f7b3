"""Convert a table's columns to the numeric rows that a preprocessor takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from hdloom.datasets.column_roles import detect_metadata_column, find_label_by_name
from hdloom.datasets.input_schema import InputSchema
from hdloom.support.errors import InputError
from hdloom.support.formatting import format_truncated_list
from hdloom.tables.block import Block, Header, make_default_column_name
from hdloom.tables.cell_parsing import make_comparison_key


def find_feature_columns(header: Header, schema: InputSchema, label_index: int | None = None) -> list[int]:
    """Return the column index of each feature of `schema`.

    Columns are matched by name if both `header` and `schema` have names, and otherwise by position.
    """
    names, column_count = schema.feature_names, len(header.names)
    feature_count = len(names) if names else schema.input_count
    default_name_prefix = make_default_column_name(0)[:-1]
    has_default_names = bool(names) and all(name.startswith(default_name_prefix) for name in names or ())
    if names and header.is_named and (not has_default_names or header.match_columns(names[0])):
        missing_names = [name for name in names if not header.match_columns(name)]
        if missing_names:
            raise InputError(
                f"{header.source} lacks the model's {format_truncated_list(missing_names)}. "
                f"Its columns are {format_truncated_list(header.names)}"
            )
        return [header.find_column(name) for name in names]
    if names and has_default_names and not header.is_named and column_count != feature_count:
        # Accept the column layout of the headerless file that the model was trained on.
        training_names = [*names, schema.label_name or ""]
        if make_default_column_name(column_count - 1) in training_names and all(
            map(header.match_columns, training_names)
        ):
            return [header.find_column(name) for name in names]
    return select_columns_by_position(header, feature_count, label_index)


def select_columns_by_position(header: Header, feature_count: int, label_index: int | None) -> list[int]:
    """Return the indices of all columns except the label, identifiers and timestamps.

    Raise `InputError` unless there are exactly `feature_count`.
    """
    indices = [index for index in range(len(header.names)) if index != label_index]
    if header.is_named:
        # Exclude the label even if the count matches: it would silently replace a missing feature.
        if label_index is None:
            label_index = find_label_by_name(header, accept_likely_names=len(indices) > feature_count)
        indices = [index for index in indices if index != label_index]
        if len(indices) > feature_count:
            indices = [index for index in indices if not detect_metadata_column(header.names[index], index)]
    if len(indices) != feature_count:
        reason = "the model's features have no names" if header.is_named else "the table has no header"
        raise InputError(
            f"the model takes {feature_count:,} features, but {header.source} has {len(indices):,}. Columns "
            f"cannot be matched by name, because {reason}. If one is the label, specify it with --label"
        )
    return indices


def build_feature_matrix(block: Block, column_indices: Sequence[int], schema: InputSchema) -> np.ndarray:
    """Parse the feature columns at `column_indices` into floats, shape `(row_count, schema.input_count)`."""
    categorical_columns = {
        feature_index: (block.read_texts(column_indices[feature_index]), schema.categories[name])
        for feature_index, name in enumerate(schema.feature_names or ())
        if name in schema.categories
    }
    numeric_indices = [
        column_index
        for feature_index, column_index in enumerate(column_indices)
        if feature_index not in categorical_columns
    ]
    return insert_one_hot_columns(block.read_numbers(numeric_indices), categorical_columns)


def insert_one_hot_columns(
    numeric_features: np.ndarray, categorical_columns: Mapping[int, tuple[Sequence[str], Sequence[str]]]
) -> np.ndarray:
    """Insert one-hot encoded features among `numeric_features`, shape `(row_count, numeric_count)`.

    `categorical_columns` maps a feature's index among all features to its cells and its categories.
    """
    if not categorical_columns:
        return numeric_features
    segments, start = [], 0
    for inserted_count, (feature_index, column) in enumerate(sorted(categorical_columns.items())):
        stop = feature_index - inserted_count
        segments += [numeric_features[:, start:stop], _encode_one_hot(*column)]
        start = stop
    return np.hstack([*segments, numeric_features[:, start:]])


def _encode_one_hot(cells: Sequence[str], categories: Sequence[str]) -> np.ndarray:
    """Return float32, shape `(len(cells), len(categories))`. An unknown category gives a row of NaN."""
    index_by_category = {category: index for index, category in enumerate(categories)}
    index_by_cell = {cell: index_by_category.get(make_comparison_key(cell), -1) for cell in set(cells)}
    lookup_table = np.vstack(
        [np.eye(len(categories), dtype=np.float32), np.full(len(categories), np.nan, np.float32)]
    )
    return lookup_table[[index_by_cell[cell] for cell in cells]]

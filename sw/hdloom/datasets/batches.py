"""Read a file's rows as input to an existing model."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hdloom.datasets.column_roles import find_label_by_name
from hdloom.datasets.features import build_feature_matrix, find_feature_columns, select_columns_by_position
from hdloom.datasets.input_schema import InputSchema
from hdloom.datasets.labels import read_required_column
from hdloom.datasets.npz_reader import NpzSplitReader, is_npz
from hdloom.preprocessing.input_validation import check_finite
from hdloom.support.errors import InputError
from hdloom.support.formatting import format_truncated_list
from hdloom.support.progress import create_progress_bar
from hdloom.tables.block import Header
from hdloom.tables.cell_parsing import format_cell
from hdloom.tables.reader import read_table

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a file.

    Attributes:
        x: Model input, shape `(row_count, input_count)`.
        labels: Shape `(row_count,)`, or None if labels were not requested.
        passthrough_columns: The cells of the columns to copy to the output, by name.
    """

    x: np.ndarray
    labels: np.ndarray | None
    passthrough_columns: dict[str, list[str]]


@dataclass(frozen=True)
class _ReadOptions:
    labelled: bool
    label: str | None
    keep: Sequence[str]


def read_batches(
    path: str | os.PathLike[str],
    schema: InputSchema,
    *,
    labelled: bool = False,
    label: str | None = None,
    keep: Sequence[str] = (),
    split: str = "test",
) -> Iterator[Batch]:
    """Yield a table or .npz file in batches, then log a warning if any values were missing.

    Args:
        path: The file to read.
        schema: The model's input columns.
        labelled: Whether to read the labels.
        label: Name or position of the label column. Overrides `schema.label_name`.
        keep: The columns to return in `Batch.passthrough_columns`.
        split: The split to read from an .npz file.
    """
    path, options = Path(path), _ReadOptions(labelled, label, keep)
    if is_npz(path):
        batches = _read_npz_batches(NpzSplitReader(path, split), options)
    else:
        batches = _read_table_batches(path, schema, options)
    row_count = incomplete_row_count = 0
    has_missing_values = np.zeros(schema.input_count, bool)
    with create_progress_bar(path.name, 0, " rows") as progress:
        for batch in batches:
            if batch.x.shape[1] != schema.input_count:
                raise InputError(
                    f"the model takes {schema.input_count:,} features, but {path} has {batch.x.shape[1]:,}"
                )
            if batch.x.dtype.kind == "f" and not np.isfinite(batch.x).all():
                check_finite(batch.x, row_count, path)
                is_missing = np.isnan(batch.x)
                has_missing_values |= is_missing.any(axis=0)
                incomplete_row_count += int(is_missing.any(axis=1).sum())
            yield batch
            row_count += len(batch.x)
            progress.update(len(batch.x))
    if incomplete_row_count:
        names = list(dict.fromkeys(np.array(schema.input_names)[has_missing_values].tolist()))
        _logger.warning(
            f"{path}: {incomplete_row_count:,} of {row_count:,} rows have a missing or unknown value in "
            f"{format_truncated_list(names)}. The training median was imputed."
        )


def read_samples(path: str | os.PathLike[str], schema: InputSchema, limit: int | None = None) -> np.ndarray:
    """Return the first `limit` rows, or all, `(row_count, input_count)`. Reads an .npz file's test split."""
    chunks, row_count = [], 0
    for batch in read_batches(path, schema):
        chunks.append(batch.x)
        row_count += len(batch.x)
        if limit is not None and row_count >= limit:
            break
    return np.concatenate(chunks)[:limit]


def read_labelled_samples(
    path: str | os.PathLike[str], schema: InputSchema, label: str | None = None, split: str = "test"
) -> tuple[np.ndarray, np.ndarray]:
    """Return all rows, shape `(row_count, input_count)`, and their labels, shape `(row_count,)`."""
    batches = list(read_batches(path, schema, labelled=True, label=label, split=split))
    x = np.concatenate([batch.x for batch in batches])
    return x, np.concatenate([np.asarray(batch.labels) for batch in batches])


def read_calibration_samples(
    path: Path, feature_count: int, label: str | None = None
) -> tuple[np.ndarray, tuple[str, ...] | None, str | None]:
    """Read rows of `feature_count` features by position, for a model that has no schema yet.

    Return the rows, the feature names and the label column's name. For an .npz file, the rows are the
    training split and the names are None.
    """
    if is_npz(path):
        return NpzSplitReader(path, "train").read_array("x"), None, None
    first_block, blocks = read_table(path)
    header = first_block.header
    if label:
        label_index: int | None = header.resolve_column(label)
    else:
        label_index = find_label_by_name(header, accept_likely_names=len(header.names) > feature_count)
    column_indices = select_columns_by_position(header, feature_count, label_index)
    # Looking each name up again rejects duplicate column names.
    feature_names = tuple(header.names[header.find_column(header.names[index])] for index in column_indices)
    x = np.concatenate([block.read_numbers(column_indices) for block in blocks])
    return x, feature_names, None if label_index is None else header.names[label_index]


def _read_npz_batches(reader: NpzSplitReader, options: _ReadOptions) -> Iterator[Batch]:
    labels = reader.read_column(options.label or "y") if options.labelled else None
    arrays = {name: reader.read_column(name) for names in options.keep for name in names.split(",")}
    start = 0
    for x in reader.iterate_x_chunks():
        chunk = slice(start, start + len(x))
        passthrough_columns = {
            name: [format_cell(value) for value in array[chunk]] for name, array in arrays.items()
        }
        yield Batch(x, None if labels is None else labels[chunk], passthrough_columns)
        start = chunk.stop


def _read_table_batches(path: Path, schema: InputSchema, options: _ReadOptions) -> Iterator[Batch]:
    first_block, blocks = read_table(path, schema.feature_names or ())
    header = first_block.header
    label_index = None
    if options.labelled or options.label:
        label_index = _find_label_column(header, schema, options.label)
    feature_indices = find_feature_columns(header, schema, label_index)
    if label_index in feature_indices:
        raise InputError(
            f"{path}: {header.names[label_index]!r} is one of the model's features, not its label"
        )
    passthrough_indices = header.resolve_columns(options.keep)
    for block in blocks:
        labels = None
        if options.labelled and label_index is not None:
            labels = np.array(read_required_column(block, label_index))
        passthrough_columns = {header.names[index]: block.read_texts(index) for index in passthrough_indices}
        yield Batch(build_feature_matrix(block, feature_indices, schema), labels, passthrough_columns)


def _find_label_column(header: Header, schema: InputSchema, label: str | None) -> int:
    if label:
        return header.resolve_column(label)
    if schema.label_name and header.match_columns(schema.label_name):
        return header.find_column(schema.label_name)
    label_index = find_label_by_name(header)
    if label_index is None:
        raise InputError(
            f"{header.source} has no column {schema.label_name or 'label'!r}. "
            "Specify the label column's name or position with --label"
        )
    return label_index

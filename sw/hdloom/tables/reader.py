"""Read a CSV, TSV, xlsx or Parquet file block by block, selecting the reader by the file's suffix."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from hdloom.support.errors import InputError
from hdloom.tables.block import Block
from hdloom.tables.csv_reader import read_csv_blocks
from hdloom.tables.parquet_reader import PARQUET_SUFFIXES, read_parquet_blocks
from hdloom.tables.xlsx_reader import XLSX_SUFFIXES, read_xlsx_blocks

UNSUPPORTED_SUFFIXES = (".xls", ".ods", ".npy", ".npz", ".json", ".jsonl", ".gz", ".zip", ".safetensors")
_logger = logging.getLogger(__name__)


def read_table(path: Path, expected_names: Sequence[str] = ()) -> tuple[Block, Iterator[Block]]:
    """Return the first non-empty block, and an iterator over all non-empty blocks, including the first.

    `expected_names` are column names that distinguish the header from a title row.
    Raise `InputError` if the table has no data rows.
    """
    blocks = filter(len, _warn_about_empty_rows(read_blocks(path, expected_names)))
    first_block = next(blocks, None)
    if first_block is None:
        raise InputError(f"{path} has a header but no rows")
    return first_block, chain([first_block], blocks)


def read_blocks(path: Path, expected_names: Sequence[str] = ()) -> Iterator[Block]:
    """Return an iterator over all blocks. A block may be empty, so a table without rows has a header too."""
    suffix = path.suffix.lower()
    if suffix in UNSUPPORTED_SUFFIXES:
        raise InputError(f"{path}: {suffix} files are not read as tables. Use CSV, TSV, xlsx or Parquet")
    if suffix in XLSX_SUFFIXES:
        return read_xlsx_blocks(path, expected_names)
    if suffix in PARQUET_SUFFIXES:
        return read_parquet_blocks(path)
    return read_csv_blocks(path, expected_names)


def _warn_about_empty_rows(blocks: Iterator[Block]) -> Iterator[Block]:
    """Yield `blocks`. Warn once if data follows an empty row, which misaligns output rows and file rows."""
    empty_row_number = None
    for block in blocks:
        yield block
        empty_row_number = empty_row_number or block.first_empty_row_number
        if empty_row_number and len(block) and block.row_numbers[-1] > empty_row_number:
            header = block.header
            _logger.warning(
                f"{header.source}: empty rows are skipped, first {header.row_noun} {empty_row_number}."
            )
            break
    yield from blocks

"""Read catalogue and history tables from files, lists of dictionaries or data frames."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from hdloom.support.errors import InputError
from hdloom.tables.block import Block, Header, wrap_data_frame
from hdloom.tables.cell_parsing import normalise_cell
from hdloom.tables.json_reader import JSON_SUFFIXES, build_object_block, read_json
from hdloom.tables.reader import read_blocks

# A file path, a list of dictionaries, or a data frame.
TableSource = str | os.PathLike[str] | Sequence[Mapping[str, Any]] | Any

_SCIENTIFIC_NOTATION = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
_MAX_QUOTED_LENGTH = 80


def open_table(source: TableSource, expected_columns: Sequence[str]) -> tuple[Header, Iterator[Block]]:
    """Return the header and the non-empty blocks. `expected_columns` helps to detect the header row."""
    if not isinstance(source, (str, os.PathLike)):
        blocks = iter(
            [
                wrap_data_frame(source)
                if hasattr(source, "columns")
                else build_object_block("the list", source)
            ]
        )
    elif Path(source).suffix.lower() in JSON_SUFFIXES:
        blocks = iter([build_object_block(os.fspath(source), read_json(Path(source))[1])])
    else:
        blocks = read_blocks(Path(source), expected_columns)
    first_block = next(blocks, None)
    if first_block is None:
        return Header(str(source), ()), blocks
    return first_block.header, filter(len, chain([first_block], blocks))


def read_cells(block: Block, column_index: int | None) -> list[str]:
    """Return a column's normalised cells, or empty strings if `column_index` is None."""
    return (
        [""] * len(block) if column_index is None else [*map(normalise_cell, block.read_texts(column_index))]
    )


def quote_cell(cell: str) -> str:
    """Return `repr(cell)` for an error message, truncating `cell` to 80 characters."""
    return repr(cell if len(cell) <= _MAX_QUOTED_LENGTH else cell[:_MAX_QUOTED_LENGTH] + "…")


def check_id_not_rounded(cell: str) -> None:
    """Raise `InputError` if `cell` is in the scientific notation to which spreadsheets round long ids."""
    if _SCIENTIFIC_NOTATION.fullmatch(cell):
        raise InputError(
            f"{cell!r} is an id that a spreadsheet has rounded. "
            "Copy the ids from the original source into a column that is formatted as text"
        )

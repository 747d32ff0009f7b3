"""Read an xlsx workbook block by block. Requires the optional openpyxl."""

from __future__ import annotations

import logging
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hdloom.support.errors import InputError
from hdloom.tables.block import Block, compute_block_row_count
from hdloom.tables.cell_parsing import format_cell
from hdloom.tables.header_detection import build_text_block, read_first_block

XLSX_SUFFIXES = (".xlsx", ".xlsm")
# The number of leading rows examined to select a sheet and to check its formulas.
_SAMPLE_ROW_COUNT = 50
_logger = logging.getLogger(__name__)


def read_xlsx_blocks(path: Path, expected_names: Sequence[str]) -> Iterator[Block]:
    """Yield the blocks of one sheet. `expected_names` are column names that identify the header."""
    try:
        with closing(_open_workbook(path, data_only=True)) as workbook:
            sheet = select_table_sheet(path, workbook)
            _check_formula_results(path, sheet)
            rows = enumerate(([*map(format_cell, row)] for row in sheet.iter_rows(values_only=True)), 1)
            first_block = read_first_block(str(path), rows, expected_names, separator=None)
            yield first_block
            header = first_block.header
            while block_rows := list(islice(rows, compute_block_row_count(len(header.names)))):
                yield build_text_block(header, block_rows, pad_rows=True)
    except (zipfile.BadZipFile, LookupError, SyntaxError) as error:
        raise InputError(
            f"{path} is corrupt, is password-protected, or is not an xlsx file ({error})"
        ) from error


def select_table_sheet(path: Path, workbook: Any) -> Any:
    """Return the first visible sheet of `workbook` with several columns, or else the first visible sheet."""
    visible_sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    # A cover sheet has at most one column of notes.
    table_sheets = [
        sheet
        for sheet in visible_sheets
        if any(len(row) > 1 for row in sheet.iter_rows(max_row=_SAMPLE_ROW_COUNT))
    ]
    if len(table_sheets) > 1:
        _logger.warning(
            f"{path}: reading the sheet {table_sheets[0].title!r}, the first of {len(table_sheets)}."
        )
    return (table_sheets or visible_sheets)[0]


def _open_workbook(path: Path, data_only: bool) -> Any:
    """Open a workbook read-only. With `data_only`, a formula's cell contains its stored result."""
    import openpyxl

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # openpyxl warns about styles, which are not read
        workbook = openpyxl.load_workbook(path, read_only=True, data_only=data_only)
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # some programs record too small a row count, which would truncate the table
    return workbook


def _check_formula_results(path: Path, sheet: Any) -> None:
    """Reject formulas without stored results, which scripts can write and which would read as empty cells."""
    with closing(_open_workbook(path, data_only=False)) as workbook:
        result_cells = chain.from_iterable(sheet.iter_rows(max_row=_SAMPLE_ROW_COUNT))
        source_cells = chain.from_iterable(workbook[sheet.title].iter_rows(max_row=_SAMPLE_ROW_COUNT))
        for result_cell, source_cell in zip(result_cells, source_cells, strict=False):
            if source_cell.data_type == "f" and result_cell.value is None and result_cell.data_type == "n":
                raise InputError(
                    f"{path}: the formula in {source_cell.coordinate} has no stored result. "
                    "Open the file in a spreadsheet program and save it"
                )

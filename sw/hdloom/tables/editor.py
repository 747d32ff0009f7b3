"""Append, update or remove one row of a CSV, xlsx or JSON table, preserving the other rows."""

from __future__ import annotations

import codecs
import csv
import io
import json
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from hdloom.support.atomic_write import write_atomically
from hdloom.support.errors import InputError
from hdloom.tables.block import Header, make_default_column_name
from hdloom.tables.cell_parsing import format_cell, make_name_key, normalise_cell
from hdloom.tables.csv_reader import SEPARATOR_SAMPLE_LINE_COUNT, detect_separator
from hdloom.tables.csv_writer import encode_csv, escape_formulas
from hdloom.tables.json_reader import JSON_LINES_SUFFIX, JSON_SUFFIXES, read_json
from hdloom.tables.parquet_reader import PARQUET_SUFFIXES
from hdloom.tables.reader import UNSUPPORTED_SUFFIXES
from hdloom.tables.xlsx_reader import XLSX_SUFFIXES, select_table_sheet

# openpyxl discards these archive members when it saves a workbook.
_DISCARDED_MEMBER_PATTERN = re.compile(r"xl/(drawings|charts|media|pivot|vbaProject|threadedComments|slicer)")


@dataclass(frozen=True)
class RowEdit:
    """The addition, update or removal of one row."""

    row_number: int | None  # as in `Block.row_numbers`; None appends a row
    cells: Mapping[str, str | float] | None  # by column name, which may be new; None removes the row


def edit_table(path: Path, header: Header, edit: RowEdit) -> None:
    """Apply `edit` to the table at `path`, and replace the file atomically.

    `header` is the header that was read from `path`. If `header.names` is empty, the file is created.
    """
    suffix = path.suffix.lower()
    if suffix in (*PARQUET_SUFFIXES, *UNSUPPORTED_SUFFIXES) and suffix not in JSON_SUFFIXES:
        raise InputError(f"{path}: {suffix} files are not edited. Use CSV, xlsx or JSON")
    if suffix in JSON_SUFFIXES:
        content = _edit_json(path, edit)
    elif suffix in XLSX_SUFFIXES:
        content = _edit_xlsx(path, header, edit)
    else:
        content = _edit_csv(path, header, edit)
    write_atomically(path, content)


def _edit_json(path: Path, edit: RowEdit) -> bytes:
    rows: list[Any] = []
    document, rows = read_json(path) if path.exists() else (rows, rows)
    if edit.row_number is None:
        rows.append(edit.cells)
    elif edit.cells is None:
        del rows[edit.row_number - 1]
    else:
        row = rows[edit.row_number - 1]
        existing_names = {make_name_key(name): name for name in row}
        row.update(
            {existing_names.get(make_name_key(name), name): value for name, value in edit.cells.items()}
        )
    values, indent = (rows, None) if path.suffix.lower() == JSON_LINES_SUFFIX else ([document], 1)
    return "".join(json.dumps(value, indent=indent, ensure_ascii=False) + "\n" for value in values).encode()


def _edit_csv(path: Path, header: Header, edit: RowEdit) -> bytes:
    content = path.read_bytes() if header.names else b""
    lines = io.StringIO(content.decode("utf-8-sig"), newline="").readlines()
    default_separator = "\t" if path.suffix.lower() == ".tsv" else ","
    separator = detect_separator(lines[:SEPARATOR_SAMPLE_LINE_COUNT]) if lines else default_separator
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line_number = {}, 1
    for row in reader:
        rows[line_number], line_number = row, reader.line_num + 1

    names = _merge_column_names(header, edit)
    header_row_number = _find_header_row_number(header, rows.items())
    rows.setdefault(header_row_number, [])[len(header.names) :] = names[len(header.names) :]
    edited_row_number = edit.row_number or max(rows) + 1
    rows.setdefault(edited_row_number, [])
    for row_number, row in rows.items():
        if row_number == edited_row_number or (row_number > header_row_number and row):
            row += [""] * (len(names) - len(row))
    if edit.cells is None:
        del rows[edited_row_number]
    for name, value in (edit.cells or {}).items():
        text = value if isinstance(value, str) else format_cell(value).replace(".", header.decimal_mark)
        rows[edited_row_number][names.index(name)] = escape_formulas([text])[0]
    byte_order_mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    return byte_order_mark + encode_csv(rows.values(), separator, "\r\n" if b"\r\n" in content else "\n")


def _edit_xlsx(path: Path, header: Header, edit: RowEdit) -> bytes:
    import openpyxl

    workbook = _load_editable_workbook(path) if header.names else openpyxl.Workbook()
    sheet = select_table_sheet(path, workbook)
    rows = list(enumerate(([*map(format_cell, row)] for row in sheet.iter_rows(values_only=True)), 1))
    names, header_row_number = _merge_column_names(header, edit), _find_header_row_number(header, rows)
    for column_index in range(len(header.names), len(names)):
        sheet.cell(header_row_number, column_index + 1, names[column_index])
    non_empty_row_numbers = (row_number for row_number, row in rows if "".join(row).strip())
    edited_row_number = edit.row_number or max(non_empty_row_numbers, default=header_row_number) + 1
    if edit.cells is None:
        # Clear the row: deleting it would misalign the hyperlinks and merged cells below it.
        for cell in (cell for cell in sheet[edited_row_number] if cell.value is not None):
            cell.value = cell.hyperlink = None
    for name, value in (edit.cells or {}).items():
        try:
            cell = sheet.cell(edited_row_number, names.index(name) + 1, value)
        except openpyxl.utils.exceptions.IllegalCharacterError as error:
            raise InputError(
                f"{path}: an xlsx file cannot store the control character in {value!r}"
            ) from error
        if isinstance(value, str):
            cell.data_type = "s"  # otherwise a value with a leading = is stored as a formula
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def _load_editable_workbook(path: Path) -> Any:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if not any(map(_DISCARDED_MEMBER_PATTERN.match, archive.namelist())):
            workbook = openpyxl.load_workbook(path, rich_text=True)
            cells = (cell for sheet in workbook.worksheets for cell in chain(*sheet.iter_rows()))
            if all(cell.data_type != "f" for cell in cells):
                return workbook
    raise InputError(
        f"{path} contains formulas, charts, images, notes or macros, which hdloom cannot save without loss. "
        "Edit the file in a spreadsheet program"
    )


def _merge_column_names(header: Header, edit: RowEdit) -> list[str]:
    return [*header.names, *(name for name in edit.cells or () if name not in header.names)]


def _find_header_row_number(header: Header, rows: Iterable[tuple[int, Sequence[str]]]) -> int:
    def matches_header(row: Sequence[str]) -> bool:
        pairs = zip_longest(header.names, row[: len(header.names)], fillvalue="")
        return all(
            name == (normalise_cell(cell) or make_default_column_name(column_index))
            for column_index, (name, cell) in enumerate(pairs)
        )

    return next((row_number for row_number, row in rows if matches_header(row)), 1)

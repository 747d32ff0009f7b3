"""Read JSON, JSON Lines or Python dictionaries as a table: an object is a row, and its keys are columns."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hdloom.support.errors import InputError
from hdloom.tables.block import Block, Header
from hdloom.tables.cell_parsing import format_cell, make_name_key

JSON_LINES_SUFFIX = ".jsonl"
JSON_SUFFIXES = (".json", JSON_LINES_SUFFIX)


def read_json(path: Path) -> tuple[Any, list[Any]]:
    """Return the parsed document and its list of rows: the document itself, or its only list-valued key."""
    line_index = 0
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() == JSON_LINES_SUFFIX:
            document = []
            for line_index, line in enumerate(text.split("\n")):  # noqa: B007 (used in the error message)
                document += [json.loads(line)] if line.strip() else []
        else:
            document = json.loads(text)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {line_index + error.lineno}: invalid JSON ({error.msg})") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path} contains JSON that cannot be parsed ({error})") from error
    candidates = document.values() if isinstance(document, dict) else [document]
    row_lists = [value for value in candidates if isinstance(value, list)]
    if len(row_lists) != 1:
        raise InputError(f"{path} must contain exactly one list of objects, with an object for each row")
    return document, row_lists[0]


def build_object_block(source: str, objects: Sequence[Any]) -> Block:
    """Return a block with one row per mapping in `objects`. `source` names the table in messages.

    An absent key is an empty cell. Keys with the same name key, such as `Flow Rate` in one object and
    `flow_rate` in another, are one column.
    """
    names_by_key: dict[str, str] = {}
    rows = []
    for item_number, item in enumerate(objects, 1):
        if not isinstance(item, Mapping):
            raise InputError(
                f"{source}, item {item_number}: {repr(item)[:60]} is not an object of names and values"
            )
        row = {
            names_by_key.setdefault(make_name_key(str(name)), str(name)): value
            for name, value in item.items()
        }
        if len(row) < len(item):
            raise InputError(f"{source}, item {item_number} has two keys that differ only in case or spacing")
        rows.append(row)
    return _ObjectBlock(Header(source, tuple(names_by_key.values()), "item"), range(1, len(rows) + 1), rows)


@dataclass(frozen=True)
class _ObjectBlock(Block):
    rows: list[dict[str, Any]]

    def read_texts(self, column_index: int) -> list[str]:
        """Return a column's values, formatted by `format_cell`."""
        return [format_cell(row.get(self.header.names[column_index])) for row in self.rows]

import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from hdloom import Model
from hdloom.datasets import npz_reader
from hdloom.datasets.batches import read_batches, read_labelled_samples, read_samples
from hdloom.support.errors import InputError
from hdloom.tables import block, csv_reader, header_detection
from hdloom.tables.reader import read_table
from support.machine_table import HEADER, format_csv, generate_machine_rows, write_csv
from support.paths import FILES_DIRECTORY

MODEL = Model.load(FILES_DIRECTORY / "machines-v1.safetensors")
ROWS = generate_machine_rows(400)
COMMA_CSV = format_csv([HEADER, *ROWS])
SEMICOLON_CSV = format_csv([HEADER, *ROWS], ";")
EXPECTED_X = np.array(
    [
        [float(row[2]), float(row[3]), *(row[4] == site for site in ("New York", "Oslo", "Zürich"))]
        for row in ROWS
    ]
)


@pytest.fixture(autouse=True, params=[True, False], ids=["loadtxt", "csv"])
def small_blocks(request, monkeypatch):
    """Split a few hundred rows into several blocks, with `np.loadtxt` and with the board's csv fallback."""
    monkeypatch.setattr(block, "BLOCK_CELL_COUNT", 300)
    monkeypatch.setattr(header_detection, "_SAMPLE_CELL_COUNT", 60)
    monkeypatch.setattr(csv_reader, "_LOADTXT_IS_FAST", request.param)


@pytest.fixture
def write_table(tmp_path):
    def write_file(content, file_name="table.csv"):
        (tmp_path / file_name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / file_name

    return write_file


def replace_cell(row_index, column_name, cell):
    """Return the table as CSV text, with one cell replaced by `cell`."""
    rows = [list(row) for row in ROWS]
    rows[row_index][HEADER.index(column_name)] = cell
    return format_csv([HEADER, *rows])


EQUIVALENT_TABLES = {
    "commas": COMMA_CSV,
    "tabs": COMMA_CSV.replace(",", "\t"),
    "semicolons": SEMICOLON_CSV,
    "decimal commas": SEMICOLON_CSV.replace(".", ","),
    "thousands points": re.sub(r";(\d)(\d{3},)", r";\1.\2", SEMICOLON_CSV.replace(".", ",")),
    "thousands commas": re.sub(r",(\d)(\d{3}\.\d),", r',"\1,\2",', COMMA_CSV),
    "minus signs": COMMA_CSV.replace(",-", ",−"),
    "BOM and CRLF": "\ufeff" + COMMA_CSV.replace("\n", "\r\n"),
    "no final newline": COMMA_CSV[:-1],
    "title": "Readings, week 3\n\nExported by,me\n" + COMMA_CSV,
    "two header rows": "About,,Readings,,,\n" + COMMA_CSV,
    "empty rows": COMMA_CSV.replace("broken\n", "broken\n,,,,,\n  \n\n"),
    "rows of separators": COMMA_CSV.replace("broken\n", "broken\n,,,,,\n"),
    "spaces": COMMA_CSV.replace(",", " , "),
    "letter case": COMMA_CSV.upper().replace("TEMP_C", "Temp C"),
    "quotes": format_csv([[f'"{cell}"' for cell in row] for row in [HEADER, *ROWS]]),
    "line breaks in cells": format_csv([[*HEADER, "note"], *([*row, '"a\nb\n"'] for row in ROWS)]),
    "trailing separator": COMMA_CSV.replace("\n", ",\n"),
    "index column": format_csv([["", *HEADER], *([index, *row] for index, row in enumerate(ROWS))]),
    "reversed columns": format_csv([row[::-1] for row in [HEADER, *ROWS]]),
    "no header": format_csv([row[2:5] for row in ROWS]),
}


@pytest.mark.parametrize("text", EQUIVALENT_TABLES.values(), ids=EQUIVALENT_TABLES)
def test_reader_gives_identical_samples_for_equivalent_csv(write_table, text):
    assert np.array_equal(read_samples(write_table(text), MODEL.schema), EXPECTED_X)


@pytest.mark.parametrize("file_name", ["table.xlsx", "table.parquet"])
def test_xlsx_and_parquet_readers_match_csv(write_table, tmp_path, file_name):
    frame = pd.read_csv(write_table(COMMA_CSV), parse_dates=["date"])
    if file_name.endswith("xlsx"):
        frame.to_excel(tmp_path / file_name, startrow=2)
    else:
        frame.to_parquet(tmp_path / file_name)
    x, labels = read_labelled_samples(tmp_path / file_name, MODEL.schema)
    assert np.array_equal(x, EXPECTED_X) and labels.tolist() == [row[-1] for row in ROWS]


def test_xlsx_reader_rejects_formula_without_stored_result(tmp_path):
    pd.DataFrame([[1, "=A2*2", "Oslo"]], columns=HEADER[2:5]).to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.raises(InputError, match="formula in B2"):
        read_samples(tmp_path / "a.xlsx", MODEL.schema)


@pytest.mark.parametrize("token", ["", "NA", "n/a", "?"])
def test_reader_keeps_and_reports_row_with_missing_value(write_table, caplog, token):
    x = read_samples(write_table(replace_cell(300, "pressure", token)), MODEL.schema)
    assert np.argwhere(x != EXPECTED_X).tolist() == [[300, 1]] and np.isnan(x[300, 1])
    assert "1 of 400 rows" in caplog.text and "'pressure'" in caplog.text


@pytest.mark.parametrize("row_index", [5, 89, 300, 399])
def test_reader_reports_empty_row_unless_trailing(write_table, caplog, row_index):
    read_samples(write_table(COMMA_CSV + ",,,,,\n\n"), MODEL.schema)
    assert not caplog.text
    read_samples(
        write_table(format_csv([HEADER, *ROWS[:row_index], [""] * 6, *ROWS[row_index:]])), MODEL.schema
    )
    assert caplog.text.count("empty rows") == 1 and f"first line {row_index + 2}." in caplog.text


@pytest.mark.parametrize(
    ("text", "is_ambiguous"),
    [
        ("0,1,2\n0.5,0.1,1\n0.2,0.7,0\n", True),
        ("red,round\nblue,flat\ngreen,oval\n", True),
        ("0,1,2,label\n5,3,9,a\n2,8,1,b\n", False),
        ("size,shape\n3,flat\n4,oval\n", False),
    ],
)
def test_reader_reports_ambiguous_header(write_table, caplog, text, is_ambiguous):
    assert read_table(write_table(text))[0].header.is_named
    assert ("line 1 is read as the header" in caplog.text) == is_ambiguous


def test_unknown_category_is_read_as_missing_value(write_table):
    assert np.isnan(read_samples(write_table(replace_cell(300, "site", "Lima")), MODEL.schema)[300, 2:]).all()


INVALID_TABLES = {
    "line 302, column 'temp_c': 'warm' is not a number": replace_cell(300, "temp_c", "warm"),
    "line 302, column 'temp_c' contains infinity": replace_cell(300, "temp_c", "-inf"),
    "line 302 has 7 cells": replace_cell(300, "temp_c", "1,5"),
    "line 302: a quote": replace_cell(300, "site", '"Oslo'),
    "line 401 has 3 cells": COMMA_CSV[: COMMA_CSV.rindex(ROWS[-1][3]) - 1],
    "line 402 is a row of totals": COMMA_CSV + "Total,,5,6,,\n",
    "line 2 contains units": COMMA_CSV.replace("state\n", "state\n,,°C,kPa,,\n"),
    "lacks the model's 'pressure'": COMMA_CSV.replace("pressure", "flow"),
    "2 columns named 'pressure'": COMMA_CSV.replace("date", "pressure"),
    "could mean 1.234 or 1234": "temp_c;pressure;site\n5;1.234;Oslo\n",
    "has no header": format_csv([row[2:] for row in ROWS]),
    "not UTF-8": COMMA_CSV.encode("cp1252"),
    "no rows": format_csv([HEADER]),
    "is empty": "\n",
}


@pytest.mark.parametrize(("message", "text"), INVALID_TABLES.items(), ids=INVALID_TABLES)
def test_reader_rejects_invalid_table_with_cause(write_table, message, text):
    with pytest.raises(InputError, match=message):
        read_samples(write_table(text), MODEL.schema)


@pytest.mark.parametrize("file_name", ["a.xlsx", "a.parquet", "a.npz", "a.xls"])
def test_reader_rejects_content_that_mismatches_suffix(write_table, file_name):
    with pytest.raises(InputError, match=file_name):
        read_samples(write_table(COMMA_CSV, file_name), MODEL.schema)


@pytest.mark.parametrize(
    ("text", "has_header"),
    [
        ("0,1,2,label\n5,3,9,a\n2,8,1,b\n", True),
        ("0,1,2\n0.5,0.1,1\n0.2,0.7,0\n", True),
        ("400,410,420,fruit\n0.5,0.1,0.3,1\n0.2,0.7,0.1,2\n", True),
        ("colour,shape\nred,round\nred,flat\n", True),
        ("red,round\nred,flat\nblue,round\n", False),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", False),
        ("0,1,2\n5,3,1\n", False),
        ("?,3.5,1\n4.9,3.0,0\n", False),
        ("1.5  2.5 a\n3.5  4.5 b\n", False),
    ],
)
def test_reader_distinguishes_header_from_data_row(write_table, text, has_header):
    first_block, _ = read_table(write_table(text))
    assert first_block.header.is_named == has_header and len(first_block) == text.count("\n") - has_header
    assert len(first_block.header.names) > 1


def test_reader_parses_integers_exactly_with_missing_values(tmp_path):
    values = np.random.default_rng(0).integers(-999, 999, (400, 12)).astype(float)
    values[350, [0, 5, 6, 7, 11]] = np.nan
    rows = [["" if np.isnan(value) else int(value) for value in row] for row in values]
    _, blocks = read_table(write_csv(tmp_path / "table.csv", rows))
    assert np.array_equal(
        np.vstack([table_block.read_numbers(list(range(12))) for table_block in blocks]),
        values,
        equal_nan=True,
    )


def test_peak_memory_is_independent_of_row_count(write_table):
    def measure_peak_memory(repeat_count):
        path = write_table(COMMA_CSV + format_csv(ROWS) * repeat_count)
        tracemalloc.start()
        try:
            assert sum(len(batch.x) for batch in read_batches(path, MODEL.schema)) == 400 * (repeat_count + 1)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert measure_peak_memory(19) < 1.5 * measure_peak_memory(1)


@pytest.mark.parametrize("order", "CF")
def test_npz_reader_selects_test_split(tmp_path, monkeypatch, order):
    monkeypatch.setattr(npz_reader, "_CHUNK_BYTE_COUNT", 1000)
    np.savez_compressed(tmp_path / "a.npz", x_train=EXPECTED_X * 0, X_test=np.array(EXPECTED_X, order=order))
    assert np.array_equal(read_samples(tmp_path / "a.npz", MODEL.schema), EXPECTED_X)
    assert np.array_equal(read_samples(tmp_path / "a.npz", MODEL.schema, limit=70), EXPECTED_X[:70])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x_train": EXPECTED_X}, "no array 'x_test'"),
        ({"x": EXPECTED_X}, "no array 'y'"),
        ({"x": EXPECTED_X, "y": np.zeros(3)}, "each of 400 rows"),
        ({"x": EXPECTED_X.astype(object)}, "pickled"),
        ({"x": EXPECTED_X[:, :2], "y": np.zeros(400)}, "takes 5 features"),
    ],
)
def test_npz_reader_rejects_invalid_arrays(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_labelled_samples(tmp_path / "a.npz", MODEL.schema)

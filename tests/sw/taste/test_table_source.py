import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hdloom.taste import encode_catalogue, read_profile
from support.cli_runner import run_cli_expecting_error
from support.teas import TAGS_SCHEMA

TABLE_WRITERS = {
    "semicolons.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
    "upper_case.tsv": lambda frame, path: frame.rename(columns=str.upper).to_csv(path, sep="\t", index=False),
    "offset_header.xlsx": lambda frame, path: frame.to_excel(path, startrow=2, index=False),
    "list.json": lambda frame, path: frame.to_json(path, orient="records"),
    "lines.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "typed.parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.parametrize("name", TABLE_WRITERS)
def test_all_table_formats_give_same_catalogue_and_history(working_directory, catalogue, profile, name):
    TABLE_WRITERS[name](pd.read_csv("teas.csv"), name)
    assert np.array_equal(
        encode_catalogue(name, TAGS_SCHEMA).compute_unit_vectors(slice(None)),
        catalogue.compute_unit_vectors(slice(None)),
    )
    TABLE_WRITERS[name](pd.read_csv("tastings.csv"), name)
    assert read_profile(name, catalogue).tastings == profile.tastings


def test_ids_are_compared_as_strings(working_directory, tea_rows):
    record_ids = ["007", "7", "NA", "1317117395053", "12345678901234567890"]
    pd.DataFrame(
        [{**row, "id": record_id} for row, record_id in zip(tea_rows, record_ids, strict=False)]
    ).to_csv("a.csv")
    catalogue = encode_catalogue("a.csv", TAGS_SCHEMA)
    Path("a.json").write_text(
        json.dumps([{"id": record_id, "verdict": "liked"} for record_id in (7, int(record_ids[-1]), "007")])
    )
    assert catalogue.records.ids == record_ids and read_profile("a.json", catalogue).row_indices == [1, 4, 0]


@pytest.mark.parametrize(
    ("name", "original", "mutated", "location", "expected_message"),
    [
        ("tastings.csv", "o04,", "o99,", "line 3, column 'tea_id'", "'o99'"),
        ("tastings.csv", "o04,", "1.31712E+12,", "line 3, column 'tea_id'", "'1.31712E+12' is an id that a"),
        ("tastings.csv", "o04,", "o05,", "line 3, column 'tea_id'", "another record, 'Jade Iron Goddess'"),
        ("tastings.csv", "g03,Sencha", ",Senhca", "line 4, column 'title'", "Did you mean 'Sencha'"),
        ("tastings.csv", "Sencha,disliked", "Sencha,meh", "line 4, column 'verdict'", "'meh'"),
        ("tastings.csv", "disliked,2", "disliked,-2", "line 4, column 'strength'", "not -2"),
        ("teas.csv", "g02,", "g01,", "line 3, column 'id'", "'g01' duplicates the id of line 2"),
        ("teas.csv", "g02,", "1.31712E+12,", "line 3, column 'id'", "'1.31712E+12' is an id that a"),
        ("teas.csv", "g02,", ",", "line 3, column 'id'", "empty"),
        ("teas.csv", "low,light", "low,burnt", "line 2, column 'roast'", "'burnt' is not a level"),
        ("teas.csv", "300,0.8", "300,80", "line 2, column 'elevation_confidence'", "'80'"),
        ("teas.csv", "300,0.8", "high,0.8", "line 2, column 'elevation_meters'", "'high'"),
    ],
)
def test_invalid_cell_error_names_file_row_and_value(
    working_directory, name, original, mutated, location, expected_message
):
    Path(name).write_text(Path(name).read_text().replace(original, mutated, 1))
    message = run_cli_expecting_error(
        "taste", "recommend", "teas.csv", "tastings.csv", "--schema", "tagged.toml"
    )
    assert f"{name}, {location}" in message and expected_message in message

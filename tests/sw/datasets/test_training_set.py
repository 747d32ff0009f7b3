import numpy as np
import pandas as pd
import pytest

from hdloom.datasets.training_set import ColumnChoices, read_training_set
from hdloom.support.errors import InputError
from support.machine_table import HEADER, generate_machine_rows, write_csv

ROW_COUNT = 120
PERMUTATION = np.random.default_rng(0).permutation(ROW_COUNT)
NOISE = np.random.default_rng(1).normal(size=ROW_COUNT).round(4)
LABELS = np.arange(ROW_COUNT) // 40


@pytest.fixture
def read_columns(tmp_path):
    def write_and_read_table(columns, **choices):
        path = write_csv(tmp_path / "table.csv", [list(columns), *zip(*columns.values(), strict=True)])
        return read_training_set(path, ColumnChoices(**choices))

    return write_and_read_table


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("", PERMUTATION * 97),
        ("Unnamed: 0", PERMUTATION * 97),
        ("customerId", PERMUTATION * 97),
        ("n", np.arange(ROW_COUNT)),
        ("n", PERMUTATION + 5000),
        ("n", np.cumsum(PERMUTATION + 1)),
        ("n", [f"S-{number}" for number in PERMUTATION]),
        ("n", np.arange(ROW_COUNT) / 50),
        ("when", [f"2024-01-{1 + number % 28:02}T10:00:00" for number in PERMUTATION]),
        ("when", [f"{1 + number % 9} Jan 2024" for number in PERMUTATION]),
        ("when", [f"{1 + number % 9}.01.2024" for number in PERMUTATION]),
        ("when", 1.7e9 + np.cumsum(abs(NOISE)).round(2)),
        ("time", np.cumsum(abs(NOISE)).round()),
        ("label_name", np.array(["a", "b", "c"])[LABELS]),
        ("notes", [""] * ROW_COUNT),
    ],
)
def test_metadata_column_is_excluded_and_reported(read_columns, name, values):
    training_set = read_columns({name: values, "signal": NOISE, "label": LABELS})
    assert training_set.feature_names == ("signal",) and list(training_set.excluded_columns) == [
        name or "column 1"
    ]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("acid", NOISE),
        ("refractive_index", NOISE),
        ("reaction_time", abs(NOISE)),
        ("sorted_by", np.sort(NOISE)),
        ("salary", PERMUTATION**2 + 30_000),
        ("age", PERMUTATION // 3),
        ("hertz", 1.5e9 + PERMUTATION * 1e3),
        ("colour", np.array(["red", "None", "NA"])[PERMUTATION % 3]),
    ],
)
def test_measurement_column_is_retained(read_columns, name, values):
    assert read_columns({name: values, "label": LABELS}).feature_names == (name,)


def test_column_choices_override_inferred_roles(read_columns):
    table = dict(zip(HEADER, zip(*generate_machine_rows(), strict=True), strict=True))
    assert read_columns(table, label="state").feature_names == ("temp_c", "pressure", "site")
    assert read_columns(table, label="last", features=["ID,temp_c"]).feature_names == ("id", "temp_c")
    assert read_columns(table, label="6", ignore=["site", "pressure"]).feature_names == ("temp_c",)
    grouped = read_columns(table, label="state", group="site")
    assert grouped.feature_names == ("temp_c", "pressure") and len(set(grouped.groups)) == 3
    categorical = read_columns({"zone_id": PERMUTATION % 2 + 7, "label": LABELS}, categorical=["zone_id"])
    assert categorical.categories == {"zone_id": ("7", "8")} and np.array_equal(
        categorical.x[:, 1], PERMUTATION % 2
    )


def test_label_inferred_from_values_preserves_leading_zeros(read_columns):
    training_set = read_columns({"code": np.array(["007", "7", "08"])[LABELS], "signal": NOISE})
    assert training_set.label_name == "code" and training_set.classes.tolist() == ["007", "08", "7"]


@pytest.mark.parametrize("name", ["sex", "class"])
def test_ambiguous_label_is_rejected(read_columns, name):
    with pytest.raises(InputError, match=f"'{name}', 'survived'.*--label"):
        read_columns({"fare": NOISE, name: PERMUTATION % 2, "survived": LABELS % 2})


@pytest.mark.parametrize(
    ("cells", "expected_classes"),
    [
        (["NA", "None", "nan"], ["NA", "None", "nan"]),
        (["-1", "10", "2"], [-1, 2, 10]),
        (["worn", " Worn ", "ok"], ["ok", "worn"]),
        (["a", "A", "Aa"], ["A", "Aa", "a"]),
        (["1", "1.0", "2"], [1, 2]),
    ],
)
def test_labels_preserve_spelling_and_merge_variants(read_columns, cells, expected_classes):
    assert (
        read_columns({"signal": NOISE, "label": np.array(cells)[LABELS]}).classes.tolist() == expected_classes
    )


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": NOISE, "label": ["x"] * ROW_COUNT}, "are all 'x'"),
        ({"a": NOISE, "label": NOISE}, "like a measurement"),
        ({"a": NOISE, "label": ["x", "y", ""] * 40}, "line 4, column 'label' is empty"),
        ({"a": [*NOISE[1:], "invalid"], "label": LABELS}, "line 121, column 'a': 'invalid'.*--ignore"),
        ({"a": [f"{number} kg" for number in PERMUTATION], "label": LABELS}, "kg' is not a number"),
        ({"id": PERMUTATION, "label": LABELS}, "no features"),
        ({"a": np.arange(600) % 7, "label": np.arange(600) // 2}, "limit is 256"),
        ({**{f"f{index}": "ab" for index in range(17_000)}, "label": "xy"}, "16,384"),
    ],
)
def test_invalid_training_table_is_rejected(read_columns, columns, message):
    with pytest.raises(InputError, match=message):
        read_columns(columns)


def test_parquet_training_set_matches_csv(read_columns, tmp_path):
    columns = {
        "a": NOISE,
        "on": PERMUTATION % 2 == 0,
        "site": np.array(["x", "y"])[PERMUTATION % 2],
        "label": LABELS,
    }
    pd.DataFrame(columns, PERMUTATION * 97).astype({"site": "category"}).to_parquet(
        tmp_path / "table.parquet"
    )
    parquet_set = read_training_set(tmp_path / "table.parquet", ColumnChoices())
    csv_set = read_columns(columns)
    assert np.array_equal(parquet_set.x, csv_set.x)
    assert parquet_set.classes.tolist() == csv_set.classes.tolist() == [0, 1, 2]


def test_npz_training_set_reads_only_training_split(tmp_path):
    pickled_array = np.array([None])
    np.savez(
        tmp_path / "a.npz",
        x_train=np.c_[NOISE],
        y_train=LABELS + 5,
        subject_train=PERMUTATION,
        x_test=pickled_array,
    )
    training_set = read_training_set(tmp_path / "a.npz", ColumnChoices(group="subject"))
    assert training_set.classes.tolist() == [5, 6, 7] and np.array_equal(training_set.groups, PERMUTATION)

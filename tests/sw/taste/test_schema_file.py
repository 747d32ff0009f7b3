import pytest

from hdloom.support.errors import InputError
from hdloom.taste import TEA_SCHEMA, format_schema, read_schema


def test_formatted_schema_round_trips(tmp_path):
    schema = TEA_SCHEMA.add_pair_field("class", "roast")
    (tmp_path / "a.toml").write_text(format_schema(schema), encoding="utf-8-sig", newline="\r\n")
    assert read_schema(tmp_path / "a.toml") == schema


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "1 to 32"),
        ("[fields.a\n", "not TOML.*line 1"),
        ('[fields.a]\nkind = "colour"', "field 'a': kind must be one of"),
        ('[fields.a]\nkind = "tags"\nwieght = 1', "no setting 'wieght'"),
        ('[fields.a]\nkind = "tags"\nweight = -1', "weight must be a number"),
        ('[fields.a]\nkind = "number"\nrange = [5, 1]', "range must be"),
        ('[fields.a]\nkind = "levels"\nlevels = ["x", "X"]', "distinct names"),
        ('[fields.a]\nkind = "pair"\nof = ["b", "c"]', "cannot bind 'b'"),
        ('dim = 1_000_000_000\n[fields.a]\nkind = "tags"', "16,384"),
    ],
)
def test_invalid_schema_error_names_file_and_cause(tmp_path, text, expected_message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=rf"a\.toml.*{expected_message}"):
        read_schema(tmp_path / "a.toml")

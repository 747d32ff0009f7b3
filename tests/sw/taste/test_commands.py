import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from hdloom import taste
from support.cli_runner import run_cli, run_cli_expecting_error
from support.teas import TAGS_SCHEMA

INPUT_FILES = ("teas.safetensors", "tastings.csv")
pytestmark = pytest.mark.usefixtures("working_directory")


def run_recommend(*arguments):
    return json.loads(run_cli("taste", "recommend", *arguments, "--json"))["recommendations"]


def test_recommend_matches_library_for_table_and_encoded_catalogue(profile):
    run_cli("taste", "encode", "teas.csv", "--schema", "tagged.toml", "-o", "new.safetensors")
    expected = [
        {"id": record.id, "title": record.title, "score": record.score}
        for record in taste.recommend(profile, 3)
    ]
    assert run_recommend("teas.csv", INPUT_FILES[1], "--schema", "tagged.toml", "--top", 3) == expected
    assert run_recommend("new.safetensors", INPUT_FILES[1], "--top", 3) == expected
    assert run_cli("taste", "schema", "new.safetensors") == taste.format_schema(TAGS_SCHEMA)


@pytest.mark.parametrize(
    "flags",
    [
        "--lambda 1",
        "--half-life 2",
        "--prototypes 3",
        "--confidence 4",
        "--pair class,roast=0.3",
        "--diversity 0.5",
        "--until 5",
        "--tune",
    ],
)
def test_scoring_option_changes_default_ranking(flags):
    assert run_recommend(*INPUT_FILES, *flags.split()) != run_recommend(*INPUT_FILES)


def test_tuned_schema_matches_tune_flag():
    run_cli("taste", "tune", *INPUT_FILES, "-o", "tuned.toml")
    assert run_recommend(*INPUT_FILES, "--schema", "tuned.toml") == run_recommend(*INPUT_FILES, "--tune")


def test_add_and_correct_change_ranking_and_remove_restores_it():
    initial_ranking = run_recommend(*INPUT_FILES)
    top_title = initial_ranking[0]["title"]
    run_cli("taste", "add", *INPUT_FILES, top_title, "liked", "--strength", 2)
    after_like = run_recommend(*INPUT_FILES)
    assert top_title not in [row["title"] for row in after_like]
    assert "It was liked 2" in run_cli("taste", "correct", *INPUT_FILES, top_title, "disliked")
    assert run_recommend(*INPUT_FILES) != after_like
    run_cli("taste", "remove", *INPUT_FILES, top_title)
    assert run_recommend(*INPUT_FILES) == initial_ranking


def test_explain_matches_recommended_score():
    top_record = run_recommend(*INPUT_FILES)[0]
    explanation = json.loads(run_cli("taste", "explain", *INPUT_FILES, top_record["id"], "--json"))
    assert explanation["score"] == pytest.approx(top_record["score"], abs=1e-06)
    assert len(explanation["by_tasting"]) == 8
    assert (
        f"{top_record['score']:+.4f}"
        in run_cli("taste", "explain", *INPUT_FILES, top_record["title"]).splitlines()[-1]
    )


def test_recommend_ranks_each_profile():
    Path("two.csv").write_text("user,id,verdict\nAna,g03,liked\nBo,b06,liked\n")
    recommendations = run_recommend(INPUT_FILES[0], "two.csv", "--top", 1)
    assert [(row["profile"], row["id"][0]) for row in recommendations] == [("Ana", "g"), ("Bo", "b")]
    assert [row["id"] for row in run_recommend(INPUT_FILES[0], "two.csv", "--top", 1, "--profile", "bo")] == [
        recommendations[1]["id"]
    ]


def test_titles_are_escaped_in_csv_and_terminal_output():
    text = Path("teas.csv").read_text().replace("Gyokuro", "=SUM(A1)").replace("Matcha", "\x1b[2JMatcha")
    Path("teas.csv").write_text(text)
    command = ("taste", "similar", "teas.csv", "Sencha", "--schema", "tagged.toml")
    assert "'=SUM(A1)" in [row["title"] for row in csv.DictReader(run_cli(*command, "--csv").splitlines())]
    assert " [2JMatcha" in run_cli(*command)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (("recommend", "teas.csv", INPUT_FILES[1]), "requires a schema"),
        (("recommend", *INPUT_FILES, "--schema", "coffee"), "schema file coffee not found"),
        (("recommend", *INPUT_FILES, "--schema", "tea"), "encoded with another schema"),
        (("recommend", *INPUT_FILES, "--pair", "class"), "--pair must have the form class,roast"),
        (("add", *INPUT_FILES, "Sencha", "liked", "--strength", -1), "not -1"),
        (("add", *INPUT_FILES, "Sencha", "superb"), "'superb' is not a verdict"),
        (("add", INPUT_FILES[0], "teas.csv", "Sencha", "liked"), "no column 'verdict'"),
        (("remove", *INPUT_FILES, "Keemun"), "no tasting"),
        (("page", *INPUT_FILES, "-o", INPUT_FILES[1]), "would overwrite"),
        (("encode", INPUT_FILES[0], "-o", "teas.csv"), ".safetensors"),
    ],
)
def test_rejected_command_changes_no_file(working_directory, arguments, expected_message):
    original_contents = {path: path.read_bytes() for path in working_directory.iterdir()}
    assert expected_message in run_cli_expecting_error("taste", *arguments)
    assert {path: path.read_bytes() for path in working_directory.iterdir()} == original_contents


def test_help_and_encoded_catalogue_import_no_large_dependency():
    script = f"""
import sys
from hdloom.cli.main import main
main(["taste", "recommend", "--help"], standalone_mode=False)
assert "numpy" not in sys.modules
for command in (["recommend"], ["explain", "g01"], ["add", "g01", "liked"]):
    main(["taste", command[0], *{INPUT_FILES}, *command[1:]], standalone_mode=False)
assert not set(sys.modules) & {{"torch", "huggingface_hub", "scipy", "pandas", "plotly", "openpyxl"}}
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)

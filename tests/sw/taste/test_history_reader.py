from pathlib import Path

import pytest

from hdloom.support.errors import InputError
from hdloom.taste import Tasting, encode_catalogue, read_history, read_profile
from support.teas import TAGS_SCHEMA


def test_history_accepts_titles_and_sequence_without_strengths(working_directory, catalogue):
    Path("a.csv").write_text("sequence,title,verdict\n2,dragon  well,Like\n1,Sencha,disliked\n")
    assert read_profile("a.csv", catalogue).tastings == [Tasting("g03", "disliked"), Tasting("g01", "liked")]


def test_history_groups_tastings_by_profile(catalogue):
    history = [{"user": user, "id": "g01", "verdict": "liked"} for user in ("Ana", "Bo", "ana")]
    tastings = read_history(history, catalogue.records, TAGS_SCHEMA).group_tastings()
    assert {name: len(profile_tastings) for name, profile_tastings in tastings.items()} == {"Ana": 2, "Bo": 1}
    with pytest.raises(InputError, match="'Ana', 'Bo' with --profile"):
        read_profile(history, catalogue)


def test_ambiguous_title_is_rejected(tea_rows):
    catalogue = encode_catalogue([tea_rows[0], {**tea_rows[1], "title": tea_rows[0]["title"]}], TAGS_SCHEMA)
    with pytest.raises(InputError, match="matches multiple records: 'g01', 'g02'"):
        read_profile([{"title": "Dragon Well", "verdict": "liked"}], catalogue)

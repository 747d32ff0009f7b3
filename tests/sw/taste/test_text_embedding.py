"""Tests that load the default sentence model, downloading it if it is not cached."""

import json
import sys
from dataclasses import replace

import numpy as np
import pytest

from hdloom import taste
from hdloom.support.errors import InputError, MissingExtraError
from hdloom.taste import TEA_SCHEMA
from hdloom.taste.catalogue import text_embedding
from support.cli_runner import run_cli, run_cli_expecting_error
from support.paths import SHARED_DATA_DIRECTORY
from support.teas import TEAS_PATH, VERSION_1_CATALOGUE_PATH

PUBLISHED_DATA_DIRECTORY = SHARED_DATA_DIRECTORY / "tea"
pytestmark = pytest.mark.xdist_group("text model")


@pytest.fixture(scope="module")
def model():
    return text_embedding._load_model(TEA_SCHEMA.text_model, None)


@pytest.fixture(scope="module")
def published_profile(request):
    if not PUBLISHED_DATA_DIRECTORY.is_dir():
        pytest.skip("Rao's tea data is not in ../shared/data")
    request.getfixturevalue("model")
    return taste.read_profile(
        PUBLISHED_DATA_DIRECTORY / "tastings.csv",
        taste.encode_catalogue(PUBLISHED_DATA_DIRECTORY / "teas.json", TEA_SCHEMA),
    )


def test_rating_weights_and_rankings_match_published_results(published_profile):
    for published_ranking in json.loads((PUBLISHED_DATA_DIRECTORY / "published-rankings.json").read_bytes()):
        profile = taste.Profile(
            published_profile.catalogue, published_profile.tastings[: published_ranking["sequence"]]
        )
        assert profile.compute_total_weight("liked") == published_ranking["positive_vote_weight"]
        assert profile.compute_total_weight("disliked") == published_ranking["negative_vote_weight"]
        expected_ids = [recommendation["tea_id"] for recommendation in published_ranking["recommendations"]]
        actual_ids = [recommendation.id for recommendation in taste.recommend(profile, 5)]
        assert actual_ids[0] == expected_ids[0]
    assert len(profile.tastings) == 15 and set(expected_ids) <= set(actual_ids)


def test_published_data_scores_match_explanations_and_int8(published_profile):
    int8_ranking = taste.recommend(published_profile, 200, taste.Int8Scorer(published_profile.catalogue))
    int8_scores = {recommendation.id: recommendation.score for recommendation in int8_ranking}
    for recommendation in taste.recommend(published_profile, 200):
        assert taste.explain(published_profile, recommendation.id).score == pytest.approx(
            recommendation.score, abs=1e-6
        )
        assert int8_scores[recommendation.id] == pytest.approx(recommendation.score, abs=0.003)


def test_demo_needs_no_input_and_overwrites_no_file(model, tmp_path):
    stdout = run_cli("taste", "demo", "-o", tmp_path / "tea")
    assert "model-written" in stdout and "Votes: 8 for, 4 against" in stdout
    assert sorted(path.name for path in tmp_path.glob("tea/*")) == ["tastings.csv", "teas.csv", "teas.html"]
    assert "already exists" in run_cli_expecting_error("taste", "demo", "-o", tmp_path / "tea")


def test_reencoding_matches_stored_vectors(model):
    stored = taste.open_catalogue(VERSION_1_CATALOGUE_PATH)
    reencoded = taste.encode_catalogue(TEAS_PATH, stored.schema)
    # Another CPU may round an embedding differently, which flips the sign of a near-zero projection.
    products = reencoded.compute_unit_vectors(slice(None)) * stored.compute_unit_vectors(slice(None))
    assert products.sum(axis=1).min() > 0.995


def test_cached_embeddings_skip_loading_local_model(model, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_: tmp_path)
    model.save(str(tmp_path / "mini"), create_model_card=False)
    schema = replace(TEA_SCHEMA, text_model="mini", base_directory=tmp_path)
    phrases = ["honey", "caramel", "wet stone"]
    embeddings = text_embedding.embed_phrases(schema, phrases)
    assert np.allclose(embeddings, model.encode(phrases), atol=1e-5)
    monkeypatch.delattr(text_embedding, "_load_model")
    assert np.array_equal(text_embedding.embed_phrases(schema, phrases[::-1]), embeddings[::-1])


def test_encoding_fails_without_model_or_text_extra(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="cannot load the text model"):
        taste.encode_catalogue(TEAS_PATH, replace(TEA_SCHEMA, text_model=str(tmp_path / "absent")))
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    monkeypatch.delitem(sys.modules, text_embedding.__name__)
    with pytest.raises(MissingExtraError, match=r"\.\[text\]"):
        taste.encode_catalogue(TEAS_PATH, TEA_SCHEMA)

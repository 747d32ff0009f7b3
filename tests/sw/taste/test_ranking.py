import numpy as np
import pytest

from hdloom.support.errors import InputError
from hdloom.taste import (
    Profile,
    ScoringRule,
    Tasting,
    explain,
    find_similar_records,
    recommend,
    recommend_for_profiles,
    score_profiles,
)
from hdloom.taste.ranking.ranking import get_ranking_warning

RULES = {
    "baseline": ScoringRule(),
    "decay": ScoringRule(half_life=2),
    "prototypes": ScoringRule(prototypes=2),
    "confidence": ScoringRule(confidence=3),
    "all": ScoringRule(penalty=0.6, half_life=4, prototypes=2, confidence=1),
}


def compute_scores(profile):
    return next(score_profiles([profile]))[1]


def build_liked_profile(catalogue, records, **rule):
    return Profile(catalogue, [Tasting(record, "liked") for record in records], ScoringRule(**rule))


def get_ids(recommendations):
    return [recommendation.id for recommendation in recommendations]


def test_scores_match_baseline_formula(catalogue, profile):
    unit_vectors = catalogue.compute_unit_vectors(slice(None))

    def compute_prototype(**strengths):
        total = sum(
            strength * unit_vectors[catalogue.records.find_row(name)] for name, strength in strengths.items()
        )
        return total / np.linalg.norm(total)

    liked_prototype = compute_prototype(o01=2, o04=1, o10=2, b06=2, b03=1)
    query = liked_prototype - 0.25 * compute_prototype(g03=2, o08=1, b07=1)
    assert np.abs(compute_scores(profile) - unit_vectors @ query).max() < 1e-6
    assert (profile.compute_total_weight("liked"), profile.compute_total_weight("disliked")) == (8, 4)


def test_recommend_lists_all_unrated_records_in_score_order(catalogue, profile):
    ranking = recommend(profile, 1000)
    rated_ids = {tasting.record for tasting in profile.tastings}
    assert set(get_ids(ranking)) == set(catalogue.records.ids) - rated_ids
    assert ranking == sorted(ranking, key=lambda recommendation: -recommendation.score)
    assert recommend(profile) == ranking[:10]


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_explanation_terms_sum_to_score(catalogue, profile, rule):
    profile = Profile(catalogue, profile.tastings, rule)
    for recommendation in recommend(profile, 1000):
        explanation = explain(profile, recommendation.id)
        assert sum(term.contribution for term in explanation.by_tasting) == pytest.approx(
            recommendation.score, abs=1e-6
        )
        assert sum(explanation.by_field.values()) == pytest.approx(recommendation.score, abs=1e-6)


def test_repeated_tastings_accumulate_and_neutral_verdict_has_no_effect(catalogue):
    repeated = build_liked_profile(catalogue, ["o01", "Sencha", "o01"])
    repeated.add("b01", "neutral", 5)
    combined = Profile(catalogue, [Tasting("o01", "liked", 2), Tasting("g03", "liked")])
    assert np.allclose(compute_scores(repeated), compute_scores(combined), atol=1e-6)


def test_correct_and_remove_leave_no_rounding_error(catalogue, profile):
    initial_scores = compute_scores(profile)
    expected_profile = Profile(catalogue, [*profile.tastings, Tasting("b05", "disliked", 3)])
    profile.add("Keemun", "liked", 3)
    profile.correct_tasting("b05", "disliked")
    assert np.array_equal(compute_scores(profile), compute_scores(expected_profile))
    profile.remove_tasting("b05")
    assert np.array_equal(compute_scores(profile), initial_scores)
    with pytest.raises(InputError, match="no tasting of 'b05'"):
        profile.remove_tasting("b05")


def test_recommend_lists_least_similar_records_with_only_dislikes(catalogue):
    profile = Profile(catalogue, [Tasting("Sencha", "disliked")])
    assert get_ids(recommend(profile, 3)) == get_ids(find_similar_records(catalogue, "Sencha", 100))[:-4:-1]
    assert "no likes" in get_ranking_warning(profile)


def test_empty_ranking_has_warning(catalogue):
    fully_rated_profile = build_liked_profile(catalogue, catalogue.records.ids)
    empty_profile = Profile(catalogue)
    assert recommend(fully_rated_profile) == recommend(empty_profile) == []
    assert "has been rated" in get_ranking_warning(fully_rated_profile)
    assert "taste add" in get_ranking_warning(empty_profile)


def test_batched_rankings_match_individual_rankings(catalogue, profile, monkeypatch):
    monkeypatch.setattr("hdloom.taste.ranking.ranking._MAX_QUERIES_PER_BATCH", 6)
    profiles = [
        Profile(catalogue, profile.tastings[:tasting_count], rule)
        for tasting_count in (0, 3, 10)
        for rule in RULES.values()
    ]
    assert [*map(get_ids, recommend_for_profiles(profiles))] == [
        get_ids(recommend(single_profile)) for single_profile in profiles
    ]


def test_decay_upweights_recent_tastings(catalogue):
    record_ids = ["g01", "g02", "g03", "g04", "b01", "b05"]
    assert recommend(build_liked_profile(catalogue, record_ids))[0].id.startswith("g")
    decaying_profile = build_liked_profile(catalogue, record_ids, half_life=1)
    assert recommend(decaying_profile)[0].id.startswith("b")
    assert decaying_profile.tasting_weights[-3:].tolist() == [0.25, 0.5, 1]


def test_multiple_prototypes_separate_clusters(catalogue):
    profile = build_liked_profile(catalogue, ["g03", "b06", "g04", "b09"], prototypes=2)
    clusters = sorted(sorted(prototype.tasting_indices) for prototype in profile.prototypes["liked"])
    assert clusters == [[0, 2], [1, 3]]
    assert {record_id[0] for record_id in get_ids(recommend(profile, 4))} == {"g", "b"}


def test_confidence_increases_with_similar_tastings(catalogue):
    def compute_confidence(*records):
        profile = build_liked_profile(catalogue, records, confidence=1)
        return profile.compute_confidence(profile.prototypes["liked"][0])

    assert compute_confidence("g03") == pytest.approx(0.5)
    assert (
        0.5
        < compute_confidence("g03", "b07")
        < compute_confidence("g03", "g04")
        < compute_confidence("g03", "g03")
    )


def test_diversity_keeps_first_record_and_reduces_similarity(catalogue):
    def rank_records(diversity):
        record_ids = get_ids(recommend(build_liked_profile(catalogue, ["g03"], diversity=diversity), 5))
        unit_vectors = catalogue.compute_unit_vectors([*map(catalogue.records.find_row, record_ids)])
        return record_ids, (unit_vectors @ unit_vectors.T).mean()

    baseline_ids, baseline_similarity = rank_records(0)
    diversified_ids, diversified_similarity = rank_records(0.6)
    assert diversified_ids[0] == baseline_ids[0]
    assert len(set(diversified_ids)) == 5
    assert diversified_similarity < baseline_similarity - 0.05

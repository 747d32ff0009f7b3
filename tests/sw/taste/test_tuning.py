import numpy as np
import pytest

from hdloom.support.errors import InputError
from hdloom.taste import Field, Profile, Schema, Tasting, encode_catalogue, recommend, tune_schema


def test_tuning_upweights_predictive_field():
    rng = np.random.default_rng(0)
    records = [{"id": index, "kind": index % 5, "box": rng.integers(5)} for index in range(300)]
    catalogue = encode_catalogue(
        records, Schema((Field("kind", "category", 0.2), Field("box", "category", 0.8)), dim=2048)
    )
    profile = Profile(catalogue, [Tasting(str(index), "liked") for index in range(0, 100, 5)])
    result = tune_schema([profile])
    tuned_profile = Profile(catalogue.replace_schema(result.schema), profile.tastings)

    def count_hits(ranked_profile):
        return sum(int(recommendation.id) % 5 == 0 for recommendation in recommend(ranked_profile, 40))

    assert result.tuned_accuracy > result.initial_accuracy
    assert count_hits(profile) < 30
    assert count_hits(tuned_profile) == 40
    with pytest.raises(InputError, match="tuning requires"):
        tune_schema([Profile(catalogue, [Tasting("0", "liked")])])

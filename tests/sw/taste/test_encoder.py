from dataclasses import replace

import numpy as np
import pytest

from hdloom.support.errors import InputError
from hdloom.taste import TEA_SCHEMA, Field, Schema, encode_catalogue
from hdloom.taste.catalogue.hypervectors import HypervectorGenerator
from support.teas import TAGS_SCHEMA


def encode_values(field, values, **options):
    records = [{"id": index, "title": index, field.name: value} for index, value in enumerate(values)]
    return encode_catalogue(records, Schema((field,)), **options)


def compute_cosines(field, values, **options):
    """Return the cosine similarity of the first value with every value."""
    unit_vectors = encode_values(field, values, **options).compute_unit_vectors(slice(None))
    return unit_vectors @ unit_vectors[0]


def test_generated_vector_is_shake_256_of_seed_and_token():
    assert HypervectorGenerator(0, 64).generate_vector("role", "class").tobytes().hex() == "23938af309c142f0"


def test_record_vector_is_independent_of_other_records(catalogue, tea_rows):
    new_record = {**tea_rows[0], "id": "new", "class": "dark", "aroma": "earth; leather"}
    other_catalogue = encode_catalogue([new_record, *tea_rows[:20:-1]], TAGS_SCHEMA)
    assert np.array_equal(
        other_catalogue.compute_unit_vectors(slice(1, None)),
        catalogue.compute_unit_vectors(slice(None, 20, -1)),
    )


def test_different_seed_gives_orthogonal_vector(catalogue, tea_rows):
    reseeded = encode_catalogue(tea_rows[:1], replace(TAGS_SCHEMA, seed=1))
    assert abs(reseeded.compute_unit_vectors([0]) @ catalogue.compute_unit_vectors([0]).T) < 0.05


def test_record_vector_is_weighted_sum_of_bound_values():
    height = Field("height", "number", 0.3, range=(0, 10), steps=11, confidence="height_confidence")
    schema = Schema((Field("kind", "category", 0.5), height, Field("shop", "category", 0.2)))
    catalogue = encode_catalogue(
        [{"id": 1, "kind": "Oolong", "height": 4, "height_confidence": 0.5, "shop": None}], schema
    )
    generator = catalogue.generator
    expected = (
        0.5
        * generator.unpack_signs(generator.generate_vector("role", "kind"))
        * generator.unpack_signs(generator.generate_vector("value", "kind", "oolong"))
    )
    expected += (
        0.15
        * generator.unpack_signs(generator.generate_vector("role", "height"))
        * generator.unpack_signs(generator.encode_levels("height", [4], 11)[0])
    )
    assert np.allclose(catalogue.compute_unit_vectors([0])[0] * catalogue.norms[0], expected)


def test_categories_are_similar_only_when_equal():
    assert compute_cosines(Field("a", "category"), ["Green", " green", "black"]) == pytest.approx(
        [1, 1, 0], abs=0.04
    )


def test_level_similarity_decreases_linearly_including_level_named_none():
    roast = TEA_SCHEMA.fields[4]
    assert compute_cosines(roast, roast.levels) == pytest.approx([1, 2 / 3, 1 / 3, 0], abs=0.04)


def test_numbers_are_clamped_on_linear_and_logarithmic_scales():
    linear = Field("a", "number", range=(0, 100))
    assert compute_cosines(linear, [0, -50, 50, 100, 1e9]) == pytest.approx([1, 1, 0.5, 0, 0], abs=0.04)
    logarithmic = Field("a", "number", range=(1, 100), log=True)
    assert compute_cosines(logarithmic, [1, 0, 10, 100]) == pytest.approx([1, 1, 0.5, 0], abs=0.04)


def test_tags_are_parsed_as_set_in_any_notation():
    equivalent_notations = ["a|b", "B, a, a", ["b", "a"], "['a', 'b']"]
    *equal_cosines, overlap_cosine, disjoint_cosine = compute_cosines(
        Field("a", "tags"), [*equivalent_notations, "a;c", "c;d"]
    )
    assert equal_cosines == pytest.approx([1] * 4)
    assert 0.25 < overlap_cosine < 0.5
    assert abs(disjoint_cosine) < 0.04


def test_text_vector_is_sign_of_projected_mean_embedding():
    embeddings = dict(zip(("honey", "smoke"), np.eye(384, dtype=np.float32), strict=False))
    requested_phrases = []

    def embed_phrases(phrases):
        requested_phrases.extend(phrases)
        return np.stack([embeddings[phrase] for phrase in phrases])

    cosines = compute_cosines(
        Field("a", "text"),
        ["Honey", "honey; HONEY", "honey; smoke", "smoke"],
        embedding_function=embed_phrases,
    )
    assert requested_phrases == ["honey", "smoke"] and cosines == pytest.approx([1, 1, 0.5, 0], abs=0.04)


def test_pair_is_similar_only_when_both_fields_match():
    schema = Schema((Field("a", "category", 0), Field("b", "category", 1))).add_pair_field("a", "b", 1)
    records = [{"id": a + b, "a": a, "b": b} for a, b in ("xp", "xq", "yp")]
    catalogue = encode_catalogue(records, schema.replace_weights({"b": 0}))
    unit_vectors = catalogue.compute_unit_vectors(slice(None))
    assert unit_vectors @ unit_vectors[0] == pytest.approx([1, 0, 0], abs=0.04)


def test_replace_schema_changes_weights_and_pairs_without_table(catalogue, tea_rows):
    schema = TAGS_SCHEMA.replace_weights({"roast": 0.4}).add_pair_field("class", "roast")
    assert np.array_equal(
        catalogue.replace_schema(schema).compute_unit_vectors([3]),
        encode_catalogue(tea_rows, schema).compute_unit_vectors([3]),
    )
    with pytest.raises(InputError, match="differs in: seed"):
        catalogue.replace_schema(replace(TAGS_SCHEMA, seed=1))


def test_empty_record_has_zero_vector_and_logs_warning(caplog):
    catalogue = encode_values(Field("a", "category"), ["x", ""])
    assert not catalogue.compute_unit_vectors([1]).any() and "never recommended: '1'" in caplog.text

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdloom.core.integer_model import IntegerModel
from hdloom.core.limits import MAX_FEATURES, WEIGHT_BITS
from hdloom.support.errors import InputError
from hdloom.verification.random_jobs import generate_random_model, generate_random_samples


@given(
    st.integers(1, 2500),
    st.integers(1, 40),
    st.integers(1, 9),
    st.sampled_from(WEIGHT_BITS),
    st.integers(0, 600),
)
def test_reference_matches_int64_formula(feature_count, dim, class_count, weight_bits, sample_count):
    rng = np.random.default_rng(0)
    model = generate_random_model(rng, feature_count, dim, class_count, weight_bits)
    samples = generate_random_samples(rng, sample_count, feature_count)
    signed_samples = samples.astype(np.int64) - 128 * (samples.dtype == np.uint8)
    sums = signed_samples @ model.encoder_weights.astype(np.int64)
    hypervectors = np.where(sums >= model.thresholds, 1, -1)
    scores = model.bias + hypervectors @ model.class_weights.T.astype(np.int64)
    assert np.array_equal(model.compute_sums(samples), sums)
    assert np.array_equal(model.compute_codes(samples), hypervectors)
    assert np.array_equal(model.compute_scores(samples), scores)
    assert np.array_equal(model.compute_labels(samples), scores.argmax(axis=1))


def test_sums_are_exact_beyond_float32_precision():
    zeros = np.zeros(1, np.int32)
    model = IntegerModel(np.full((MAX_FEATURES, 1), 127, np.int8), zeros, np.ones((1, 1), np.int8), zeros)
    sample = np.full((1, MAX_FEATURES), 127, np.int8)
    sample[0, -1] = 126
    assert model.compute_sums(sample).item() == 127 * (127 * MAX_FEATURES - 1)


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"encoder_weights": np.full((3, 4), 2, np.int8)}, "odd"),
        ({"encoder_weights": np.full((3, 4), 5, np.int8)}, "±3"),
        ({"thresholds": np.zeros(4, np.int64)}, "int32"),
        ({"class_weights": np.zeros((2, 5), np.int8)}, "class_weights must be"),
        ({"bias": np.full(2, -(2**31), np.int32)}, "bias"),
    ],
)
def test_model_rejects_arrays_unsupported_by_hardware(overrides, expected_message):
    with pytest.raises(InputError, match=expected_message):
        replace(generate_random_model(np.random.default_rng(0), 3, 4, 2, 2), **overrides)


@pytest.mark.parametrize("samples", [np.zeros((2, 3)), np.zeros((2, 4), np.int8), np.zeros(3, np.int8)])
def test_model_rejects_samples_with_invalid_dtype_or_shape(samples):
    with pytest.raises(InputError, match="3 features"):
        generate_random_model(np.random.default_rng(0), 3, 4, 2, 8).compute_scores(samples)


def test_thresholding_is_exact_beyond_float32_precision():
    max_sum = 1024 * 128 * 128
    thresholds = np.array([max_sum - 1, max_sum, max_sum + 1, 2**31 - 1, -(2**31)], np.int32)
    model = IntegerModel(
        np.full((1024, 5), -128, np.int8), thresholds, np.ones((2, 5), np.int8), np.zeros(2, np.int32)
    )
    assert model.compute_codes(np.full((1, 1024), -128, np.int8)).tolist() == [[1, 1, -1, -1, 1]]

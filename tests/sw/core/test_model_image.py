from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hdloom.core.config import CONFIGS
from hdloom.core.limits import MAX_CLASSES, MAX_DIM, MAX_FEATURES, WEIGHT_BITS
from hdloom.core.model_image import plan_slices


@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
@given(
    st.integers(1, MAX_FEATURES),
    st.integers(1, MAX_DIM),
    st.integers(1, MAX_CLASSES),
    st.sampled_from(WEIGHT_BITS),
)
@example(MAX_FEATURES, MAX_DIM, MAX_CLASSES, 8)
def test_slices_cover_all_dimensions_and_fit_on_chip(config, feature_count, dim, class_count, weight_bits):
    fake_model = SimpleNamespace(
        feature_count=feature_count, dim=dim, class_count=class_count, weight_bits=weight_bits
    )
    slices = plan_slices(fake_model, config)
    dim_counts = [model_slice.dim_count for model_slice in slices]
    assert [model_slice.start_dim for model_slice in slices] == [0, *np.cumsum(dim_counts[:-1])]
    assert sum(dim_counts) == dim
    for model_slice in slices:
        assert 0 < model_slice.dim_count <= config.slice_dims
        assert model_slice.weight_words <= config.weight_words
        assert model_slice.class_words <= config.class_words

"""The memory image of a model: a sequence of slices, each a range of dimensions that fits in on-chip memory.

A slice consists of a header, thresholds, class biases, class weights and encoder weights, in that order.
Every word is padded to whole beats.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from hdloom.core.bitfields import BitFields, pack_fields
from hdloom.core.config import BEAT_BYTES, DIM_GROUP, Config, ceil_div, round_up
from hdloom.core.integer_model import IntegerModel
from hdloom.core.weight_packing import pack_thresholds, pack_weights

HEADER_BEATS = 2
HEADER_FIELDS: BitFields = {
    "fingerprint": 32,
    "features": 15,
    "last_dim": 10,
    "last_class": 8,
    "last_plane": 3,
    "last_class_word": 12,
    "last_weight_word": 16,
    "body_beats": 20,
    "final": 1,
}


@dataclass(frozen=True)
class ModelSlice:
    """A range of dimensions, and the words that it occupies in the class and weight memories."""

    start_dim: int
    dim_count: int
    class_words: int
    weight_words: int


def plan_slices(model: IntegerModel, config: Config) -> list[ModelSlice]:
    """Split the dimensions of `model` into the fewest slices that fit in `config`.

    The slices are as equal in size as possible, because a narrow slice would stall waiting for samples.
    """
    words_per_dim = config.count_tiles(model.feature_count) * model.weight_bits
    max_dim_count = min(
        config.slice_dims,
        config.weight_words // words_per_dim,
        config.class_words // model.class_count * config.score_dims,
    )
    group_count = ceil_div(model.dim, DIM_GROUP)
    slice_count = ceil_div(group_count, max_dim_count // DIM_GROUP)
    boundaries = [
        min(ceil_div(index * group_count, slice_count) * DIM_GROUP, model.dim)
        for index in range(slice_count + 1)
    ]
    return [
        ModelSlice(
            start_dim=start,
            dim_count=stop - start,
            class_words=model.class_count * ceil_div(stop - start, config.score_dims),
            weight_words=words_per_dim * round_up(stop - start, DIM_GROUP),
        )
        for start, stop in itertools.pairwise(boundaries)
    ]


def pack_model(model: IntegerModel, config: Config) -> np.ndarray:
    """Return the image to store at MODEL_ADDRESS, as a one-dimensional uint8 array."""
    return np.concatenate(
        [_pack_slice(model, model_slice, config) for model_slice in plan_slices(model, config)]
    )


def _pack_slice(model: IntegerModel, model_slice: ModelSlice, config: Config) -> np.ndarray:
    start_dim, dim_count = model_slice.start_dim, model_slice.dim_count

    def extract_padded_dims(array: np.ndarray, multiple: int) -> np.ndarray:
        # A padding dimension's hypervector element is arbitrary, but its class weights are zero.
        padded = np.zeros((*array.shape[:-1], round_up(dim_count, multiple)), array.dtype)
        padded[..., :dim_count] = array[..., start_dim : start_dim + dim_count]
        return padded

    sections = (
        pack_thresholds(extract_padded_dims(model.thresholds, DIM_GROUP), model.weight_bits).astype("<i8"),
        model.bias.astype("<i8"),
        extract_padded_dims(model.class_weights, config.score_dims),
        pack_weights(extract_padded_dims(model.encoder_weights, DIM_GROUP), model.weight_bits, config),
    )
    body = np.concatenate([section.reshape(-1).view(np.uint8) for section in sections])
    header = pack_fields(
        HEADER_FIELDS,
        fingerprint=config.fingerprint,
        features=model.feature_count,
        last_dim=dim_count - 1,
        last_class=model.class_count - 1,
        last_plane=model.weight_bits - 1,
        last_class_word=model_slice.class_words - 1,
        last_weight_word=model_slice.weight_words - 1,
        body_beats=len(body) // BEAT_BYTES,
        final=start_dim + dim_count == model.dim,
    )
    return np.concatenate(
        [np.frombuffer(header.to_bytes(HEADER_BEATS * BEAT_BYTES, "little"), np.uint8), body]
    )

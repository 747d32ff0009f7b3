"""Convert encoder weights and thresholds into the words that the encoder array reads.

The array computes the *negated* sums, least significant bit plane first, so a partial sum initialised to
`threshold - 1` ends negative exactly when the hypervector element is +1. Bit planes of ±1 can represent only
odd numbers. A weight `w` of fewer than 8 bits is encoded as `-w`. An 8-bit weight is encoded as `-(2w + 1)`,
and the lane then adds Σx and halves the result.
"""

from __future__ import annotations

import numpy as np

from hdloom.core.config import BEAT_BYTES, SUM_BITS, TABLE_FEATURES, Config, round_up
from hdloom.core.quantisation import get_max_weight

TABLE_ADDRESS_BITS = TABLE_FEATURES - 1


def get_sum_shift(weight_bits: int) -> int:
    """Return the left shift, in bits, of the hardware's sums. It results from MSB-aligned bit planes."""
    return 0 if weight_bits == 8 else 7 - weight_bits


def pack_weights(encoder_weights: np.ndarray, weight_bits: int, config: Config) -> np.ndarray:
    """Pack int8 `encoder_weights`, shape `(feature_count, dim)`, into weight words.

    Returns uint8, one row per word, ordered by tile, then dimension, then bit plane. From bit 0, a word
    contains each table's address, each tree adder's subtract flag (level by level, from the leaves), and the
    accumulator's subtract flag.
    """
    feature_count, dim = encoder_weights.shape
    tile_count = config.count_tiles(feature_count)
    # Bit p is set if the weight's plane p is -1.
    signs: np.ndarray = np.zeros((tile_count * config.tile_features, dim), np.uint8)
    if weight_bits == 8:
        signs[:feature_count] = encoder_weights.view(np.uint8) ^ 0x80
    else:
        signs[:feature_count] = (encoder_weights + np.int8(get_max_weight(weight_bits))) >> 1
    signs = signs.reshape(tile_count, config.tables, TABLE_FEATURES, dim)

    # Each sign is relative to the first feature of its table or subtree. One XOR processes all planes.
    first_signs = signs[:, :, 0]
    fields = [(signs[:, :, 1:] ^ first_signs[:, :, None]).reshape(tile_count, -1, dim)]
    while first_signs.shape[1] > 1:
        fields.append(first_signs[:, ::2] ^ first_signs[:, 1::2])
        first_signs = first_signs[:, ::2]
    padding_bits = round_up(config.tile_features, 8 * BEAT_BYTES) - config.tile_features
    fields += [first_signs, np.zeros((tile_count, padding_bits, dim), np.uint8)]
    bits = np.ascontiguousarray(np.concatenate(fields, axis=1).transpose(0, 2, 1))

    planes = [
        np.packbits(bits & np.uint8(1 << plane), axis=2, bitorder="little") for plane in range(weight_bits)
    ]
    return np.stack(planes, axis=2).reshape(tile_count * dim * weight_bits, -1)


def pack_thresholds(thresholds: np.ndarray, weight_bits: int) -> np.ndarray:
    """Return the initial value of each partial sum: int64, shape `(dim,)`."""
    shift = get_sum_shift(weight_bits)
    # No sum exceeds `max_sum`, so clipping changes no hypervector, and the difference fits in SUM_BITS.
    max_sum = 1 << (SUM_BITS - 2 - shift)
    return (np.clip(thresholds.astype(np.int64), 1 - max_sum, max_sum + 1) << shift) - 1

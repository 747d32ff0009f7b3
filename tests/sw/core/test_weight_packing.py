import numpy as np
import pytest

from hdloom.core.config import CONFIGS
from hdloom.core.limits import WEIGHT_BITS
from hdloom.core.weight_packing import pack_weights
from hdloom.verification.random_jobs import generate_random_model


@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
@pytest.mark.parametrize("weight_bits", WEIGHT_BITS)
def test_packed_tile_decodes_to_negated_weights(config, weight_bits):
    rng = np.random.default_rng(weight_bits)
    weights = generate_random_model(rng, config.tile_features, 3, 2, weight_bits).encoder_weights
    words = pack_weights(weights, weight_bits, config)
    word_bits = np.unpackbits(words, axis=1, bitorder="little")[:, : config.tile_features]
    relative_signs = 1 - 2 * word_bits.astype(np.int64)
    address_signs, adder_signs = np.split(relative_signs, [4 * config.tables], axis=1)
    signs = adder_signs[:, -1:]
    # Traverse the adder tree from the root. A right child's sign is its parent's times the adder's.
    while (node_count := signs.shape[1]) < config.tables:
        level_signs = adder_signs[:, config.tables - 2 * node_count : config.tables - node_count]
        signs = np.stack([signs, signs * level_signs], axis=2).reshape(len(words), -1)
    planes = signs[:, :, None] * np.insert(address_signs.reshape(len(words), -1, 4), 0, 1, axis=2)
    decoded = np.einsum("dpf,p->fd", planes.reshape(3, weight_bits, -1), 1 << np.arange(weight_bits))
    assert np.array_equal(-decoded, 2 * weights.astype(np.int64) + 1 if weight_bits == 8 else weights)

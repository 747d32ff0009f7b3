import numpy as np
import torch

from hdloom.training.paper.code_cache import CodeCache


def test_cache_stores_one_bit_per_element():
    is_positive = torch.from_numpy(np.random.default_rng(0).random((5, 21)) < 0.5)
    cache = CodeCache(5, 21, torch.device("cpu"))
    cache.write_rows(slice(None), is_positive)
    assert cache.packed_bits.nbytes == 5 * 3
    assert torch.equal(cache.read_rows(torch.tensor([4, 1])), is_positive[[4, 1]] * 2.0 - 1)

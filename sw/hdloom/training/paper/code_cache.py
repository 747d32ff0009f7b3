"""Cache the encoder's output for the epochs in which the encoder weights do not change."""

import torch
from torch import Tensor


class CodeCache:
    """The ±1 hypervectors of a training set, packed eight elements per byte."""

    def __init__(self, row_count: int, dim: int, device: torch.device) -> None:
        self.dim = dim
        self.packed_bits = torch.empty((row_count, -(-dim // 8)), dtype=torch.uint8, device=device)
        self._bit_masks = 1 << torch.arange(8, device=device)
        byte_values = torch.arange(256, device=device)
        self._unpacking_table = (byte_values[:, None] & self._bit_masks).bool().float() * 2 - 1

    def write_rows(self, row_slice: slice, is_positive: Tensor) -> None:
        """Store hypervectors given as booleans of shape `(row_count, dim)`, where true means +1."""
        bits = torch.nn.functional.pad(is_positive, (0, -self.dim % 8)).unflatten(1, (-1, 8))
        self.packed_bits[row_slice] = (bits * self._bit_masks.byte()).sum(2, dtype=torch.uint8)

    def read_rows(self, row_indices: Tensor) -> Tensor:
        """Return the hypervectors at `row_indices`: float32 ±1, shape `(len(row_indices), dim)`."""
        unpacked = torch.nn.functional.embedding(self.packed_bits[row_indices].long(), self._unpacking_table)
        return unpacked.flatten(1)[:, : self.dim]

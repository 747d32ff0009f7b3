"""The training set as tensors, quantised to the accelerator's int8 input format."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hdloom.support.chunking import iterate_chunks

_CHUNK_ELEMENT_COUNT = 1 << 21


@dataclass(frozen=True)
class TensorDataset:
    """Quantised samples and their labels, on one PyTorch device."""

    values: Tensor  # int8, shape (sample_count, feature_count)
    labels: Tensor  # int64 class indices, shape (sample_count,)
    class_count: int

    @classmethod
    def from_arrays(
        cls, values: np.ndarray, labels: np.ndarray, class_count: int, device: torch.device
    ) -> TensorDataset:
        """Copy int8 or uint8 `values` and their `labels` to `device`. uint8 values are offset by -128."""
        signed_values = (values ^ 0x80).view(np.int8) if values.dtype == np.uint8 else values.copy()
        return cls(
            torch.from_numpy(np.ascontiguousarray(signed_values)).to(device),
            torch.tensor(labels, dtype=torch.int64, device=device),
            class_count,
        )

    def __len__(self) -> int:
        return len(self.values)

    @property
    def feature_count(self) -> int:
        """Number of columns of `values`."""
        return self.values.shape[1]

    @property
    def device(self) -> torch.device:
        """Device that holds the tensors."""
        return self.values.device

    def select_rows(self, row_indices: np.ndarray) -> TensorDataset:
        """Return a copy that holds only the samples at `row_indices`."""
        index_tensor = torch.from_numpy(row_indices).to(self.device)
        return TensorDataset(self.values[index_tensor], self.labels[index_tensor], self.class_count)

    def iterate_row_chunks(self, output_width: int = 0) -> Iterator[slice]:
        """Yield row slices that bound the size of temporaries `feature_count` or `output_width` wide."""
        return iterate_chunks(
            len(self), max(1, _CHUNK_ELEMENT_COUNT // max(output_width, self.feature_count))
        )

    def compute_feature_means(self) -> Tensor:
        """Return the mean of each column: float32, shape `(feature_count,)`."""
        # Accumulate in place: per-chunk results would stop the allocator from reusing a chunk's int64 copy.
        totals = torch.zeros(self.feature_count, dtype=torch.int64, device=self.device)
        for chunk in self.iterate_row_chunks():
            totals += self.values[chunk].sum(0, dtype=torch.int64)
        return totals.float() / len(self)

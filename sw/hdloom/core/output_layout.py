"""Layout of a job's output buffer: rows of 32-bit words, in regions padded to whole bursts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hdloom.core.config import BURST_BYTES, Config, ceil_div, round_up
from hdloom.core.model_image import ModelSlice
from hdloom.core.registers import OutputKind

WORD_BYTES = 4


@dataclass(frozen=True)
class OutputLayout:
    """Layout of one kind of output, for a model that is split into `slices`."""

    output: OutputKind
    slices: list[ModelSlice]
    class_count: int
    config: Config

    @property
    def row_word_counts(self) -> list[int]:
        """Words per sample in each region. Sums and hypervectors have one region per slice."""
        if self.output == OutputKind.SUMS:
            return [model_slice.dim_count for model_slice in self.slices]
        if self.output == OutputKind.CODES:
            return [ceil_div(model_slice.dim_count, self.config.score_dims) for model_slice in self.slices]
        # Scores accumulate in the buffer across slices, even if only the labels are requested.
        writes_only_labels = self.output == OutputKind.LABELS and len(self.slices) == 1
        return [1 if writes_only_labels else self.class_count + 1]

    def get_buffer_size(self, sample_count: int) -> int:
        """Return the size in bytes of the output buffer for `sample_count` samples."""
        return sum(_get_region_size(sample_count, word_count) for word_count in self.row_word_counts)

    def unpack_results(self, buffer: np.ndarray, sample_count: int) -> np.ndarray:
        """Return a copy of the results in the uint8 `buffer`, one row per sample.

        Hypervectors are int8 ±1, and other outputs are int32. A row of scores ends with the label.
        """
        regions = []
        for word_count in [1] if self.output == OutputKind.LABELS else self.row_word_counts:
            words = buffer[: sample_count * word_count * WORD_BYTES].view("<i4")
            regions.append(words.reshape(sample_count, word_count))
            buffer = buffer[_get_region_size(sample_count, word_count) :]
        if self.output == OutputKind.CODES:
            regions = [
                self._unpack_hypervectors(region)[:, : model_slice.dim_count]
                for region, model_slice in zip(regions, self.slices, strict=True)
            ]
        return np.concatenate(regions, axis=1)

    def _unpack_hypervectors(self, region: np.ndarray) -> np.ndarray:
        sample_count, word_count = region.shape
        word_bytes = region.view(np.uint8).reshape(sample_count, word_count, WORD_BYTES)
        bits = np.unpackbits(word_bytes, axis=2, count=self.config.score_dims, bitorder="little")
        row_bits = bits.reshape(sample_count, word_count * self.config.score_dims)
        return row_bits.view(np.int8) * np.int8(2) - np.int8(1)


def _get_region_size(sample_count: int, row_word_count: int) -> int:
    return round_up(sample_count * row_word_count * WORD_BYTES, BURST_BYTES)

"""The signal processing that converts a row of inputs to features, before scaling."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdloom.signals.spectrum import compute_spectra, count_spectrum_bins


@dataclass(frozen=True)
class FrontEnd:
    """A serialisable feature extractor. The default is the identity.

    Attributes:
        spectrum_channel_count: Number of equal-length signal windows concatenated in a row. Each is
            replaced by its FFT magnitudes. 0 disables the FFT.
    """

    spectrum_channel_count: int = 0

    @classmethod
    def from_spectrum(cls, spectrum: int | None) -> FrontEnd:
        """Create the front end for the user's `spectrum` setting, where None is equivalent to 0."""
        return cls(int(spectrum or 0))

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any]) -> FrontEnd:
        """Create the front end that a model file's JSON metadata describes."""
        return cls(metadata["spectrum"])

    def to_metadata(self) -> dict[str, Any]:
        """Return the front end's entries in a model file's JSON metadata."""
        return {"spectrum": int(self.spectrum_channel_count)}

    @property
    def is_identity(self) -> bool:
        """Whether the features equal the inputs."""
        return not self.spectrum_channel_count

    def count_features(self, input_count: int) -> int:
        """Return the number of features for `input_count` inputs, or raise `InputError` if it is invalid."""
        if self.is_identity:
            return input_count
        return count_spectrum_bins(input_count, self.spectrum_channel_count)

    def extract_features(self, rows: np.ndarray) -> np.ndarray:
        """Convert float64 `rows`, shape `(row_count, input_count)`, to shape `(row_count, feature_count)`.

        The identity front end returns `rows` without a copy.
        """
        return rows if self.is_identity else compute_spectra(rows, self.spectrum_channel_count)


IDENTITY_FRONT_END = FrontEnd()

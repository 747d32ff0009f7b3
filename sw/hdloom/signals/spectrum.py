"""FFT magnitudes of signal windows, which are independent of the signal's phase."""

from __future__ import annotations

import numpy as np

from hdloom.support.errors import InputError

_MIN_WINDOW_LENGTH = 4
_PRECISION_BITS = 24


def count_spectrum_bins(input_count: int, channel_count: int) -> int:
    """Return the total number of frequency bins for a row of `channel_count` equal-length windows."""
    window_length, remainder = divmod(input_count, max(channel_count, 1))
    if channel_count < 1 or remainder or window_length < _MIN_WINDOW_LENGTH:
        raise InputError(
            f"spectrum={channel_count} requires equal-length windows of at least {_MIN_WINDOW_LENGTH} "
            f"values, but {input_count:,} features do not divide into {channel_count} such windows"
        )
    return channel_count * (window_length // 2 + 1)


def compute_spectra(rows: np.ndarray, channel_count: int) -> np.ndarray:
    """Return each channel's mean, followed by its magnitude at each non-zero frequency.

    `rows` is float64, shape `(row_count, channel_count * window_length)`. The result is float64, shape
    `(row_count, channel_count * (window_length // 2 + 1))`.
    """
    windows = rows.reshape(len(rows), channel_count, rows.shape[1] // channel_count)
    window_length = windows.shape[2]
    means = windows.mean(axis=2, keepdims=True)
    bins = np.abs(np.fft.rfft((windows - means) * _make_tukey_window(window_length))) / window_length
    bins[:, :, :1] = means
    # FFT libraries differ in the least significant bits. Rounding to _PRECISION_BITS below the window's
    # peak gives the same quantised features on the board and on the host.
    exponents = np.frexp(np.abs(windows).max(axis=2, keepdims=True))[1] - _PRECISION_BITS
    bins = np.ldexp(np.rint(np.ldexp(bins, -exponents)), exponents)
    return bins.reshape(len(rows), channel_count * bins.shape[2])


def _make_tukey_window(length: int) -> np.ndarray:
    """Taper `length / 8` values at each end, so that leakage from a strong tone does not mask a weak one."""
    position = np.arange(length, dtype=np.float64) / length
    return np.sin(np.pi / 2 * np.minimum(8 * np.minimum(position, 1 - position), 1)) ** 2

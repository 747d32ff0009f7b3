import numpy as np
import pytest

from hdloom.preprocessing.preprocessor import Preprocessor
from hdloom.signals.front_end import FrontEnd
from hdloom.support.errors import InputError


def draw_normal(*shape):
    """Return standard normal values from a fixed seed."""
    return np.random.default_rng(0).normal(size=shape)


def test_quantise_rounds_to_even_and_saturates():
    preprocessor = Preprocessor(np.array([10.0]), np.array([2.0]), np.array([11.0]))
    values = [10, 10.25, 10.75, 9, np.nan, 74, -55, 1.7e308, -1.7e308]
    assert preprocessor.quantise(np.c_[values]).ravel().tolist() == [0, 0, 2, -2, 2, 127, -128, 127, -128]


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_quantise_passes_8_bit_input_without_copy(dtype):
    x = np.random.default_rng(0).integers(0, 256, (50, 4, 4)).astype(dtype)
    quantised = Preprocessor.fit(x).quantise(x)
    assert np.shares_memory(quantised, x) and quantised.shape == (50, 16)


def test_quantise_maps_float_pixels_like_uint8_pixels():
    pixels = np.random.default_rng(0).integers(0, 256, (200, 9), np.uint8)
    preprocessor = Preprocessor.fit(pixels.astype(float))
    assert preprocessor.quantise(pixels).dtype == np.uint8
    assert np.array_equal(preprocessor.quantise(pixels.astype(float)), pixels.astype(int) - 128)


def test_fit_scales_narrow_integer_columns():
    x = np.random.default_rng(0).integers(0, [2, 5, 250], (200, 3))
    assert np.ptp(Preprocessor.fit(x).quantise(x).astype(int), axis=0).min() > 8


def test_quantise_imputes_training_median():
    x = np.c_[[1, 2, 3, 50, 60, np.nan], np.full(6, np.nan)]
    preprocessor = Preprocessor.fit(x)
    assert preprocessor.fill.tolist() == [3, 0]
    assert np.array_equal(preprocessor.quantise([[np.nan, np.nan]]), preprocessor.quantise([[3, 0]]))


def test_quantise_returns_contiguous_array_without_modifying_input():
    x = np.asfortranarray(draw_normal(40, 5))
    assert Preprocessor.fit(x).quantise(x).flags.c_contiguous
    assert np.array_equal(x, draw_normal(40, 5))


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([[1, 2], [3, np.inf]], r"\[1, 1\] is infinity"),
        ([[1, 2, 3]], "takes 2 features"),
        ([1, 2], "one row for each sample"),
        ([["a", "b"]], "must be numbers"),
        ([[1j, 2]], "real numbers"),
    ],
)
def test_quantise_rejects_invalid_rows(x, message):
    with pytest.raises(InputError, match=message):
        Preprocessor.fit(draw_normal(9, 2)).quantise(x)


def test_fit_rejects_too_many_features():
    with pytest.raises(InputError, match="16,384"):
        Preprocessor.fit(np.zeros((2, 16_385)))


def test_spectrum_peaks_at_channel_frequency_for_any_phase():
    angles = 2 * np.pi * np.arange(64) / 64
    x = np.array(
        [np.r_[np.sin(5 * angles + phase), np.sin(20 * angles + phase) - 0.25] for phase in (0, 1, 2)]
    )
    preprocessor = Preprocessor(np.zeros(66), np.full(66, 100.0), np.zeros(128), front_end=FrontEnd(2))
    spectra = preprocessor.quantise(x).reshape(3, 2, 33)
    assert (spectra.argmax(axis=2) == [5, 20]).all()
    assert (spectra.max(axis=2) == 44).all()  # half the amplitude, times the Tukey window's mean of 7/8
    assert (spectra[:, :, 0] == [0, -25]).all()


def test_spectrum_rejects_unequal_windows():
    with pytest.raises(InputError, match="do not divide into 3"):
        Preprocessor.fit(draw_normal(5, 64), front_end=FrontEnd(3))

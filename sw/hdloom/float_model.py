"""A floating-point model trained outside hdloom, and its post-training quantisation."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import safetensors
import safetensors.numpy

from hdloom.core.integer_model import IntegerModel
from hdloom.core.limits import check_shape
from hdloom.core.quantisation import quantise_class_weights, quantise_columns
from hdloom.datasets.npz_reader import is_npz, open_archive
from hdloom.preprocessing.imputation import impute_missing_values
from hdloom.preprocessing.input_validation import convert_to_matrix
from hdloom.preprocessing.preprocessor import Preprocessor
from hdloom.support.chunking import iterate_chunks
from hdloom.support.errors import InputError
from hdloom.support.formatting import format_truncated_list

# Maps a lower-case array name in a weights file to the parameter of `FloatModel.of`.
_PARAMETER_BY_ARRAY_NAME = {
    "b": "bases",
    "k": "classes",
    **{name: name for name in ("bases", "classes", "thresholds", "bias", "labels")},
}
_CHUNK_ROW_COUNT = 2048
_CALIBRATION_ROW_COUNT = 2048
# Passing 8-bit inputs through unscaled is faster, so its hypervector bit agreement may be this much lower.
_PASSTHROUGH_TOLERANCE = 0.005


class QuantisedClassifier(Protocol):
    """The members of `hdloom.Model` that `FloatModel.agreement` uses."""

    @property
    def preprocessor(self) -> Preprocessor:
        """The preprocessor, whose fill values replace NaN."""

    def predict(self, x: Any) -> np.ndarray:
        """Return the predicted labels, shape `(row_count,)`."""

    def codes(self, x: Any) -> np.ndarray:
        """Return the hypervectors: int8 ±1, shape `(row_count, dim)`."""


@dataclass(frozen=True, eq=False)
class QuantisationResult:
    """The parts of a model that `FloatModel.quantise_parameters` produces.

    Attributes:
        integer: The quantised weights, thresholds and bias.
        preprocessor: The input scaling for which `integer` was quantised.
        score_scale: Factor from integer scores to the float model's scores, up to a per-row constant.
        calibration_rows: The imputed rows on which the scaling was selected.
    """

    integer: IntegerModel
    preprocessor: Preprocessor
    score_scale: float
    calibration_rows: np.ndarray


@dataclass(frozen=True, eq=False)
class FloatModel:
    """A floating-point classifier: `scores = bias + class_weights · where(x · bases >= thresholds, 1, -1)`.

    Create one with `FloatModel.of`. `Model.from_arrays` quantises the same arrays for the accelerator.

    Attributes:
        bases: Encoder weights B: float64, shape `(feature_count, dim)`.
        class_weights: Class weights K: float64, shape `(class_count, dim)`.
        thresholds: float64, shape `(dim,)`.
        bias: float64, shape `(class_count,)`.
        labels: The label of each class, shape `(class_count,)`.
    """

    bases: np.ndarray
    class_weights: np.ndarray
    thresholds: np.ndarray
    bias: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(
        cls, bases: Any, classes: Any, thresholds: Any = None, bias: Any = None, labels: Any = None
    ) -> FloatModel:
        """Create a float model from array-likes.

        Args:
            bases: Encoder weights B, shape `(feature_count, dim)`.
            classes: Class weights K, shape `(class_count, dim)`.
            thresholds: Shape `(dim,)`. Defaults to zeros.
            bias: Shape `(class_count,)`. Defaults to zeros.
            labels: The label of each class, shape `(class_count,)`. Defaults to 0, 1, 2 and so on.

        Raises:
            InputError: A value is not finite, or the shapes are inconsistent or exceed the limits.
        """
        bases, class_weights = _convert_to_finite_array("B", bases), _convert_to_finite_array("K", classes)
        if bases.ndim != 2 or class_weights.ndim != 2 or bases.shape[1] != class_weights.shape[1]:
            raise InputError(
                f"B must have shape features × D and K classes × D, not {bases.shape} and "
                f"{class_weights.shape}. A PyTorch Linear layer stores B transposed"
            )
        class_count, dim = class_weights.shape
        check_shape(len(bases), dim, class_count, 8)
        thresholds = (
            np.zeros(dim) if thresholds is None else _convert_to_finite_array("thresholds", thresholds)
        )
        bias = np.zeros(class_count) if bias is None else _convert_to_finite_array("bias", bias)
        labels = np.arange(class_count, dtype=np.int64) if labels is None else np.asarray(labels)
        for name, array, length in (
            ("thresholds", thresholds, dim),
            ("bias", bias, class_count),
            ("labels", labels, class_count),
        ):
            if array.shape != (length,):
                raise InputError(f"{name} must have shape {(length,)}, not {array.shape}")
        if labels.dtype.kind == "S":
            labels = labels.astype(str)
        return cls(bases, class_weights, thresholds, bias, labels)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> FloatModel:
        """Read a float model from an .npz or safetensors file.

        The file must contain `B` (or `bases`) and `K` (or `classes`), and may contain `thresholds`, `bias`
        and `labels`. Names are case-insensitive. Any other array raises `InputError`.
        """
        arrays = _read_arrays(Path(path))
        arguments = {_PARAMETER_BY_ARRAY_NAME.get(name.lower()): array for name, array in arrays.items()}
        # Reject unknown arrays, because the original model's predictions may depend on them.
        if not {"bases", "classes"} <= set(arguments) or None in arguments:
            raise InputError(
                f"{path} must contain the arrays B and K, and may contain thresholds, bias and labels. "
                f"It has {format_truncated_list(list(arrays))}"
            )
        return cls.of(**{str(name): array for name, array in arguments.items()})

    def encode_rows(self, x: np.ndarray) -> np.ndarray:
        """Encode `x`, shape `(row_count, feature_count)`, as int8 ±1 hypervectors, `(row_count, dim)`."""
        return np.where(x @ self.bases >= self.thresholds, np.int8(1), np.int8(-1))

    def agreement(self, model: QuantisedClassifier, x: Any) -> dict[str, float]:
        """Measure how closely a quantised model reproduces this one.

        Args:
            model: The `hdloom.Model` to compare.
            x: Rows of shape `(row_count, feature_count)`. Both models impute NaN as `model` does.

        Returns:
            `label_agreement`, the fraction of equal predictions, and `code_agreement`, the fraction of
            equal hypervector bits.
        """
        x = self._validate_rows(x)
        label_match_count = bit_agreement_sum = 0.0
        for chunk in iterate_chunks(len(x), _CHUNK_ROW_COUNT):
            rows = x[chunk]
            hypervectors = self.encode_rows(impute_missing_values(rows, model.preprocessor.fill))
            predictions = self.labels[(hypervectors @ self.class_weights.T + self.bias).argmax(axis=1)]
            label_match_count += float((model.predict(rows) == predictions).sum())
            bit_agreement_sum += float((model.codes(rows) == hypervectors).mean(axis=1).sum())
        return {"label_agreement": label_match_count / len(x), "code_agreement": bit_agreement_sum / len(x)}

    def quantise_parameters(self, x: Any, weight_bits: int = 8) -> QuantisationResult:
        """Quantise the model, with the candidate input scaling that preserves the most hypervector bits.

        Args:
            x: Representative rows for calibration, shape `(row_count, feature_count)`.
            weight_bits: Bit width of the encoder weights.
        """
        check_shape(1, 1, 1, weight_bits)
        x = self._validate_rows(x)
        fitted = Preprocessor.fit(x)
        calibration_rows = impute_missing_values(x[:: max(1, len(x) // _CALIBRATION_ROW_COUNT)], fitted.fill)
        class_weights, bias, score_scale = quantise_class_weights(self.class_weights, self.bias)
        expected_hypervectors = self.encode_rows(calibration_rows)

        def build_candidate(preprocessor: Preprocessor) -> QuantisationResult:
            mean_row = calibration_rows.mean(axis=0)
            encoder_weights, thresholds = self._quantise_encoder(preprocessor, mean_row, weight_bits)
            integer = IntegerModel(encoder_weights, thresholds, class_weights, bias, weight_bits)
            return QuantisationResult(integer, preprocessor, score_scale, calibration_rows)

        def score_candidate(candidate: QuantisationResult) -> float:
            hypervectors = candidate.integer.compute_codes(candidate.preprocessor.quantise(calibration_rows))
            bit_agreement = float((hypervectors == expected_hypervectors).mean())
            return bit_agreement + _PASSTHROUGH_TOLERANCE * bool(candidate.preprocessor.passthrough_dtype)

        preprocessors = [fitted] if fitted.passthrough_dtype else []
        preprocessors += self._list_candidate_scalings(fitted, x, calibration_rows)
        return max(map(build_candidate, preprocessors), key=score_candidate)

    def _validate_rows(self, x: Any) -> np.ndarray:
        x = convert_to_matrix(x)
        if x.shape[1] != len(self.bases) or not len(x):
            raise InputError(f"B takes rows of {len(self.bases):,} features, but x has shape {x.shape}")
        return x

    def _list_candidate_scalings(
        self, fitted: Preprocessor, x: np.ndarray, calibration_rows: np.ndarray
    ) -> list[Preprocessor]:
        """Return variants of `fitted` that trade input precision against weight precision.

        A feature's weights are divided by its scale, so a larger scale quantises them more coarsely.
        """
        weight_rms = np.sqrt(np.square(self.bases).mean(axis=1))
        weight_rms[weight_rms == 0] = weight_rms.max() or 1
        candidates = []
        full_range = np.fmin.reduce(x, axis=0), np.fmax.reduce(x, axis=0)
        for lower, upper in (full_range, np.quantile(calibration_rows, [0.002, 0.998], axis=0)):
            lower, upper = np.fmin(lower, fitted.fill), np.fmax(upper, fitted.fill)
            # Amplitude of each feature's term in the dot product. A feature that is constant in `x` may
            # vary at inference time, so it takes the median amplitude.
            amplitude = (upper - lower) / 2 * weight_rms
            amplitude[amplitude == 0] = np.median(amplitude[amplitude > 0]) if amplitude.any() else 1
            for exponent in (0, 0.5):
                scale = 127 * weight_rms / (amplitude**exponent * amplitude.max() ** (1 - exponent))
                candidates.append(replace(fitted, offset=(lower + upper) / 2, scale=scale))
        return candidates

    def _quantise_encoder(
        self, preprocessor: Preprocessor, mean_row: np.ndarray, weight_bits: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return int8 encoder weights and int32 thresholds for the features that `preprocessor` outputs."""
        encoder_weights, step_sizes = quantise_columns(self.bases / preprocessor.scale[:, None], weight_bits)
        # Convert the thresholds relative to `mean_row`, so that weight quantisation errors add no offset.
        scaled_mean_row = (mean_row - preprocessor.offset) * preprocessor.scale
        centred_thresholds = self.thresholds - mean_row @ self.bases
        thresholds = centred_thresholds / step_sizes + scaled_mean_row @ encoder_weights
        integer_thresholds = np.clip(np.ceil(thresholds), -(1 << 30), 1 << 30).astype(np.int32)
        return encoder_weights.astype(np.int8), integer_thresholds


def _convert_to_finite_array(name: str, values: Any) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise InputError(f"{name} must contain only finite numbers")
    return array.astype(np.float64)


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    if is_npz(path):
        with open_archive(path) as archive:
            return {
                Path(name).stem: np.lib.format.read_array(archive.open(name)) for name in archive.namelist()
            }
    try:
        return safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not an .npz or safetensors file of NumPy dtypes ({error})") from error

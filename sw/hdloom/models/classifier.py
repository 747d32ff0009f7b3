"""A trained classifier: the integer model with its input schema, preprocessor and class labels."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hdloom.core.integer_model import IntegerModel
from hdloom.datasets.features import build_feature_matrix, find_feature_columns
from hdloom.datasets.input_schema import InputSchema
from hdloom.datasets.labels import encode_labels
from hdloom.float_model import FloatModel
from hdloom.models.incremental_update import update_class_weights
from hdloom.models.model_file import read_model, write_model
from hdloom.models.prototypes import compute_prototypes
from hdloom.models.softmax import compute_softmax
from hdloom.preprocessing.preprocessor import Preprocessor
from hdloom.support.errors import InputError
from hdloom.tables.block import wrap_data_frame

_logger = logging.getLogger(__name__)
_AGREEMENT_WARNING_THRESHOLD = 0.99


@dataclass(frozen=True, eq=False)
class Model:
    """An immutable trained classifier. It requires only NumPy, and matches the accelerator bit for bit.

    The methods take `x` as either an array of shape `(row_count, len(input_names))`, or a data frame, whose
    columns are matched to `feature_names` by name. NaN is a missing value. Invalid input raises
    `InputError`, a subclass of `ValueError`.

    Attributes:
        integer: The integer weights, thresholds and bias that the accelerator runs.
        preprocessor: Converts input rows to the 8-bit features that `integer` takes.
        classes: The class labels in score order, shape `(class_count,)`.
        feature_names: Names of the feature columns, or None if the training data had none.
        score_scale: Positive factor that converts scores to logits.
        label_name: Name of the training data's label column, or None.
        categories: The values of each categorical feature, by name. Each value is one one-hot input.
        prototypes: Each class's mean hypervector × 127: int8, shape `(class_count, dim)`, or None.
            They greatly reduce forgetting in `update`.
    """

    integer: IntegerModel
    preprocessor: Preprocessor
    classes: np.ndarray
    feature_names: tuple[str, ...] | None = None
    score_scale: float = 1.0
    label_name: str | None = None
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    prototypes: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.preprocessor.feature_count != self.integer.feature_count:
            raise InputError(
                f"the preprocessor outputs {self.preprocessor.feature_count:,} features, "
                f"but the encoder weights (bases) take {self.integer.feature_count:,}"
            )
        class_count = self.integer.class_count
        if self.classes.shape != (class_count,) or len(set(self.classes.tolist())) != class_count:
            raise InputError(f"a model of {class_count} classes requires {class_count} distinct labels")
        if len(self.input_names) != self.preprocessor.input_count:
            raise InputError(
                f"feature_names and categories describe {len(self.input_names):,} inputs, "
                f"but the preprocessor takes {self.preprocessor.input_count:,}"
            )
        weight_shape = self.integer.class_weights.shape
        if self.prototypes is not None and self.prototypes.shape != weight_shape:
            raise InputError(
                f"prototypes must have the class weights' shape {weight_shape}, not {self.prototypes.shape}"
            )
        if not 0 < self.score_scale < math.inf:
            raise InputError(f"score_scale must be a positive number, not {self.score_scale}")

    @property
    def schema(self) -> InputSchema:
        """The description of the model's input columns that the data set readers take."""
        return InputSchema(
            self.preprocessor.input_count, self.feature_names, self.label_name, self.categories
        )

    @property
    def input_names(self) -> list[str]:
        """The column name of each value in an input row. A categorical feature's repeats per category."""
        return self.schema.input_names

    @staticmethod
    def from_arrays(
        bases: Any,
        classes: Any,
        x: Any,
        *,
        thresholds: Any = None,
        bias: Any = None,
        labels: Any = None,
        weight_bits: int = 8,
    ) -> Model:
        """Quantise the float model `scores = bias + classes · sign(x · bases − thresholds)`.

        The label agreement with the float model on `x` is logged, as a warning if it is below 99%.
        `FloatModel.agreement` returns the values.

        Args:
            bases: Encoder weights, shape `(feature_count, dim)`.
            classes: Class weights, shape `(class_count, dim)`.
            x: Representative rows that calibrate the input scaling, shape `(row_count, feature_count)`.
                A data frame's column names become `feature_names`.
            thresholds: Shape `(dim,)`. Defaults to zeros.
            bias: Shape `(class_count,)`. Defaults to zeros.
            labels: The label of each class, shape `(class_count,)`. Defaults to 0, 1, 2 and so on.
            weight_bits: Bit width of the quantised encoder weights.
        """
        float_model = FloatModel.of(bases, classes, thresholds, bias, labels)
        feature_names = wrap_data_frame(x).header.names if hasattr(x, "columns") else None
        model = Model.from_float_model(float_model, x, weight_bits, feature_names)
        agreement = float_model.agreement(model, x)["label_agreement"]
        level = logging.INFO if agreement >= _AGREEMENT_WARNING_THRESHOLD else logging.WARNING
        _logger.log(level, f"The quantised model agrees with the float model on {agreement:.2%} of labels.")
        return model

    @staticmethod
    def from_float_model(
        float_model: FloatModel, x: Any, weight_bits: int = 8, feature_names: Sequence[str] | None = None
    ) -> Model:
        """Quantise `float_model`, calibrating on representative rows `x`, `(row_count, feature_count)`.

        The prototypes are computed from the calibration rows, with the quantised model's predicted labels.
        """
        result = float_model.quantise_parameters(x, weight_bits)
        names = None if feature_names is None else tuple(feature_names)
        model = Model(result.integer, result.preprocessor, float_model.labels, names, result.score_scale)
        return model.with_prototypes(result.calibration_rows, model.predict(result.calibration_rows))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Model:
        """Read a model file. Raise `InputError` if it is corrupt or has a newer format version."""
        return read_model(path, Model)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model atomically as a safetensors file. Labels must be strings, numbers or booleans."""
        write_model(
            path,
            integer=self.integer,
            preprocessor=self.preprocessor,
            classes=self.classes,
            schema=self.schema,
            score_scale=self.score_scale,
            prototypes=self.prototypes,
        )

    def quantise(self, x: Any) -> np.ndarray:
        """Return the 8-bit features that the accelerator reads, shape `(row_count, feature_count)`.

        The dtype is int8, or uint8 if `x` is uint8 and needs no scaling. A uint8 value represents that
        value minus 128.
        """
        if hasattr(x, "columns") and self.feature_names is not None:
            block, schema = wrap_data_frame(x), self.schema
            x = build_feature_matrix(block, find_feature_columns(block.header, schema), schema)
        return self.preprocessor.quantise(x)

    def predict(self, x: Any) -> np.ndarray:
        """Return the label from `classes` with the highest score, shape `(row_count,)`.

        A tie resolves to the lowest class index.
        """
        return self.classes[self.integer.compute_labels(self.quantise(x))]

    def scores(self, x: Any) -> np.ndarray:
        """Return the class scores as the accelerator computes them: int32, `(row_count, class_count)`."""
        return self.integer.compute_scores(self.quantise(x))

    def codes(self, x: Any) -> np.ndarray:
        """Return the hypervectors: int8 ±1, shape `(row_count, dim)`."""
        return self.integer.compute_codes(self.quantise(x))

    def predict_proba(self, x: Any) -> np.ndarray:
        """Return class probabilities in the order of `classes`: float64, `(row_count, class_count)`."""
        return self.compute_probabilities(self.scores(x))

    def compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return `softmax(scores × score_scale)`: float64, shape `(row_count, class_count)`."""
        return compute_softmax(scores * np.float64(self.score_scale))

    def update(self, x: Any, y: Any, *, verbose: bool = False) -> Model:
        """Return a model with the same encoder, whose class weights are also trained on new samples.

        Args:
            x: The new rows. The original training data is not required.
            y: Their labels, shape `(row_count,)`. An unknown label is appended to `classes`.
            verbose: Whether to show a progress bar.
        """
        hypervectors = self.codes(x)
        class_indices, classes = encode_labels(y, self.classes)
        if len(class_indices) != len(hypervectors) or not len(hypervectors):
            raise InputError(
                f"an update requires a label for each row, but y has {len(class_indices):,} labels "
                f"and x has {len(hypervectors):,} rows"
            )
        result = update_class_weights(
            self.integer,
            self.score_scale,
            self.prototypes,
            hypervectors=hypervectors,
            class_indices=class_indices,
            class_count=len(classes),
            verbose=verbose,
        )
        return replace(
            self,
            integer=result.integer,
            classes=classes,
            score_scale=result.score_scale,
            prototypes=result.prototypes,
        )

    def with_prototypes(self, x: Any, y: Any) -> Model:
        """Return a copy with `prototypes` computed from training rows `x` and labels `y`, `(row_count,)`."""
        class_indices = encode_labels(y, self.classes)[0]
        return replace(self, prototypes=compute_prototypes(self.codes(x), class_indices, len(self.classes)))

    def attach_schema(self, schema: InputSchema, classes: np.ndarray) -> Model:
        """Return a copy with the column names and categories of `schema`, and labels from `classes`.

        This model must have been trained on indices into `classes`, such as `TrainingSet.y`.
        """
        return replace(
            self,
            classes=classes[self.classes],
            feature_names=schema.feature_names,
            label_name=schema.label_name,
            categories=schema.categories,
        )

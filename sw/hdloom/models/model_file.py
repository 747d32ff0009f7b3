"""The model file format: integer arrays, preprocessing parameters, input schema and labels."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from hdloom.core.integer_model import IntegerModel
from hdloom.datasets.input_schema import InputSchema
from hdloom.preprocessing.preprocessor import Preprocessor
from hdloom.signals.front_end import FrontEnd
from hdloom.support.errors import InputError
from hdloom.support.safetensors_file import FileFormat

FORMAT_VERSION = 1
_LABEL_DTYPE_KINDS = "biufUO"
_Model = TypeVar("_Model")


def write_model(
    path: str | os.PathLike[str],
    *,
    integer: IntegerModel,
    preprocessor: Preprocessor,
    classes: np.ndarray,
    schema: InputSchema,
    score_scale: float,
    prototypes: np.ndarray | None,
) -> None:
    """Write a model's parts to `path` atomically. `Model` documents the parts."""
    arrays = {
        "bases": integer.encoder_weights,
        "thresholds": integer.thresholds,
        "classes": integer.class_weights,
        "bias": integer.bias,
        "offset": preprocessor.offset,
        "scale": preprocessor.scale,
        "fill": preprocessor.fill,
    }
    if prototypes is not None:
        arrays["prototypes"] = prototypes
    labels = [label.item() if isinstance(label, np.generic) else label for label in classes]
    is_serialisable = all(isinstance(label, (str, int, float)) for label in labels)
    if classes.dtype.kind not in _LABEL_DTYPE_KINDS or not is_serialisable:
        raise InputError("a model can be saved only if its labels are strings, numbers or booleans")
    metadata = {
        "weight_bits": int(integer.weight_bits),
        **preprocessor.front_end.to_metadata(),
        "labels": labels,
        "label_dtype": "str" if classes.dtype.kind == "U" else classes.dtype.name,
        "label_name": schema.label_name,
        "feature_names": schema.feature_names,
        "categories": dict(schema.categories),
        "score_scale": float(score_scale),
    }
    _get_file_format().write_file(path, metadata, arrays)


def read_model(path: str | os.PathLike[str], model_factory: Callable[..., _Model]) -> _Model:
    """Read `path`, and return the result of `model_factory`, called with `Model`'s fields as keywords.

    Validation errors from `model_factory` are re-raised as an `InputError` that names `path`.
    """
    return _get_file_format().read_file(path, partial(_deserialise_model, model_factory))


def _get_file_format() -> FileFormat:
    return FileFormat("model", FORMAT_VERSION, "`hdloom import` converts externally trained weights")


def _deserialise_model(
    model_factory: Callable[..., _Model], metadata: dict[str, Any], arrays: dict[str, Any]
) -> _Model:
    feature_names = metadata["feature_names"]
    # A dtype such as U999999999 would allocate gigabytes for each label.
    label_dtype = np.dtype(metadata["label_dtype"])
    if label_dtype.kind not in _LABEL_DTYPE_KINDS or label_dtype.itemsize > np.longdouble().itemsize:
        raise InputError(f"label_dtype {label_dtype} is not supported")
    return model_factory(
        integer=IntegerModel(
            arrays["bases"], arrays["thresholds"], arrays["classes"], arrays["bias"], metadata["weight_bits"]
        ),
        preprocessor=Preprocessor(
            arrays["offset"], arrays["scale"], arrays["fill"], FrontEnd.from_metadata(metadata)
        ),
        classes=np.array(metadata["labels"], label_dtype),
        feature_names=None if feature_names is None else tuple(feature_names),
        score_scale=metadata["score_scale"],
        label_name=metadata["label_name"],
        categories={name: tuple(values) for name, values in metadata["categories"].items()},
        prototypes=arrays.get("prototypes"),
    )

"""Model size limits, which apply to every hardware configuration."""

from __future__ import annotations

from hdloom.support.errors import InputError

MAX_FEATURES = 16_384
MAX_DIM = 16_384
MAX_CLASSES = 256
# A bias plus MAX_DIM class weights must fit in int32.
MAX_BIAS = 1 << 30
WEIGHT_BITS = (8, 4, 2, 1)
# Values of `dim` at which a model usually fits in on-chip memory. `explore` evaluates these by default.
TYPICAL_DIMS = (64, 128, 256, 512, 1024)


def check_shape(feature_count: int, dim: int, class_count: int, weight_bits: int) -> None:
    """Raise `InputError` if the hardware does not support a model of this shape."""
    for count, quantity, limit in (
        (feature_count, "features", MAX_FEATURES),
        (dim, "dimensions", MAX_DIM),
        (class_count, "classes", MAX_CLASSES),
    ):
        if not 1 <= count <= limit:
            raise InputError(f"a model cannot have {count:,} {quantity}: the limit is 1 to {limit:,}")
    if weight_bits not in WEIGHT_BITS:
        raise InputError(f"weight_bits must be 8, 4, 2 or 1, not {weight_bits}")

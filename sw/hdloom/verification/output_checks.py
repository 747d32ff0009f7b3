"""Assert that a driver's outputs equal the reference's."""

from collections.abc import Iterable

import numpy as np

from hdloom.core.integer_model import IntegerModel
from hdloom.core.registers import OutputKind
from hdloom.driver.driver import Driver
from hdloom.verification.comparison import compute_reference_rows


def check_outputs(
    driver: Driver, model: IntegerModel, samples: np.ndarray, outputs: Iterable[OutputKind] = OutputKind
) -> None:
    """Load `model`, and raise `AssertionError` if any of `outputs` differs from the reference."""
    driver.load_model(model)
    for output in outputs:
        np.testing.assert_array_equal(
            driver.run_inference(samples, output),
            compute_reference_rows(model, samples, output),
            f"{output.name.lower()} of {len(samples)} {samples.dtype} samples, with f={model.feature_count} "
            f"D={model.dim} k={model.class_count} bits={model.weight_bits}",
        )

"""Run a `Model` on an FPGA, on a simulator or in NumPy, through one interface."""

from __future__ import annotations

from typing import Any

import numpy as np

from hdloom.core.config import Config
from hdloom.core.integer_model import IntegerModel
from hdloom.driver.backends import open_driver
from hdloom.driver.board.options import BoardOptions
from hdloom.driver.driver import Driver
from hdloom.models.classifier import Model
from hdloom.support.errors import InputError


class Accelerator:
    """Inference on a PYNQ board, on a simulator or in NumPy. All back ends give bit-identical results.

    Call `close`, or use a `with` block, to release the board or stop the simulator.

    Parameters
    ----------
    backend : {"reference", "verilator", "icarus", "pynq"}, default="reference"
        Where models run. "reference" is the NumPy implementation, "verilator" and "icarus" simulate the
        Verilog, and "pynq" uses the FPGA of a PYNQ board.
    config : str or Config, optional
        The hardware configuration. The default is "z7020" on Verilator, "tiny" on Icarus, and the one in the
        bitstream's manifest on a board. The reference ignores it.
    progress : bool, default=False
        Show a progress bar while a simulator or a board runs.
    **board
        Options of the "pynq" back end. The other back ends reject all but `count_cycles`.

        - `bitstream`: the bitstream's path. The default is `hdloom.bit` in the working directory.
        - `clock_mhz`: an upper limit on the FPGA's clock, in MHz, at most the manifest's frequency.
        - `base_address`: the physical address of the registers. The default is 0x4000_0000.
        - `download`: if False, use the design that the FPGA already holds, and leave its clock unchanged.
        - `count_cycles`: if True, `counters` also works after large calls, but transfers overlap less with
          computation. Simulators always count cycles.

    Examples
    --------
    >>> with Accelerator("verilator") as accelerator:
    ...     labels = accelerator.load(model).predict(x)
    """

    def __init__(
        self,
        backend: str = "reference",
        config: str | Config | None = None,
        *,
        progress: bool = False,
        **board: Any,
    ) -> None:
        self._driver: Driver | None = None
        if backend == "reference":
            BoardOptions(**board).check_backend(backend)
        else:
            self._driver = open_driver(backend, config, progress=progress, **board)
        self._model: Model | None = None

    def load(self, model: Model) -> Accelerator:
        """Load `model` in place of any previous model, and return `self`. The FPGA is not reconfigured."""
        if not isinstance(model, Model):
            raise InputError(
                f"model must be a Model, got {type(model).__name__}: "
                "use Model.load(path), or a fitted TrainableHD's model_"
            )
        self._model = None
        if self._driver:
            self._driver.load_model(model.integer)
        self._model = model
        return self

    def predict(self, x: Any) -> np.ndarray:
        """Return the predicted class of each sample, shape `(sample_count,)`, from `Model.classes`.

        Here and in the other methods, `x` is any input that `Model.predict` accepts, such as an array of
        shape `(sample_count, feature_count)`. The host preprocesses and quantises it.
        """
        return self._loaded_model.classes[self._executor.compute_labels(self._loaded_model.quantise(x))]

    def scores(self, x: Any) -> np.ndarray:
        """Return the class scores of `x`: int32, shape `(sample_count, class_count)`."""
        return self._executor.compute_scores(self._loaded_model.quantise(x))

    def codes(self, x: Any) -> np.ndarray:
        """Return the hypervectors of `x`: int8, each element -1 or +1, shape `(sample_count, dim)`."""
        return self._executor.compute_codes(self._loaded_model.quantise(x))

    def sums(self, x: Any) -> np.ndarray:
        """Return the encoder's matrix product before thresholding: int32, shape `(sample_count, dim)`."""
        return self._executor.compute_sums(self._loaded_model.quantise(x))

    def counters(self) -> dict[str, int]:
        """Return the performance counters of the last call, in clock cycles.

        "cycles" is the total. The other entries divide it by the encoder's state, such as "encoding" or
        "stall_samples". The reference back end returns an empty dictionary. On a board, this raises
        `InputError` if the call ran as several jobs without `count_cycles=True`.
        """
        return self._driver.read_counters() if self._driver else {}

    def close(self) -> None:
        """Abort any running job, free the buffers, and release the board or stop the simulator."""
        if self._driver:
            self._driver.close()

    def __enter__(self) -> Accelerator:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _loaded_model(self) -> Model:
        if self._model is None:
            raise InputError("no model is loaded: call load(model) first")
        return self._model

    @property
    def _executor(self) -> Driver | IntegerModel:
        return self._driver or self._loaded_model.integer

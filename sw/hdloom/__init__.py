"""Train hyperdimensional classifiers and run them bit-exactly on a Zynq-7000 FPGA."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hdloom.driver.accelerator import Accelerator
    from hdloom.models.classifier import Model
    from hdloom.support.errors import HdloomError
    from hdloom.training.estimator import TrainableHD

__all__ = ["Accelerator", "HdloomError", "Model", "TrainableHD"]

# Imported lazily: the board has no PyTorch, and `hdloom --help` must not incur NumPy's import time.
_MODULE_BY_EXPORT = {
    "Accelerator": "hdloom.driver.accelerator",
    "HdloomError": "hdloom.support.errors",
    "Model": "hdloom.models.classifier",
    "TrainableHD": "hdloom.training.estimator",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_EXPORT:
        raise AttributeError(f"module 'hdloom' has no attribute {name!r}")
    from hdloom.support.interpreter import check_host_python
    from hdloom.support.optional_dependencies import explain_missing_extras

    if name == "TrainableHD":
        check_host_python("training")
    with explain_missing_extras():
        return getattr(import_module(_MODULE_BY_EXPORT[name]), name)

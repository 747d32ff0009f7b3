"""Report a missing optional dependency together with the command that installs it."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hdloom.support.errors import MissingExtraError

_COCOTB_MODULES = ("cocotb", "cocotb_tools", "cocotbext")
# The `hw` extra omits cocotb from this version on.
_FIRST_PYTHON_WITHOUT_COCOTB = (3, 15)
_MODULES_BY_EXTRA = {
    "train": ("joblib", "sklearn", "scipy", "torch"),
    "verilator": ("amaranth", "platformdirs", "rattler"),
    "hw": ("amaranth_boards", *_COCOTB_MODULES),
    "tables": ("openpyxl", "pyarrow"),
    "text": ("huggingface_hub", "sentence_transformers"),
    "plot": ("jinja2", "matplotlib", "plotly"),
}


@contextmanager
def explain_missing_extras() -> Iterator[None]:
    """Convert a `ModuleNotFoundError` for an extra's module into a `MissingExtraError`."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if module in _COCOTB_MODULES and sys.version_info >= _FIRST_PYTHON_WITHOUT_COCOTB:
            raise MissingExtraError(
                "the icarus back end needs cocotb, which does not support Python 3.15 or newer. "
                "Use the verilator back end, or Python 3.14, which `scripts/run hdloom` installs"
            ) from error
        for extra, modules in _MODULES_BY_EXTRA.items():
            if module in modules:
                raise MissingExtraError(
                    f"this needs {module}, from hdloom's {extra!r} extra. "
                    f'In a clone of hdloom, run: pip install ".[{extra}]"'
                ) from error
        raise

"""Generate the bundle's notebook. Bundle file names are fixed, so it contains no user-supplied text."""

from __future__ import annotations

import json

from hdloom.bundle.wheels import INSTALLER_FILE_NAME
from hdloom.driver.board.options import DEFAULT_BITSTREAM

MODEL_FILE_NAME = "model.safetensors"
SAMPLES_FILE_NAME = "samples.npz"

_LOAD_SAMPLES_CODE = f'x = np.load("{SAMPLES_FILE_NAME}")["x"]'
_RANDOM_SAMPLES_CODE = """\
# Random rows. Replace them with an array, or a data frame with the training columns.
x = np.random.default_rng(0).normal(size=(1000, model.preprocessor.input_count))"""


def render_notebook(has_samples: bool) -> bytes:
    """Return the notebook as JSON. It classifies the bundled samples if `has_samples`, else random rows."""
    samples_code = _LOAD_SAMPLES_CODE if has_samples else _RANDOM_SAMPLES_CODE
    code_by_markdown = {
        "# hdloom on this board\n\nInstall hdloom from this directory. No network access is required.": (
            f"import sys\n\n!sh {INSTALLER_FILE_NAME} {{sys.executable}}"
        ),
        "Check the FPGA against the reference. If this fails, paste its output into a bug report.": (
            "!{sys.executable} -m hdloom selftest --backend pynq"
        ),
        "Load the model, and the rows to classify.": (
            "import numpy as np\n\nfrom hdloom import Accelerator, Model\n\n"
            f'model = Model.load("{MODEL_FILE_NAME}")\n{samples_code}'
        ),
        "Classify them on the FPGA. The labels are identical to those of `model.predict`.": (
            f'with Accelerator("pynq", bitstream="{DEFAULT_BITSTREAM}") as accelerator:\n'
            "    labels = accelerator.load(model).predict(x)\n\n"
            "assert (labels == model.predict(x)).all()\nlabels[:20]"
        ),
    }
    cells: list[dict[str, object]] = []
    for markdown, code in code_by_markdown.items():
        cells += [
            {"cell_type": "markdown", "metadata": {}, "source": markdown},
            {"cell_type": "code", "metadata": {}, "source": code, "execution_count": None, "outputs": []},
        ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    content = {"nbformat": 4, "nbformat_minor": 4, "metadata": {"kernelspec": kernel}, "cells": cells}
    return json.dumps(content, indent=1).encode()

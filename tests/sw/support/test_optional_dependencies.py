import sys

import pytest

from hdloom import Accelerator
from hdloom.support.errors import MissingExtraError


@pytest.mark.parametrize(
    ("python_version", "expected"),
    [((3, 14, 0), r'pip install "\.\[hw\]"'), ((3, 15, 0), r"cocotb, which does not support Python 3\.15")],
)
def test_icarus_without_cocotb_names_cause(monkeypatch, python_version, expected):
    monkeypatch.setitem(sys.modules, "cocotb", None)
    for module in ("hdloom_sim.icarus", "hdloom_sim.cosimulation.runner"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    monkeypatch.setattr(sys, "version_info", python_version)
    with pytest.raises(MissingExtraError, match=expected):
        Accelerator("icarus")

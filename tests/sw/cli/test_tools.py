import re

from support.cli_runner import run_cli


def test_install_prints_each_tool_and_version():
    assert re.findall(r"^(\w+) \d", run_cli("tools", "install"), re.M) == ["verilator", "icarus", "yosys"]

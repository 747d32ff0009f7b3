import json

from amaranth import Fragment

from hdloom_hw.flow.tools import find_tool
from hdloom_hw.zynq.ps7 import PS7


def test_ps7_pins_match_yosys_cell_library(tmp_path):
    script = "read_verilog -lib +/xilinx/cells_xtra.v; write_json cells.json"
    find_tool("yosys").run_command(["-p", script], tmp_path, "Reading the cell library")
    ports = json.loads((tmp_path / "cells.json").read_bytes())["modules"]["PS7"]["ports"]
    declared_ports = {name: (port["direction"][0], len(port["bits"])) for name, port in ports.items()}

    ((instance, *_),) = Fragment.get(PS7(), None).subfragments
    connected_ports = {name: (direction, len(value)) for name, (value, direction) in instance.ports.items()}
    assert connected_ports.items() <= declared_ports.items()
    assert {name for name, port in ports.items() if port["direction"] == "input"} <= set(connected_ports)

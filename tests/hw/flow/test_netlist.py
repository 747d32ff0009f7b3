import json

from hdloom_hw.flow.netlist import LogicPath, Netlist, Resources


def make_cell(cell_type, outputs, **inputs):
    directions = dict.fromkeys(inputs, "input") | dict.fromkeys(outputs, "output")
    return {"type": cell_type, "connections": inputs | outputs, "port_directions": directions}


def test_netlist_reports_resources_and_deepest_path(tmp_path):
    cells = {
        "launch_register": make_cell("FDRE", {"Q": [1]}, D=["0"]),
        "lut_ram": make_cell("RAM32M", {"DOA": [2]}, ADDRA=[1], DIA=[4]),
        "carry_select_lut": make_cell("LUT3", {"O": [3]}, I0=[2]),
        "carry": make_cell("CARRY4", {"O": [4]}, S=[3, "0", "0", "0"]),
        "logic_lut": make_cell("LUT2", {"O": [5]}, I0=[4], I1=[1]),
        "capture_register": make_cell("FDSE", {"Q": [6]}, D=[5]),
        "shift_register": make_cell("SRL16E", {"Q": [7]}, D=[6], A0=["1"]),
        "bram": make_cell("RAMB18E1", {"DOADO": [8]}, DIADI=[7]),
    }
    nets = {"source": {"bits": [1]}, "result": {"bits": [6]}}
    (tmp_path / "netlist.json").write_text(
        json.dumps({"modules": {"top": {"cells": cells, "netnames": nets}}})
    )
    netlist = Netlist(tmp_path / "netlist.json", "top")
    assert netlist.count_resources() == Resources(luts=4 + 4 + 1 + 1, flip_flops=2, bram36=0.5, dsps=0)
    assert netlist.find_deepest_path() == LogicPath(luts=3, carry4s=1, start="source", end="result")

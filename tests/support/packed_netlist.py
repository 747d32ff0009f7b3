"""A small synthetic device, and netlists in nextpnr's packed format, for the placer's tests."""

import json
import re

from hdloom_hw.flow.placer.placer import place_netlist

CLOCK_NET, VCC_NET, GND_NET = 1, 2, 3


def write_tile_grid(xray_database, column_count=16, row_count=20):
    """Write a `tilegrid.json` with a block RAM column in every 8, and SLICEMs in the odd columns."""
    tiles = {"INT_INTERFACE_PSS_L_X0Y10": {"sites": {}}}
    for x in range(1, column_count):
        for y in range(row_count):
            if x % 8 != 4:
                first_slice_type = "SLICEM" if x % 2 else "SLICEL"
                tiles[f"CLB_X{x}Y{y}"] = {
                    "sites": {f"SLICE_X{2 * x}Y{y}": first_slice_type, f"SLICE_X{2 * x + 1}Y{y}": "SLICEL"}
                }
            elif y % 5 == 0:
                tiles[f"BRAM_L_X{x}Y{y}"] = {
                    "sites": {f"RAMB18_X{x}Y{y // 5 * 2 + half}": "" for half in (0, 1)}
                }
    (xray_database / "xc7z020").mkdir()
    (xray_database / "xc7z020" / "tilegrid.json").write_text(json.dumps(tiles))


def make_pipeline_cells(stage_count):
    """Return a pipeline's cells by name.

    Each stage has a LUT RAM, a LUT, a two-slice carry chain, and flip-flops, one with a unique clock enable.
    """
    cells, unused_nets = {}, iter(range(10, 10**6))

    def add_cell(name, cell_type, inputs, output_pins, **attributes):
        outputs = {pin: next(unused_nets) for pin in output_pins}
        integer_attributes = {
            key: f"{value & 0xFFFFFFFF:032b}" for key, value in attributes.items() if isinstance(value, int)
        }
        cells[name] = {
            "type": cell_type,
            "attributes": attributes | integer_attributes,
            "connections": {pin: [net] for pin, net in (inputs | outputs).items()},
            "port_directions": dict.fromkeys(inputs, "input") | dict.fromkeys(outputs, "output"),
        }
        return list(outputs.values())

    def add_flip_flop(name, data, enable=VCC_NET):
        return add_cell(name, "SLICE_FFX", {"D": data, "CK": CLOCK_NET, "CE": enable, "SR": GND_NET}, ["Q"])[
            0
        ]

    (data,) = add_cell("ps7", "PS7_PS7", {}, ["DATA"])
    for stage in range(stage_count):
        if stage % 10 == 0:
            (data,) = add_cell(f"bram{stage}", "RAMB18E1_RAMB18E1", {"DIADI0": data}, ["DOADO0"])
        (read_data,) = add_cell(
            f"ram{stage}", "SLICE_LUTX", {"A1": data}, ["O6"], X_LUT_AS_DRAM="1", CONSTR_Z=16
        )
        registered_data = add_flip_flop(f"ram_ff{stage}", read_data)
        (addend,) = add_cell(f"lut{stage}", "SLICE_LUTX", {"A1": registered_data}, ["O6"])
        carry, low_sum = add_cell(
            f"carry_low{stage}", "CARRY4", {"S0": addend, "CYINIT": data}, ["CO3", "O0"], CONSTR_Z=15
        )
        constraints = {"CONSTR_PARENT": f"carry_low{stage}", "CONSTR_Y": -1, "CONSTR_Z": 15}
        (high_sum,) = add_cell(f"carry_high{stage}", "CARRY4", {"CIN": carry}, ["O2"], **constraints)
        registered_sum = add_flip_flop(f"sum_ff{stage}", high_sum)
        enable = add_flip_flop(f"enable_ff{stage}", low_sum)
        data = add_flip_flop(f"output_ff{stage}", registered_sum, enable)
    return cells


def run_placer(xray_database, cells):
    """Place `cells`, and return the placed cells and their (x, y, BEL name), both without the PS7."""
    packed_path = xray_database / "packed.json"
    packed_path.write_text(json.dumps({"modules": {"top": {"cells": cells}}}))
    place_netlist(packed_path, xray_database, "xc7z020clg400-1")
    placed_cells = json.loads(packed_path.read_text())["modules"]["top"]["cells"]
    del placed_cells["ps7"]
    assert {int(cell["attributes"]["BEL_STRENGTH"], 2) for cell in placed_cells.values()} == {4}  # locked
    matches = {
        name: re.fullmatch(r"\w+_X(\d+)Y(\d+)/(\w+)", cell["attributes"]["NEXTPNR_BEL"])
        for name, cell in placed_cells.items()
    }
    return placed_cells, {name: (int(match[1]), int(match[2]), match[3]) for name, match in matches.items()}

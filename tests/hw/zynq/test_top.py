"""The whole `z7020` design, as Yosys synthesises it."""

import json
import re

import pytest

from hdloom.core.config import CLOCK_MHZ, CONFIGS
from hdloom_hw.flow.board import resolve_board
from hdloom_hw.flow.build import build_design
from hdloom_hw.flow.build_plan import TOP_MODULE_NAME, BuildPlan
from hdloom_hw.flow.netlist import list_pins
from hdloom_hw.flow.yosys import NETLIST_FILE_NAME

# Run these tests in one worker, so that the design is synthesised once.
pytestmark = pytest.mark.xdist_group("synthesis")


@pytest.fixture(scope="module")
def synthesis_result(tmp_path_factory):
    """Return the build report and the netlist's modules."""
    output_directory = tmp_path_factory.mktemp("z7020")
    report = build_design(
        output_directory, BuildPlan(CONFIGS["z7020"], resolve_board("pynq-z2"), "vivado", CLOCK_MHZ), "synth"
    )
    return report, json.loads((output_directory / NETLIST_FILE_NAME).read_bytes())["modules"]


def find_cells(modules, cell_type):
    """Return the top module's cells of type `cell_type`."""
    return [cell for cell in modules[TOP_MODULE_NAME]["cells"].values() if cell["type"] == cell_type]


def map_drivers(modules):
    """Return the driver cell of each net in the top module."""
    return {
        net: cell
        for cell in modules[TOP_MODULE_NAME]["cells"].values()
        for _, net in list_pins(cell, "output")
    }


def test_design_fits_xc7z020_without_dsp_multipliers(synthesis_result):
    report, modules = synthesis_result
    assert report.resources.luts <= 0.85 * 53_200
    assert report.resources.bram36 <= 140
    assert report.resources.dsps <= 220
    assert {cell["parameters"]["USE_MULT"] for cell in find_cells(modules, "DSP48E1")} == {"NONE"}
    assert report.deepest_path.luts <= 5


def test_ps7_has_no_floating_inputs(synthesis_result):
    _, modules = synthesis_result
    (ps7,), drivers = find_cells(modules, "PS7"), map_drivers(modules)
    inputs = [name for name, port in modules["PS7"]["ports"].items() if port["direction"] == "input"]
    assert len(inputs) == 325
    for name in inputs:
        assert all(net in ("0", "1") or net in drivers for net in ps7["connections"][name]), name


def test_ps7_inputs_are_driven_only_by_flip_flops_and_clock_buffer(synthesis_result):
    _, modules = synthesis_result
    (ps7,), (clock_buffer,) = find_cells(modules, "PS7"), find_cells(modules, "BUFG")
    drivers = map_drivers(modules)
    assert (
        clock_buffer["connections"]["I"]
        == ps7["connections"]["FCLKCLK"][:1]
        == modules[TOP_MODULE_NAME]["netnames"]["fclk"]["bits"]
    )
    driver_types = {pin: drivers[net]["type"] for pin, net in list_pins(ps7, "input") if net in drivers}
    assert {pin for pin, cell_type in driver_types.items() if cell_type == "BUFG"} == {
        "MAXIGP0ACLK",
        "SAXIHP0ACLK",
        "SAXIHP2ACLK",
    }
    assert set(driver_types.values()) <= {"BUFG", "FDRE", "FDSE"}
    assert {"MAXIGP0RID", "SAXIHP0ARADDR", "SAXIHP2ARADDR", "SAXIHP2WDATA"} <= set(driver_types)


def test_top_ports_match_xdc_constraints(synthesis_result):
    _, modules = synthesis_result
    constraints = resolve_board("pynq-z2").generate_constraints(CLOCK_MHZ)
    assert set(modules[TOP_MODULE_NAME]["ports"]) == set(re.findall(r"get_ports (\w+)", constraints))

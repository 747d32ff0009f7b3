"""Run the modules of `testbenches` on both simulators and on the synthesised netlist."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from hdloom.core.config import CONFIGS
from hdloom_hw import ACCELERATOR_MODULE_NAME
from hdloom_hw.flow.tools import find_tool
from hdloom_hw.flow.verilog import generate_synthesis_verilog
from hdloom_hw.flow.yosys import NETLIST_FILE_NAME, generate_yosys_files, run_synthesis
from hdloom_hw.gateware.accelerator import Accelerator
from hdloom_sim.build_cache import generate_accelerator_verilog
from hdloom_sim.cosimulation.runner import RESULTS_FILE_NAME, make_cocotb_command

BRAM_INIT_PARAMETERS = [
    "INIT_A",
    "INIT_B",
    *(f"INIT_{index:02X}" for index in range(64)),
    *(f"INITP_{index:02X}" for index in range(8)),
]


def run_testbench(name, simulator, sources, working_directory):
    """Run the cocotb module `testbenches.<name>`, and fail with its first failure's message."""
    command, environment = make_cocotb_command(simulator, sources, f"testbenches.{name}")
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    completed_process = subprocess.run(
        command, env=environment, cwd=working_directory, capture_output=True, text=True
    )
    print(completed_process.stdout, completed_process.stderr)
    for test in ElementTree.parse(working_directory / RESULTS_FILE_NAME).iter("testcase"):
        if (failure := test.find("failure")) is not None:
            # A protocol violation cancels the driver's call, and cocotb's message then has only a count.
            violation = re.search(r"AXI protocol violation on \w+: \w+", completed_process.stdout)
            message = violation[0] if violation else " ".join(failure.get("message").split())
            pytest.fail(f"{test.get('name')}: {message}")
    assert completed_process.returncode == 0


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
@pytest.mark.parametrize("name", ["golden", "faults", "registers"])
def test_testbench_passes(name, simulator, tmp_path):
    run_testbench(name, simulator, generate_accelerator_verilog(CONFIGS["tiny"]), tmp_path)


def test_synthesised_netlist_matches_reference(tmp_path):
    yosys = find_tool("yosys")
    sources = generate_synthesis_verilog(Accelerator(CONFIGS["tiny"]), ACCELERATOR_MODULE_NAME)
    for name, text in (
        sources | generate_yosys_files(sources, ACCELERATOR_MODULE_NAME, io_pads=False, ramb18_only=True)
    ).items():
        (tmp_path / name).write_text(text)
    cell_types = {
        cell["type"] for cell in run_synthesis(yosys, tmp_path, ACCELERATOR_MODULE_NAME).cells.values()
    }
    assert {"CARRY4", "DSP48E1", "RAM32M", "RAMB18E1"} <= cell_types

    # Yosys declares the block RAM but does not model it, so substitute block_ram.v.
    unset_options = " ".join(f"-unset {name}" for name in BRAM_INIT_PARAMETERS)
    script = [
        f"read_json {NETLIST_FILE_NAME}",
        f"setparam {unset_options} t:RAMB18E1",
        "chtype -map RAMB18E1 block_ram",
        "splitnets",
        "opt_clean -purge",
        "write_verilog -noattr netlist.v",
        "write_file cells.v +/xilinx/cells_sim.v",
    ]
    yosys.run_command(["-p", "; ".join(script)], tmp_path, "Writing the netlist")
    model_paths = [tmp_path / "cells.v", Path(__file__).with_name("block_ram.v")]
    run_testbench("netlist", "icarus", [tmp_path / "netlist.v", *model_paths], tmp_path)

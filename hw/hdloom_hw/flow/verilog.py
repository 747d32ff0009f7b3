"""Convert the design to Verilog, for synthesis or for simulation."""

import os
import re

from amaranth.back import verilog
from amaranth.lib import wiring

from hdloom.core.config import Config
from hdloom_hw import ACCELERATOR_MODULE_NAME
from hdloom_hw.gateware.accelerator import Accelerator
from hdloom_hw.gateware.lib.xilinx import Target, flatten_ports

# Amaranth emits a zero initialiser for every word of every memory, which tools are slow to parse.
_INITIALISED_MEMORY = re.compile(
    r"^  reg \[\d+:0\] (?P<name>\S+) +\[(?P<last_address>\d+):0\];\n"
    r"(?P<initialiser>  initial begin\n(?:    .*\n)+  end\n)",
    re.M,
)
# Yosys triggers its `always @*` blocks at time 0 with this register's initialiser, which is not an event in
# SystemVerilog. Without an event, Icarus leaves their outputs at X.
_TRIGGER_REGISTER = re.compile(r"^  reg (\\\$auto\$verilog_backend\S+) += 0;$", re.M)
# Yosys's single-statement blocks have no trigger register, and do not run until an input changes.
_SINGLE_STATEMENT_BLOCK = re.compile(r"always @\*(\n.*;)$", re.M)
# Block RAM outputs zero until its first read.
_READ_DATA_REGISTER = re.compile(r"^(  reg \[\d+:0\] _\d+_);$", re.M)


def generate_synthesis_verilog(
    top: wiring.Component, module_name: str, *, open_toolchain: bool = False
) -> dict[str, str]:
    """Return Verilog text by file name, with Xilinx primitives.

    Memory initialisers are removed, because no result depends on the initial contents.
    """
    files = _convert_modules(top, module_name, Target(xilinx=True, open_toolchain=open_toolchain))
    return {name: _INITIALISED_MEMORY.sub(_remove_initialiser, text) for name, text in files.items()}


def generate_simulation_verilog(config: Config) -> dict[str, str]:
    """Return the accelerator's portable Verilog text by file name."""
    return generate_portable_verilog(Accelerator(config), ACCELERATOR_MODULE_NAME)


def generate_portable_verilog(top: wiring.Component, module_name: str) -> dict[str, str]:
    """Return Verilog text by file name for simulators, with behavioural models of the Xilinx primitives."""
    files = _convert_modules(top, module_name, Target(xilinx=False))
    return {name: _patch_initialisation(text) for name, text in files.items()}


def _convert_modules(top: wiring.Component, module_name: str, target: Target) -> dict[str, str]:
    """Return one file for `top`, and one for each shared module that it instantiates."""
    # Amaranth's bundled Yosys generates the same text on every machine.
    os.environ.setdefault("AMARANTH_USE_YOSYS", "builtin")
    target.modules[module_name] = top
    files: dict[str, str] = {}
    while pending_names := [name for name in target.modules if f"{name}.v" not in files]:
        for name in pending_names:
            component = target.modules[name]
            ports = [(port, value, None) for port, _, value in flatten_ports(component)]
            files[f"{name}.v"] = verilog.convert(
                component, name, target, ports=ports, emit_src=False, strip_internal_attrs=True
            )
    return files


def _patch_initialisation(text: str) -> str:
    """Rewrite `text` so that memories, read registers and combinational blocks are defined at time 0."""
    text = _INITIALISED_MEMORY.sub(_replace_initialiser_with_loop, text)
    text = _SINGLE_STATEMENT_BLOCK.sub(r"initial #0\1\n  \g<0>", text)
    text = _READ_DATA_REGISTER.sub(r"\1 = 0;", text)
    return _TRIGGER_REGISTER.sub(r"  reg \1 ;\n  initial #0 \1 = 0;", text)


def _remove_initialiser(memory_match: re.Match[str]) -> str:
    return memory_match[0].removesuffix(memory_match["initialiser"])


def _replace_initialiser_with_loop(memory_match: re.Match[str]) -> str:
    name, last_address = memory_match["name"], memory_match["last_address"]
    loop = f"for (integer word = 0; word <= {last_address}; word = word + 1) {name} [word] = 0;"
    return f"{_remove_initialiser(memory_match)}  initial {loop}\n"

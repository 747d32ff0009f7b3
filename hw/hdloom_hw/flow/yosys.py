"""Synthesis with Yosys."""

from collections.abc import Iterable
from pathlib import Path

from hdloom_hw.flow.netlist import Netlist
from hdloom_hw.flow.tools import Tool

NETLIST_FILE_NAME = "netlist.json"
_SCRIPT_FILE_NAME = "synth.ys"
_MEMORY_LIBRARY_FILE_NAME = "plain_bram.txt"
# Net delay on a full device. At Yosys's default of 300 ps, ABC adds several logic levels to save a few LUTs.
_WIRE_DELAY_PS = 900

# Releases of nextpnr-xilinx before August 2026 misconfigure RAMB36 at some widths, and simple-dual-port
# RAM, with no warning. Every release configures a true-dual-port RAMB18 correctly, so the open toolchain
# uses no other block RAM.
_RAMB18_MEMORY_LIBRARY = """\
ram block $__XILINX_BLOCKRAM_TDP_ {
    byte 9;
    option "MODE" "HALF" { abits 14; widths 1 2 4 9 18 per_port; cost 129; }
    init any;
    port srsw "A" "B" {
        width mix;
        clock posedge;
        clken;
        rdsrst any gated_clken;
        rdinit any;
        portoption "WRITE_MODE" "READ_FIRST" { rdwr old; wrtrans all old; }
        optional_rw;
    }
}
"""
_RAMB18_MAPPING_COMMANDS = f"""\
memory_libmap -logic-cost-rom 0.015625 -lib +/xilinx/lutrams_xc5v.txt -lib {_MEMORY_LIBRARY_FILE_NAME}
techmap -map +/xilinx/lutrams_xc5v_map.v
techmap -map +/xilinx/brams_xc6v_map.v
"""


def generate_yosys_files(
    source_file_names: Iterable[str], module_name: str, *, io_pads: bool, ramb18_only: bool
) -> dict[str, str]:
    """Return the synthesis script and, with `ramb18_only`, its memory library, as text by file name.

    `io_pads` inserts I/O buffers. `ramb18_only` maps all block RAM to true-dual-port RAMB18s.
    The script maps `hdloom_block` once before flattening, which is several times faster and prevents
    Yosys from merging its instances.
    """
    synth_command = f"synth_xilinx -flatten -abc9 -arch xc7 -nodsp -nowidelut -noclkbuf -top {module_name}"
    if not io_pads:
        synth_command += " -noiopad"
    if ramb18_only:
        synth_command = (
            f"{synth_command} -run :map_memory\n{_RAMB18_MAPPING_COMMANDS}{synth_command} -run map_ffram:"
        )
    # `&if -t` minimises the depth of every output. By default, ABC relaxes each to the maximum depth.
    script = f"""\
read_verilog {" ".join(source_file_names)}
setattr -mod -set keep_hierarchy 1 hdloom_block
scratchpad -set abc9.script +&sweep;&dc2;&dch,-f,-r;&if,-t,-W,{_WIRE_DELAY_PS}
{synth_command}
setattr -mod -unset keep_hierarchy
flatten -noscopeinfo
delete t:$scopeinfo
hierarchy -top {module_name} -purge_lib
opt_clean
write_json {NETLIST_FILE_NAME}
"""
    return {_SCRIPT_FILE_NAME: script} | (
        {_MEMORY_LIBRARY_FILE_NAME: _RAMB18_MEMORY_LIBRARY} if ramb18_only else {}
    )


def run_synthesis(yosys: Tool, output_directory: Path, module_name: str) -> Netlist:
    """Run the script from `generate_yosys_files` in `output_directory`, and return the netlist."""
    yosys.run_command([_SCRIPT_FILE_NAME], output_directory, "Synthesising with Yosys")
    return Netlist(output_directory / NETLIST_FILE_NAME, module_name)

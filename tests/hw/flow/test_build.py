import re

from hdloom.core.config import CONFIGS
from hdloom.core.registers import Register


def test_core_build_writes_axi_ports_and_c_header(run_build, output_directory):
    assert run_build("--core")["luts"] is None
    verilog = (output_directory / "hdloom_core.v").read_text()
    ports = set(re.findall(r"\w+", re.search(r"module hdloom_core\((.*?)\);", verilog, re.S)[1]))
    assert {"aclk", "aresetn", "s_axi_control_awaddr", "m_axi_read1_rlast", "m_axi_write_wid"} <= ports
    assert all(re.fullmatch(r"aclk|aresetn|[sm]_axi_[a-z0-9]+_[a-z]+", port) for port in ports)
    assert "PS7" not in verilog

    header = (output_directory / "hdloom_registers.h").read_text()
    values = {name: int(value, 0) for name, value in re.findall(r"#define HDLOOM_(\w+) (\w+?)u?\n", header)}
    assert all(values[f"REG_{register.name}"] == register for register in Register)
    assert values["CONFIG_VALUE"] == CONFIGS["tiny"].fingerprint
    assert (values["COMMAND_OUTPUT_SHIFT"], values["COMMAND_OUTPUT_MASK"]) == (2, 0b1100)

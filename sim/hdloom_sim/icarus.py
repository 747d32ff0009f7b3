"""The Icarus back end, in which cocotb serves the driver's requests from inside the simulator."""

from pathlib import Path

from hdloom.core.config import Config
from hdloom_sim.build_cache import generate_accelerator_verilog
from hdloom_sim.cosimulation.runner import make_cocotb_command
from hdloom_sim.socket_device import SocketDevice


def open_icarus(config: Config, waveform_path: Path | None = None) -> SocketDevice:
    """Start an Icarus simulation of `config`. If given, `waveform_path` is the VCD file to write."""
    command, environment = make_cocotb_command(
        "icarus", generate_accelerator_verilog(config), "hdloom_sim.cosimulation.server"
    )
    return SocketDevice(command, environment, waveform_path)

"""The cocotb test module that serves a `SocketDevice` in another process."""

from typing import Any

import cocotb

from hdloom_sim.cosimulation.device import CocotbDevice
from hdloom_sim.socket_device import serve_requests


@cocotb.test()
async def serve_driver(dut: Any) -> None:
    """Execute the driver's requests on `dut` until the socket closes."""
    await CocotbDevice(dut).run_program(serve_requests)

"""The simulated device inside a cocotb process, built on cocotbext-axi's bus models."""

import logging
from collections.abc import Callable
from typing import Any, Self

import cocotb
from cocotb.clock import Clock
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles, Timer
from cocotbext.axi import (
    AxiBus,
    AxiMaster,
    AxiReadBus,
    AxiSlaveRead,
    AxiSlaveWrite,
    AxiWriteBus,
    axi_channels,
)

from hdloom.core.config import BURST_BEATS, CLOCK_MHZ, OUTSTANDING_BURSTS
from hdloom_sim.cosimulation.memory import MemoryPort, SparseMemory
from hdloom_sim.device import SimulatedDevice

_CLOCK_PERIOD_NS = 1000 // CLOCK_MHZ
_RESET_CYCLES = 4
# Transaction IDs start near the maximum, because the Zynq uses all 12 bits.
_FIRST_TRANSACTION_ID = 0xFF0

# Override cocotbext-axi's AXI4 signal widths with AXI3's. All classes of a channel share one width table.
axi_channels.AxiAWSource._signal_widths.update(awlen=4, awlock=2)
axi_channels.AxiARSource._signal_widths.update(arlen=4, arlock=2)


class CocotbDevice(SimulatedDevice):
    """A device over `dut`, a `MonitoredTop`. Its methods block, so call them only within `run_program`."""

    def __init__(self, dut: Any) -> None:
        super().__init__()
        self.dut = dut
        self.memory = SparseMemory()
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        clock_and_reset = (dut.clk, dut.rst)
        self.control = AxiMaster(
            AxiBus.from_prefix(dut, "control"), *clock_and_reset, max_burst_len=BURST_BEATS
        )
        self.ports = {name: MemoryPort(self.memory) for name in ("read0", "read1", "write")}
        slaves = [
            (name, slave_class(bus_class.from_prefix(dut, name), *clock_and_reset, self.ports[name]))
            for name, slave_class, bus_class in (
                ("read0", AxiSlaveRead, AxiReadBus),
                ("read1", AxiSlaveRead, AxiReadBus),
                ("write", AxiSlaveWrite, AxiWriteBus),
            )
        ]
        # Keyed by signal prefix, such as "read0_ar".
        self.channels = {
            f"{port_name}_{attribute.removesuffix('_channel')}": channel
            for port_name, bus_model in [
                ("control", self.control.write_if),
                ("control", self.control.read_if),
                *slaves,
            ]
            for attribute, channel in vars(bus_model).items()
            if attribute.endswith("_channel")
        }
        # The slaves accept more than OUTSTANDING_BURSTS, so that the masters must enforce that limit.
        for name in ("read0_ar", "read1_ar", "write_aw", "write_b"):
            self.channels[name].queue_occupancy_limit = 2 * OUTSTANDING_BURSTS

    async def run_program(self, program: Callable[[Self], None]) -> None:
        """Start the clock, reset the design, and call the blocking function `program` with this device."""
        self.dut.rst.value = 1
        self.dut.control_wid.value = 0
        Clock(self.dut.clk, _CLOCK_PERIOD_NS, "ns", impl="gpi").start(start_high=False)
        await ClockCycles(self.dut.clk, _RESET_CYCLES)
        self.dut.rst.value = 0
        self.control.read_if.cur_id = self.control.write_if.cur_id = _FIRST_TRANSACTION_ID
        cocotb.start_soon(self._fail_on_violation())
        await bridge(program)(self)

    def read_register(self, offset: int) -> int:
        """Return the 32-bit register at byte `offset`."""
        return resume(self.control.read_dword)(offset)

    def write_register(self, offset: int, value: int) -> None:
        """Write the 32-bit register at byte `offset`."""
        resume(self.control.write_dword)(offset, value)

    def wait_cycles(self, cycle_count: int) -> None:
        """Advance the simulation by `cycle_count` clock cycles."""

        async def await_timer() -> None:
            await Timer(cycle_count * _CLOCK_PERIOD_NS, "ns")

        if cycle_count:
            resume(await_timer)()

    def resize_region(self, address: int, size: int) -> None:
        """Map `size` bytes at `address`, or unmap the region if `size` is 0. No burst may be in flight."""
        assert not self.dut.in_flight.value, "memory was allocated or freed during a burst"
        if size:
            self.memory.regions[address] = bytearray(size)
        else:
            del self.memory.regions[address]

    def write_memory(self, address: int, content: bytes) -> None:
        """Write `content` at `address`, taking no simulated time."""
        self.memory.get_view(address, len(content))[:] = content

    def read_memory(self, address: int, size: int) -> bytes:
        """Return `size` bytes from `address`, taking no simulated time."""
        return bytes(self.memory.get_view(address, size))

    def close(self) -> None:
        """Do nothing: the simulation ends with its cocotb test."""

    async def _fail_on_violation(self) -> None:
        await self.dut.violation.value_change
        port_and_rule = self.dut.violation.value.to_bytes(byteorder="big").lstrip(b"\0").decode()
        raise AssertionError(f"AXI protocol violation on {port_and_rule}")

"""The Zynq's processing system, accessed through pynq. Unlike accesses to the FPGA, these cannot hang."""

from __future__ import annotations

import os
import struct
import warnings
import weakref
from importlib import import_module
from pathlib import Path

import numpy as np

from hdloom.core.clock import find_fastest_clock
from hdloom.core.config import round_up
from hdloom.driver.device import AllocationError
from hdloom.support.errors import DeviceError

# The system-level control registers.
_SLCR_ADDRESS = 0xF800_0000
_FCLK0_CONTROL_OFFSET = 0x170
_FPGA_RESET_OFFSET = 0x240
# The read and write control registers of ports HP0 and HP2. Bit 0 selects 32-bit mode.
_HP_CONTROL_ADDRESSES = [0xF800_8000 + port * 0x1000 + offset for port in (0, 2) for offset in (0x00, 0x14)]
# A Zynq-7000 board has this much DRAM, as the PYNQ-Z1 and PYNQ-Z2 do, or twice as much.
_MIN_DRAM_BYTES = 512 << 20
# PYNQ image 3.1.0 allocates buffers under 4 KiB at addresses that DMA cannot access.
_MIN_BUFFER_BYTES = 8 << 10
_BUFFER_GRANULARITY_BYTES = 4 << 20
# pynq rounds the frequency that it reads back, and users round the frequency that they request.
_CLOCK_TOLERANCE_MHZ = 0.005


class ProcessingSystem:
    """The FPGA manager, the FPGA's clock and the HP ports of a Zynq-7000."""

    def __init__(self) -> None:
        try:
            pynq = import_module("pynq")
        except ModuleNotFoundError as error:
            raise DeviceError(
                f"the pynq back end runs on a PYNQ board, in the image's own Python ({error}). "
                "Elsewhere, use the verilator back end"
            ) from error
        if pynq.ps.CPU_ARCH != pynq.ps.ZYNQ_ARCH:
            raise DeviceError(f"the pynq back end requires a Zynq-7000, but CPU_ARCH is {pynq.ps.CPU_ARCH}")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self._firmware_path = Path(pynq.Device.active_device.BS_FPGA_MAN)
            self._slcr = pynq.MMIO(_SLCR_ADDRESS, _FPGA_RESET_OFFSET + 4)
        except (OSError, RuntimeError) as error:
            raise DeviceError(
                f"pynq cannot access the FPGA ({error}). It needs root and XILINX_XRT: "
                "use Jupyter, or the shell that `sudo -i` opens"
            ) from error
        self.pynq = pynq
        memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        self.dram_end_address = _MIN_DRAM_BYTES if memory_bytes <= _MIN_DRAM_BYTES else 2 * _MIN_DRAM_BYTES

    def read_download_timestamp(self) -> int:
        """Return the modification time of the FPGA manager's firmware file, in nanoseconds.

        It changes when any process starts a download, because pynq opens that file for writing.
        """
        return self._firmware_path.stat().st_mtime_ns

    def download_bitstream(self, bitstream: Path) -> None:
        """Configure the FPGA with `bitstream`."""
        absolute_path = str(bitstream.resolve())
        try:
            try:
                self.pynq.Bitstream(absolute_path).download()
            except FileNotFoundError:
                # If the previous bitstream's file has been deleted, pynq 3.0 fails until its state is reset.
                self.pynq.PL.reset()
                self.pynq.Bitstream(absolute_path).download()
        except (IndexError, OSError, RuntimeError, ValueError, struct.error) as error:
            raise DeviceError(f"pynq could not load {bitstream}: {error}. Is it for this board?") from error

    def check_fpga_running(self) -> None:
        """Raise `DeviceError` if the FPGA is unconfigured or in reset: an access would hang the board."""
        state = self._firmware_path.with_name("state").read_text().strip()
        if state != "operating":
            raise DeviceError(f"the FPGA is not configured: its state is {state!r}, expected 'operating'")
        if self._slcr.read(_FPGA_RESET_OFFSET) & 1:
            raise DeviceError("the FPGA is held in reset")

    def set_clock(self, limit_mhz: float) -> None:
        """Set FCLK0 to the highest available frequency that does not exceed `limit_mhz`."""
        self.pynq.Clocks.fclk0_mhz = find_fastest_clock(limit_mhz + _CLOCK_TOLERANCE_MHZ)

    def read_clock(self, limit_mhz: float) -> float:
        """Return FCLK0's frequency in MHz. Raise `DeviceError` if it exceeds `limit_mhz`."""
        clock_mhz = float(self.pynq.Clocks.fclk0_mhz)
        if clock_mhz > limit_mhz + _CLOCK_TOLERANCE_MHZ:
            raise DeviceError(f"the FPGA's clock is {clock_mhz:.2f} MHz, above the limit of {limit_mhz:.2f}")
        return clock_mhz

    def read_clock_control(self) -> int:
        """Return FCLK0's control register, which changes with the frequency and is faster to read."""
        return int(self._slcr.read(_FCLK0_CONTROL_OFFSET))

    def enable_64_bit_ports(self) -> None:
        """Set HP0 and HP2 to 64-bit mode. Neither a bitstream nor pynq sets their width."""
        for address in _HP_CONTROL_ADDRESSES:
            control = self.pynq.MMIO(address)
            if control.read() & 1:
                control.write(0, control.read() & ~1)
            if control.read() & 1:
                raise DeviceError(f"the HP port with control register {address:#x} remains in 32-bit mode")


class PynqBuffer:
    """A `Buffer` of at least `size` bytes from pynq's contiguous memory pool."""

    def __init__(self, processing_system: ProcessingSystem, size: int) -> None:
        # Rounding up avoids a reallocation on every call when the batch size grows gradually.
        rounded_size = min(1 << (size - 1).bit_length(), round_up(size, _BUFFER_GRANULARITY_BYTES))
        try:
            self._memory = processing_system.pynq.allocate((max(rounded_size, _MIN_BUFFER_BYTES),), np.uint8)
        except RuntimeError as error:
            raise AllocationError(
                f"pynq could not allocate {size:,} bytes ({error}). All programs share a pool of 128 MiB"
            ) from error
        self._finaliser = weakref.finalize(self, self._memory.freebuffer)
        self._finaliser.atexit = False  # a job may still be running at exit
        self.array = np.asarray(self._memory)
        self.address = int(self._memory.device_address)
        if self.address + len(self.array) > processing_system.dram_end_address:
            self.free_memory()
            raise DeviceError(
                f"pynq allocated a buffer at {self.address:#x}, outside the accelerator's address range"
            )

    def flush_cache(self, size: int) -> None:
        """Make the CPU's writes to the first `size` bytes visible to the accelerator."""
        self._memory[:size].flush()

    def invalidate_cache(self, size: int) -> None:
        """Make the accelerator's writes to the first `size` bytes visible to the CPU."""
        self._memory[:size].invalidate()

    def free_memory(self) -> None:
        """Return the memory to pynq's pool."""
        self.array = np.empty(0, np.uint8)
        self._finaliser()

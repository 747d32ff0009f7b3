"""A fake PYNQ board for the real pynq classes, with the simulated accelerator as its FPGA.

pynq's `EmbeddedDevice` runs unmodified. Only its system interfaces are faked: /dev/mem, sysfs and XRT. Any
operation that would hang a board or an HP port, or corrupt memory, is recorded in `violations`.
"""

import ctypes
import mmap
import platform
import struct
import weakref
from pathlib import Path
from types import SimpleNamespace

import pynq
from pynq.pl_server import embedded_device, global_state, xrt_device

from hdloom.core.config import CONFIGS
from hdloom.core.manifest import Manifest, compute_file_sha256
from hdloom.core.registers import JOB_REGISTERS, Register
from hdloom.driver.board import lock, pynq_device
from hdloom_sim.socket_device import SocketDevice

FCLK0_CONTROL_ADDRESS = 0xF800_0170
FPGA_RESET_ADDRESS = 0xF800_0240
IO_PLL_ADDRESS = 0xF800_0108
HP_CONTROL_ADDRESSES = (0xF800_8000, 0xF800_8014, 0xF800_A000, 0xF800_A014)
# The PYNQ images' state after boot: a 1000 MHz PLL, divided by 5 and by 2.
_BOOT_REGISTER_VALUES = {
    IO_PLL_ADDRESS: 20 << 12,
    FCLK0_CONTROL_ADDRESS: 2 << 20 | 5 << 8,
    FPGA_RESET_ADDRESS: 0,
} | dict.fromkeys(HP_CONTROL_ADDRESSES, 0)
_ACCELERATOR_DESIGN_ID = b"hdloom.."

_libc = ctypes.CDLL(None)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


def write_bitstream(path, design=_ACCELERATOR_DESIGN_ID):
    """Write a .bit file with a valid header, whose payload is only the 8-byte identifier `design`."""
    fields = {b"a": b"top\0", b"b": b"7z020clg400\0", b"c": b"2000/01/01\0", b"d": b"00:00:00\0"}
    header = b"".join(key + struct.pack(">h", len(text)) + text for key, text in fields.items())
    path.write_bytes(b"\0\x09" + bytes(9) + b"\0\1" + header + b"e" + struct.pack(">i", len(design)) + design)
    return path


def write_bitstream_with_manifest(path, clock_mhz=125.0, config=CONFIGS["tiny"]):
    """Write the accelerator's fake bitstream and its manifest."""
    write_bitstream(path)
    manifest = Manifest(
        config, "pynq-z2", "xc7z020clg400-1", "vivado", clock_mhz, None, {}, compute_file_sha256(path)
    )
    manifest.write_sidecar(path)
    return path


class _FakeMmioArray:
    """A fake of the array of 32-bit words that `pynq.MMIO` maps from /dev/mem."""

    def __init__(self, board, address):
        self._board, self._address = board, address

    def view(self, dtype):
        """Return `self`: the elements are already 32-bit words."""
        return self

    def __getitem__(self, index):
        if isinstance(index, slice):
            return _FakeMmioArray(self._board, self._address + 4 * index.start)
        return self._board.access_word(self._address + 4 * index)

    def __setitem__(self, index, value):
        self._board.access_word(self._address + 4 * index, int(value))


class _FakeBufferObject:
    """A fake XRT buffer object: the CPU's copy of a buffer, freed when it is garbage-collected."""

    def __init__(self, board, address, size):
        self._board, self._address, self._size = board, address, size
        self._pointer = _libc.mmap(
            None, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0
        )
        self.free = weakref.finalize(self, board.free_buffer, address)
        self.free.atexit = False

    def address(self):
        """Return the physical address."""
        return self._address + self._board.address_offset

    def map(self):
        """Return a view of the CPU's copy."""
        return memoryview((ctypes.c_char * self._size).from_address(self._pointer))

    def size(self):
        """Return the size in bytes."""
        return self._size

    def sync(self, direction, size=None, offset=0):
        """Copy `size` bytes to or from the FPGA's memory. By default, copy the whole buffer."""
        board, size = self._board, self._size if size is None else size
        board.events.append((direction, board.is_busy))
        if direction == "flush":
            board.fpga.write_memory(self._address + offset, ctypes.string_at(self._pointer + offset, size))
        else:
            ctypes.memmove(self._pointer + offset, board.fpga.read_memory(self._address + offset, size), size)


class FakeBoard(embedded_device.EmbeddedDevice):
    """A pynq device that logs register accesses, downloads and buffer operations in `events`."""

    name = "fake"

    def __init__(self, directory, simulator_path, monkeypatch):
        pynq.Device.__init__(self, self.name)
        self.capabilities, self.handle = {"MEMORY_MAPPED": True}, None
        self.fpga = SocketDevice([simulator_path], {})
        self.ps_registers = dict(_BOOT_REGISTER_VALUES)
        self.base_address = 0x4000_0000
        self.pool_bytes = 128 << 20
        self.address_offset = 0
        self.buffer_sizes = {}
        self.is_hung = False  # if True, the STATUS register always reads as busy
        self.on_wait = lambda: None
        self.events, self.violations = [], []

        self._firmware_directory = directory / "lib-firmware"
        self._firmware_directory.mkdir()
        self.BS_FPGA_MAN, self.BS_FPGA_MAN_FLAGS = str(directory / "firmware"), str(directory / "flags")
        Path(self.BS_FPGA_MAN).touch()
        self.state_file, self._design_file = directory / "state", directory / "design"
        self.state_file.write_text("unknown\n")
        self._design_file.touch()
        self._patch_pynq(directory, monkeypatch)

    def _patch_pynq(self, directory, monkeypatch):
        def redirect_path(path):
            return self._firmware_directory if path == "/lib/firmware" else Path(path)

        def wait_and_simulate(device, cycle_count, original=pynq_device.PynqDevice.wait_cycles):
            original(device, cycle_count)
            self.fpga.wait_cycles(cycle_count)
            self.on_wait()

        monkeypatch.setattr(pynq.Device, "_active_device", self, raising=False)
        monkeypatch.setattr(pynq.ps, "CPU_ARCH", "armv7l")
        monkeypatch.setattr(platform, "machine", lambda: "armv7l")
        monkeypatch.setattr(pynq.Clocks, "_real_instance", pynq.ps._ClocksZynq(), raising=False)
        if pynq.__version__.startswith("3.0"):
            self._patch_c_xrt(monkeypatch)
        else:
            self._patch_pyxrt(monkeypatch)
        monkeypatch.setattr(embedded_device, "Path", redirect_path)
        monkeypatch.setattr(global_state, "STATE_DIR", str(directory))
        for module in (global_state, embedded_device):
            monkeypatch.setattr(module, "initial_global_state_file_boot_check", lambda: None)
        monkeypatch.setattr(lock, "LOCK_PATH", directory / "hdloom.lock")
        monkeypatch.setattr(pynq_device.PynqDevice, "wait_cycles", wait_and_simulate)

    def _patch_c_xrt(self, monkeypatch):
        """pynq 3.0 calls XRT's C library, which synchronises only the given range of a buffer."""
        monkeypatch.setattr(pynq.buffer.xrt, "xclFreeBO", lambda handle, bo: bo.free(), raising=False)
        self.allocate_bo = lambda size, index, cacheable: self._allocate_buffer(size)
        self.map_bo, self.get_device_address = _FakeBufferObject.map, _FakeBufferObject.address
        self.flush = lambda bo, offset, pointer, size: bo.sync("flush", size, offset)
        self.invalidate = lambda bo, offset, pointer, size: bo.sync("invalidate", size, offset)

    def _patch_pyxrt(self, monkeypatch):
        """pynq 3.1 calls pyxrt, and synchronises whole buffers. Its own buffer methods run unchanged."""

        def allocate_buffer(handle, size, flags, index):
            return self._allocate_buffer(size)

        allocate_buffer.flags = SimpleNamespace(normal=0, cacheable=1)
        directions = SimpleNamespace(
            XCL_BO_SYNC_BO_TO_DEVICE="flush", XCL_BO_SYNC_BO_FROM_DEVICE="invalidate"
        )
        pyxrt = SimpleNamespace(bo=allocate_buffer, xclBOSyncDirection=directions)
        monkeypatch.setattr(xrt_device, "pyxrt", pyxrt, raising=False)
        # pynq loads libc only on a board. Its finalisers can run after the test, so this is never undone.
        pynq.buffer.libc, pynq.buffer.ctypes = _libc, ctypes

    @property
    def is_busy(self):
        """Whether the accelerator is running a job."""
        return bool(self.is_hung or self.fpga.read_register(Register.STATUS) & 1)

    @property
    def clock_mhz(self):
        """The frequency of FCLK0."""
        return pynq.Clocks.fclk0_mhz

    def access_word(self, address, value=None):
        """Read the 32-bit word at the physical `address`, or write it if `value` is given."""
        if address >= 0xF800_0000:
            if address not in self.ps_registers:
                self.violations.append(f"accessed unmodelled register {address:#x}")
            if value is not None:
                self.ps_registers[address] = value
            return self.ps_registers[address]
        offset = address - self.base_address
        if (
            self._design_file.read_bytes() != _ACCELERATOR_DESIGN_ID
            or self.ps_registers[FPGA_RESET_ADDRESS] & 1
            or not 0 <= offset < 4096
        ):
            self.violations.append(f"bus hang at {address:#x}")
            return 0
        self.events.append(("read" if value is None else "write", Register(offset)))
        if value is not None:
            return self.fpga.write_register(offset, value)
        return self.fpga.read_register(offset) | (self.is_hung and offset == Register.STATUS)

    def mmap(self, base_addr, length):
        """Return the array that `pynq.MMIO` uses to access `base_addr`."""
        return _FakeMmioArray(self, base_addr)

    def _xrt_download(self, data):
        """Configure the FPGA. pynq calls this after writing the firmware's name to the FPGA manager."""
        if self.is_busy:
            self.violations.append("downloaded during a job")
        byte_swapped_payload = (self._firmware_directory / Path(self.BS_FPGA_MAN).read_text()).read_bytes()
        self._design_file.write_bytes(byte_swapped_payload[3::-1] + byte_swapped_payload[:3:-1])
        self.state_file.write_text("operating\n")
        for register in JOB_REGISTERS:
            self.fpga.write_register(register, 0)
        self.events.append(("download", self.clock_mhz))

    def _allocate_buffer(self, size):
        if size + sum(self.buffer_sizes.values()) > self.pool_bytes:
            raise RuntimeError("Allocate failed: 4294967284")
        address = self.fpga.allocate_buffer(size).address
        self.buffer_sizes[address] = size
        self.events.append(("allocate", size))
        return _FakeBufferObject(self, address, size)

    def free_buffer(self, address):
        """Free the buffer at `address`, and record a violation if a job is running."""
        del self.buffer_sizes[address]
        if self.fpga:
            if self.is_busy:
                self.violations.append("freed a buffer during a job")
            self.fpga.free_buffer(address)

    def stop_simulation(self):
        """Close any open `PynqDevice`, and stop the simulator."""
        if pynq_device._current_device:
            pynq_device._current_device.close()
        self.fpga.close()
        self.fpga = None

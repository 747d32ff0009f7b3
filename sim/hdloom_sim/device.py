"""The base class of the simulated devices, with buffers that model cached, contiguous memory."""

from abc import ABC, abstractmethod

import numpy as np

from hdloom.core.config import round_up
from hdloom.driver.device import AllocationError

_PAGE_BYTES = 4096
_HEAP_START_ADDRESS = 0x1000_0000


class SimulatedBuffer:
    """A `Buffer` whose `array` is a separate copy, so an omitted cache operation corrupts the results."""

    def __init__(self, device: "SimulatedDevice", address: int, size: int) -> None:
        self.array = np.full(size, 0xA5, np.uint8)
        self.address = address
        self._device = device

    def flush_cache(self, size: int) -> None:
        """Copy the first `size` bytes of `array` to the simulator's memory."""
        self._device.write_memory(self.address, self.array[:size].tobytes())

    def invalidate_cache(self, size: int) -> None:
        """Copy the first `size` bytes of the simulator's memory to `array`."""
        self.array[:size] = np.frombuffer(self._device.read_memory(self.address, size), np.uint8)

    def free_memory(self) -> None:
        """Unmap the buffer from the simulator's memory."""
        self._device.free_buffer(self.address)


class SimulatedDevice(ABC):
    """A `Device` with a first-fit allocator. Subclasses access the simulator's registers and memory."""

    def __init__(self) -> None:
        self._size_by_address: dict[int, int] = {}

    def allocate_buffer(self, size: int) -> SimulatedBuffer:
        """Allocate at least `size` bytes. An unmapped guard page follows, so that an overrun is an error."""
        size = round_up(size, _PAGE_BYTES)
        address = _HEAP_START_ADDRESS
        for region_address, region_size in sorted(self._size_by_address.items()):
            if address + size < region_address:
                break
            address = region_address + region_size + _PAGE_BYTES
        if address + size > 1 << 32:
            raise AllocationError(f"cannot allocate {size:,} bytes in the device's 32-bit address space")
        self.resize_region(address, size)
        self._size_by_address[address] = size
        return SimulatedBuffer(self, address, size)

    def free_buffer(self, address: int) -> None:
        """Free the buffer that starts at `address`."""
        del self._size_by_address[address]
        self.resize_region(address, 0)

    @abstractmethod
    def resize_region(self, address: int, size: int) -> None:
        """Map `size` bytes at `address`, or unmap the region if `size` is 0. No burst may be in flight."""

    @abstractmethod
    def write_memory(self, address: int, content: bytes) -> None:
        """Write `content` at `address`, taking no simulated time."""

    @abstractmethod
    def read_memory(self, address: int, size: int) -> bytes:
        """Return `size` bytes from `address`, taking no simulated time."""

    @abstractmethod
    def read_register(self, offset: int) -> int:
        """Return the 32-bit register at byte `offset`."""

    @abstractmethod
    def write_register(self, offset: int, value: int) -> None:
        """Write the 32-bit register at byte `offset`."""

    @abstractmethod
    def wait_cycles(self, cycle_count: int) -> None:
        """Advance the simulation by `cycle_count` clock cycles."""

    @abstractmethod
    def close(self) -> None:
        """Stop the simulator."""

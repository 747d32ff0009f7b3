"""The interface between the driver and a board or a simulator."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from hdloom.support.errors import DeviceError


class AllocationError(DeviceError):
    """The memory that the accelerator can address has too little free space for a buffer."""


class Buffer(Protocol):
    """Page-aligned, physically contiguous memory that the accelerator can access by DMA."""

    array: np.ndarray  # the CPU's view, uint8
    address: int  # physical

    def flush_cache(self, size: int) -> None:
        """Make the CPU's writes to the first `size` bytes visible to the accelerator."""

    def invalidate_cache(self, size: int) -> None:
        """Make the accelerator's writes to the first `size` bytes visible to the CPU."""

    def free_memory(self) -> None:
        """Return the memory to the device's allocator."""


class Device(Protocol):
    """An accelerator's registers, DMA memory and clock."""

    def read_register(self, offset: int) -> int:
        """Return the 32-bit register at byte `offset`."""

    def write_register(self, offset: int, value: int) -> None:
        """Write the 32-bit register at byte `offset`."""

    def allocate_buffer(self, size: int) -> Buffer:
        """Allocate at least `size` bytes, or raise `AllocationError`."""

    def wait_cycles(self, cycle_count: int) -> None:
        """Block for about `cycle_count` cycles of the accelerator's clock."""

    def close(self) -> None:
        """Release the board or stop the simulator."""

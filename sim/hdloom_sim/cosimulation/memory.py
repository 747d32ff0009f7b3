"""The backing memory of cocotbext-axi's slave models."""

from hdloom.support.errors import DeviceError


class SparseMemory:
    """Mapped regions, keyed by start address. All other addresses are unmapped."""

    def __init__(self) -> None:
        self.regions: dict[int, bytearray] = {}

    def get_view(self, address: int, size: int) -> memoryview:
        """Return a writable view of `size` bytes. Raise `DeviceError` unless one region holds them all."""
        for start, region in self.regions.items():
            if start <= address <= start + len(region) - size:
                return memoryview(region)[address - start : address - start + size]
        raise DeviceError(f"no memory is mapped at {address:#x}")


class MemoryPort:
    """The target of one slave model, which calls `read` or `write` once per beat.

    The slave model converts an exception into an error response.
    """

    def __init__(self, memory: SparseMemory) -> None:
        self._memory = memory
        self.beat_count = 0
        self.failing_beat: int | None = None  # the value of `beat_count` at which to inject an error

    async def read(self, address: int, size: int) -> bytes:
        """Return one beat of `size` bytes from `address`."""
        return bytes(self._access_beat(address, size))

    async def write(self, address: int, content: bytes) -> None:
        """Write one beat at `address`."""
        self._access_beat(address, len(content))[:] = content

    def _access_beat(self, address: int, size: int) -> memoryview:
        self.beat_count += 1
        if self.beat_count == self.failing_beat:
            raise DeviceError(f"injected error on beat {self.beat_count}")
        return self._memory.get_view(address, size)

"""The driver's DMA buffers, which are reused across calls."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from hdloom.core.config import BEAT_BYTES, round_up
from hdloom.driver.device import AllocationError, Buffer, Device

# Pools that the accelerator may still be accessing. pynq frees a buffer when it is garbage-collected.
_retained_pools: set[BufferPool] = set()


class BufferPool:
    """The model, sample and output buffers. Any method may free one, so the accelerator must be idle."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._model_buffer: Buffer | None = None
        self._job_buffers: dict[tuple[str, int], Buffer] = {}

    def reserve_model_buffer(self, size: int) -> Buffer:
        """Return a buffer of at least `size` bytes. Growing it frees all the other buffers first."""
        if self._model_buffer is None or len(self._model_buffer.array) < size:
            self.free_buffers()
            self._model_buffer = self._device.allocate_buffer(size)
        return self._model_buffer

    def reserve_job_buffers(
        self, pair_count: int, sample_bytes: int, output_bytes: int
    ) -> list[tuple[Buffer, Buffer]]:
        """Return `pair_count` pairs of a sample buffer and an output buffer, of at least the given sizes."""

        def reserve_pairs() -> list[tuple[Buffer, Buffer]]:
            return [
                (
                    self._reserve_job_buffer("samples", pair_index, sample_bytes),
                    self._reserve_job_buffer("output", pair_index, output_bytes),
                )
                for pair_index in range(pair_count)
            ]

        with suppress(AllocationError):
            return reserve_pairs()
        self._free_job_buffers()  # buffers from earlier calls may be larger than this call needs
        return reserve_pairs()

    def free_buffers(self) -> None:
        """Free the job buffers and the model buffer."""
        self._free_job_buffers()
        model_buffer, self._model_buffer = self._model_buffer, None
        if model_buffer:
            model_buffer.free_memory()

    @contextmanager
    def retain_on_error(self) -> Iterator[None]:
        """Protect the buffers from garbage collection if the `with` block raises an exception."""
        _retained_pools.add(self)
        yield
        _retained_pools.discard(self)

    def _reserve_job_buffer(self, role: str, pair_index: int, size: int) -> Buffer:
        key = (role, pair_index)
        if key in self._job_buffers and len(self._job_buffers[key].array) < size:
            self._job_buffers.pop(key).free_memory()
        if key not in self._job_buffers:
            self._job_buffers[key] = self._device.allocate_buffer(size)
        return self._job_buffers[key]

    def _free_job_buffers(self) -> None:
        while self._job_buffers:
            self._job_buffers.popitem()[1].free_memory()


def upload_array(buffer: Buffer, values: np.ndarray) -> None:
    """Copy `values` (int8 or uint8, any shape) into `buffer` in row-major order, and flush the cache."""
    buffer.array[: values.size].reshape(values.shape)[...] = values.view(np.uint8)
    buffer.flush_cache(round_up(values.size, BEAT_BYTES))

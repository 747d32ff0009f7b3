"""Split a call's samples into jobs that fit the DMA memory and the cycle counters."""

from __future__ import annotations

from dataclasses import dataclass

from hdloom.core.config import Config, ceil_div
from hdloom.core.integer_model import IntegerModel
from hdloom.core.output_layout import OutputLayout
from hdloom.core.timing import count_non_pipelined_cycles
from hdloom.driver.buffer_pool import BufferPool
from hdloom.driver.device import AllocationError, Buffer
from hdloom.support.chunking import iterate_chunks

# The buffers of two jobs must fit the board's 128 MiB pool, and a job's cycle count the 32-bit counters.
_MAX_JOB_BYTES = 48 << 20
_MAX_JOB_CYCLES = 1 << 31
# Below either threshold, a second job's overhead exceeds the gain from overlapping it with the first.
_MIN_OVERLAP_BYTES = 256 << 10
_MIN_OVERLAP_BATCHES = 8


@dataclass(frozen=True)
class Job:
    """One run of the accelerator: a range of the call's samples, and the buffers that it uses."""

    rows: slice
    sample_buffer: Buffer
    output_buffer: Buffer

    @property
    def sample_count(self) -> int:
        """The number of samples in `rows`."""
        return self.rows.stop - self.rows.start


class JobPlanner:
    """Plans double-buffered jobs. After an allocation failure, later calls keep the reduced job size."""

    def __init__(self, config: Config, buffer_pool: BufferPool) -> None:
        self._config = config
        self._buffer_pool = buffer_pool
        self._max_job_bytes = _MAX_JOB_BYTES

    def plan_jobs(
        self,
        model: IntegerModel,
        model_bytes: int,
        layout: OutputLayout,
        sample_count: int,
        *,
        minimise_job_count: bool,
    ) -> list[Job]:
        """Return jobs that cover `sample_count` samples and alternate between two pairs of buffers.

        `model_bytes` is the size of the model's image. Without `minimise_job_count`, a large call gets at
        least two jobs, so that transfers overlap computation. The job size halves until the buffers can be
        allocated. Raise `AllocationError` if one batch does not fit.
        """
        lane_count = self._config.lanes
        batch_bytes = lane_count * model.feature_count + layout.get_buffer_size(lane_count)
        max_batch_count = _MAX_JOB_CYCLES // count_non_pipelined_cycles(model, layout, lane_count)
        benefits_from_overlap = (
            sample_count >= _MIN_OVERLAP_BATCHES * lane_count
            and sample_count * model.feature_count >= _MIN_OVERLAP_BYTES + model_bytes
        )
        while True:
            max_job_rows = lane_count * max(1, min(self._max_job_bytes // batch_bytes, max_batch_count))
            if minimise_job_count:
                row_ranges = list(iterate_chunks(sample_count, max_job_rows))
            else:
                job_count = max(ceil_div(sample_count, max_job_rows), 2 if benefits_from_overlap else 1)
                row_ranges = _split_rows_equally(sample_count, job_count)
            job_rows = row_ranges[0].stop
            try:
                buffer_pairs = self._buffer_pool.reserve_job_buffers(
                    min(len(row_ranges), 2), job_rows * model.feature_count, layout.get_buffer_size(job_rows)
                )
                return [Job(rows, *buffer_pairs[index % 2]) for index, rows in enumerate(row_ranges)]
            except AllocationError:
                if job_rows <= lane_count:
                    raise
                self._max_job_bytes = job_rows // lane_count * batch_bytes // 2


def _split_rows_equally(row_count: int, job_count: int) -> list[slice]:
    """Return slices of equal length, which need fewer register writes. The last may repeat a few rows."""
    job_rows = ceil_div(row_count, job_count)
    return [slice(chunk.stop - job_rows, chunk.stop) for chunk in iterate_chunks(row_count, job_rows)]

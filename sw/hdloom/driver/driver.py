"""Run an integer model on any `Device`."""

from __future__ import annotations

import threading
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from hdloom.core.bitfields import pack_fields
from hdloom.core.config import CLOCK_MHZ, Config
from hdloom.core.integer_model import IntegerModel
from hdloom.core.model_image import pack_model, plan_slices
from hdloom.core.output_layout import OutputLayout
from hdloom.core.registers import COMMAND_FIELDS, COUNTERS, FAULT_MESSAGES, HARDWARE_ID, OutputKind, Register
from hdloom.core.timing import count_encoding_cycles, count_non_pipelined_cycles
from hdloom.driver.buffer_pool import BufferPool, upload_array
from hdloom.driver.device import Device
from hdloom.driver.job_planner import Job, JobPlanner
from hdloom.driver.polling import DRAIN_TIMEOUT_CYCLES, abort_job, wait_until_idle
from hdloom.support.errors import DeviceError, InputError
from hdloom.support.progress import create_progress_bar

# Job timeout, as a multiple of the non-pipelined cycle count.
_TIMEOUT_FACTOR = 8


class Driver:
    """Thread-safe driver of one accelerator. It owns `device`, and closes it.

    `samples` is always int8 or uint8, shape `(sample_count, feature_count)`, as for `IntegerModel`.

    With `count_cycles`, a call runs as the minimum number of jobs, and their counters are summed. Without it,
    a large call runs as two or more jobs, so that transfers overlap computation, and no counters are read.
    """

    def __init__(
        self,
        device: Device,
        config: Config,
        *,
        progress: bool = False,
        clock_mhz: float = CLOCK_MHZ,
        count_cycles: bool = True,
    ) -> None:
        self.config = config
        self.clock_mhz = clock_mhz
        self._device = device
        self._show_progress = progress
        self._count_cycles = count_cycles
        self._mutex = threading.RLock()
        self._buffer_pool = BufferPool(device)
        self._job_planner = JobPlanner(config, self._buffer_pool)
        self._model: IntegerModel | None = None
        self._is_model_resident = False
        self._may_be_busy = False
        self._previous_job_counters: Counter[str] | None = None
        self._has_uncounted_jobs = False
        self._is_closed = False
        try:
            _check_hardware(device, config)
            abort_job(device)
        except BaseException:
            device.close()
            raise

    def load_model(self, model: IntegerModel) -> None:
        """Pack `model` into DMA memory. The accelerator reads it at the start of the next job."""
        with self._mutex:
            self._ensure_ready()
            self._model, self._is_model_resident = None, False
            image = pack_model(model, self.config)
            buffer = self._buffer_pool.reserve_model_buffer(len(image))
            upload_array(buffer, image)
            self._device.write_register(Register.MODEL_ADDRESS, buffer.address)
            self._model_slices, self._model_bytes = plan_slices(model, self.config), len(image)
            self._model = model

    def compute_labels(self, samples: np.ndarray) -> np.ndarray:
        """Return the index of each sample's highest-scoring class, shape `(sample_count,)`."""
        return self.run_inference(samples, OutputKind.LABELS)[:, 0]

    def compute_scores(self, samples: np.ndarray) -> np.ndarray:
        """Return the class scores: int32, shape `(sample_count, class_count)`."""
        return self.run_inference(samples, OutputKind.SCORES)[:, :-1]

    def compute_codes(self, samples: np.ndarray) -> np.ndarray:
        """Return the hypervectors: int8, each element -1 or +1, shape `(sample_count, dim)`."""
        return self.run_inference(samples, OutputKind.CODES)

    def compute_sums(self, samples: np.ndarray) -> np.ndarray:
        """Return the encoder's matrix product before thresholding: int32, shape `(sample_count, dim)`."""
        return self.run_inference(samples, OutputKind.SUMS)

    def run_inference(
        self, samples: np.ndarray, output: OutputKind, *, count_cycles: bool = False
    ) -> np.ndarray:
        """Return one row of `output` for each sample. A row of scores ends with the predicted class index.

        `count_cycles` enables cycle counting for this call, whatever the constructor's setting.
        """
        with self._mutex:
            self._ensure_ready()
            model = self._model
            if model is None:
                raise InputError("no model is loaded: call load_model(model) first")
            model.check_samples(samples)
            layout = OutputLayout(output, self._model_slices, model.class_count, self.config)
            self._previous_job_counters, self._has_uncounted_jobs = None, False
            if not len(samples):
                return layout.unpack_results(np.empty(0, np.uint8), 0)
            count_cycles |= self._count_cycles
            jobs = self._job_planner.plan_jobs(
                model, self._model_bytes, layout, len(samples), minimise_job_count=count_cycles
            )
            self._previous_job_counters = Counter()
            self._has_uncounted_jobs = len(jobs) > 1 and not count_cycles
            try:
                with create_progress_bar("Running", len(samples), "sample", self._show_progress) as bar:
                    return self._run_jobs(model, layout, samples, jobs, bar)
            finally:
                with suppress(DeviceError):
                    self._abort_running_job()

    def read_counters(self) -> dict[str, int]:
        """Return the last call's total cycle count, as "cycles", and its breakdown by encoder state."""
        with self._mutex:
            if self._has_uncounted_jobs:
                raise InputError(
                    "the last call ran as several jobs. To count their cycles, pass count_cycles=True"
                )
            previous = self._previous_job_counters
            return {
                name: 0 if previous is None else previous[name] + self._device.read_register(register)
                for name, register in ((register.name.lower(), register) for register in COUNTERS)
            }

    def close(self) -> None:
        """Abort any running job, free the buffers unless the abort fails, and close the device."""
        with self._mutex:
            self._is_closed = True
            try:
                with suppress(DeviceError):
                    self._abort_running_job()
                    self._buffer_pool.free_buffers()
            finally:
                self._device.close()

    def _ensure_ready(self) -> None:
        if self._is_closed:
            raise DeviceError("the accelerator has been closed: open a new one")
        self._abort_running_job()

    def _abort_running_job(self) -> None:
        if self._may_be_busy:
            with self._buffer_pool.retain_on_error():
                abort_job(self._device)
            self._may_be_busy = False

    def _run_jobs(
        self, model: IntegerModel, layout: OutputLayout, samples: np.ndarray, jobs: list[Job], bar: Any
    ) -> np.ndarray:
        """Run `jobs` in order. During each, copy the previous job's output and the next job's samples."""
        results = None
        self._prepare_job(jobs[0], None, layout, samples)
        self._start_job(layout, samples)
        for job, next_job in zip(jobs, [*jobs[1:], None], strict=True):
            if next_job:
                self._prepare_job(next_job, job, layout, samples)
            self._wait_for_job(job, model, layout, bar)
            if next_job:
                if not self._has_uncounted_jobs:
                    self._previous_job_counters = Counter(self.read_counters())
                self._start_job(layout, samples)
            output_bytes = layout.get_buffer_size(job.sample_count)
            job.output_buffer.invalidate_cache(output_bytes)
            # Copy before unpacking, so that the DMA buffer is read only once: reading it is slow on a board.
            rows = layout.unpack_results(job.output_buffer.array[:output_bytes].copy(), job.sample_count)
            if results is None:
                results = np.empty((len(samples), rows.shape[1]), rows.dtype)
            results[job.rows] = rows
        assert results is not None
        return results

    def _prepare_job(
        self, job: Job, running_job: Job | None, layout: OutputLayout, samples: np.ndarray
    ) -> None:
        output_bytes = layout.get_buffer_size(job.sample_count)
        upload_array(job.sample_buffer, samples[job.rows])
        job.output_buffer.flush_cache(output_bytes)
        self._device.write_register(Register.SAMPLES_ADDRESS, job.sample_buffer.address)
        self._device.write_register(Register.OUTPUT_ADDRESS, job.output_buffer.address)
        if running_job is None or running_job.sample_count != job.sample_count:
            self._device.write_register(Register.SAMPLE_COUNT, job.sample_count)
            self._device.write_register(Register.OUTPUT_BYTES, output_bytes)

    def _start_job(self, layout: OutputLayout, samples: np.ndarray) -> None:
        command = pack_fields(
            COMMAND_FIELDS,
            start=True,
            output=layout.output,
            unsigned=samples.dtype == np.uint8,
            keep_model=self._is_model_resident,
        )
        self._may_be_busy = True
        self._device.write_register(Register.COMMAND, command)

    def _wait_for_job(self, job: Job, model: IntegerModel, layout: OutputLayout, bar: Any) -> None:
        def update_progress() -> None:
            elapsed_cycles = self._device.read_register(Register.ENCODING)
            encoded_count = (
                job.sample_count * elapsed_cycles // count_encoding_cycles(layout, job.sample_count)
            )
            bar.update(max(job.rows.start + encoded_count - bar.n, 0))

        timeout_cycles = (
            _TIMEOUT_FACTOR * count_non_pipelined_cycles(model, layout, job.sample_count)
            + DRAIN_TIMEOUT_CYCLES
        )
        status = wait_until_idle(
            self._device, timeout_cycles, update_progress if self._show_progress else None
        )
        self._may_be_busy = False
        fault_messages = [message for fault, message in FAULT_MESSAGES.items() if status[fault]]
        if fault_messages:
            raise DeviceError("; ".join(fault_messages))
        self._is_model_resident = True


def _check_hardware(device: Device, config: Config) -> None:
    hardware_id = device.read_register(Register.ID)
    if hardware_id != HARDWARE_ID:
        raise DeviceError(
            f"ID register is 0x{hardware_id:08X}, expected 0x{HARDWARE_ID:08X}: "
            "the device is not an hdloom accelerator of this version"
        )
    fingerprint = device.read_register(Register.CONFIG)
    if fingerprint != config.fingerprint:
        raise DeviceError(
            f"CONFIG register is 0x{fingerprint:08X}, "
            f"expected 0x{config.fingerprint:08X} for config={config.name!r}"
        )

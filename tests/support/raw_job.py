"""A job that bypasses the driver, so that any register value or header field can be overridden."""

import numpy as np

from hdloom.core.bitfields import pack_fields, unpack_fields
from hdloom.core.config import BEAT_BYTES, BURST_BYTES, Config
from hdloom.core.integer_model import IntegerModel
from hdloom.core.model_image import HEADER_BEATS, HEADER_FIELDS, pack_model, plan_slices
from hdloom.core.output_layout import OutputLayout
from hdloom.core.registers import COMMAND_FIELDS, FAULT_MESSAGES, OutputKind, Register
from hdloom.driver.buffer_pool import upload_array
from hdloom.driver.polling import wait_until_idle
from hdloom.verification.comparison import compute_reference_rows
from hdloom_sim.device import SimulatedBuffer, SimulatedDevice

_GUARD_BYTES = 4 * BURST_BYTES
_CANARY_VALUE = 0xEE
_TIMEOUT_CYCLES = 10_000
_HEADER_BYTES = BEAT_BYTES * HEADER_BEATS


class RawJob:
    """Every run asserts that the bus has drained, and that the output buffer's guard bytes are intact."""

    def __init__(
        self,
        device: SimulatedDevice,
        config: Config,
        model: IntegerModel,
        samples: np.ndarray,
        output: OutputKind = OutputKind.SCORES,
    ) -> None:
        self._device, self._samples = device, samples
        self._expected_rows = compute_reference_rows(model, samples, output)
        self._layout = OutputLayout(output, plan_slices(model, config), model.class_count, config)
        output_bytes = self._layout.get_buffer_size(len(samples))
        self._canary = np.full(output_bytes + 2 * _GUARD_BYTES, _CANARY_VALUE, np.uint8)
        self._model_image = pack_model(model, config)
        self._model_buffer = self._create_buffer(self._model_image)
        self._output_buffer = self._create_buffer(self._canary)
        self.registers = {
            "MODEL_ADDRESS": self._model_buffer.address,
            "SAMPLES_ADDRESS": self._create_buffer(samples).address,
            "SAMPLE_COUNT": len(samples),
            "OUTPUT_ADDRESS": self._output_buffer.address + _GUARD_BYTES,
            "OUTPUT_BYTES": output_bytes,
        }

    def run_job(
        self,
        abort_after_cycles: int | None = None,
        header_overrides: dict[str, int] | None = None,
        keep_model: bool = False,
        **register_overrides: int,
    ) -> set[str]:
        """Start the job, abort it after `abort_after_cycles` if given, and return the names of its faults."""
        self.start_job(header_overrides or {}, keep_model, register_overrides)
        if abort_after_cycles is not None:
            self._device.wait_cycles(abort_after_cycles)
            self._device.write_register(Register.COMMAND, pack_fields(COMMAND_FIELDS, abort=True))
        return self.wait_for_completion()

    def check_valid_run(self, keep_model: bool = False) -> None:
        """Run the job with no overrides, and assert that it has no faults and correct results."""
        assert not (faults := self.run_job(keep_model=keep_model)), faults
        self.check_results()

    def start_job(
        self, header_overrides: dict[str, int], keep_model: bool, register_overrides: dict[str, int]
    ) -> None:
        """Write the first slice's header and the registers, with their overrides, and start the job."""
        original_header = int.from_bytes(self._model_image[:_HEADER_BYTES].tobytes(), "little")
        fields = unpack_fields(HEADER_FIELDS, original_header) | header_overrides
        header = pack_fields(HEADER_FIELDS, **fields).to_bytes(_HEADER_BYTES, "little")
        self._device.write_memory(self._model_buffer.address, header)
        upload_array(self._output_buffer, self._canary)
        self._written_values = self.registers | register_overrides
        for name, value in self._written_values.items():
            self._device.write_register(Register[name], value)
        command = pack_fields(
            COMMAND_FIELDS,
            start=True,
            output=self._layout.output,
            unsigned=self._samples.dtype == np.uint8,
            keep_model=keep_model,
        )
        self._device.write_register(Register.COMMAND, command)

    def wait_for_completion(self) -> set[str]:
        """Wait until the accelerator is idle, check the bus and the guard bytes, and return the faults."""
        status = wait_until_idle(self._device, _TIMEOUT_CYCLES)
        self._device.allocate_buffer(1).free_memory()  # a simulated device fails if a burst is in flight
        self._output_buffer.invalidate_cache(len(self._canary))
        modified_indices = np.flatnonzero(self._output_buffer.array[: len(self._canary)] != _CANARY_VALUE)
        offsets = modified_indices + self._output_buffer.address - self._written_values["OUTPUT_ADDRESS"]
        invalid_offsets = offsets[(offsets < 0) | (offsets >= self._written_values["OUTPUT_BYTES"])]
        assert not len(invalid_offsets), (
            f"out-of-bounds write at output offset {invalid_offsets[0]}, with {self._written_values}"
        )
        return {fault for fault in FAULT_MESSAGES if status[fault]}

    def check_results(self) -> None:
        """Assert that the output buffer matches the reference."""
        rows = self._layout.unpack_results(self._output_buffer.array[_GUARD_BYTES:], len(self._samples))
        np.testing.assert_array_equal(rows, self._expected_rows)

    def _create_buffer(self, values: np.ndarray) -> SimulatedBuffer:
        buffer = self._device.allocate_buffer(values.size)
        upload_array(buffer, values)
        return buffer

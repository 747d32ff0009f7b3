"""Fault injection on any simulated `tiny` device. After each fault, the next job must be correct."""

import numpy as np

from hdloom.core.bitfields import pack_fields
from hdloom.core.config import BEAT_BYTES, BURST_BYTES, CONFIGS
from hdloom.core.model_image import HEADER_FIELDS
from hdloom.core.registers import COMMAND_FIELDS, JOB_REGISTERS, OutputKind, Register
from hdloom_sim.device import SimulatedDevice
from support.corner_cases import make_seeded_job
from support.raw_job import RawJob

TINY_CONFIG = CONFIGS["tiny"]
ONE_SLICE_JOB = make_seeded_job(feature_count=9, dim=8, class_count=3, weight_bits=2, sample_count=9)
TWO_SLICE_JOB = make_seeded_job(
    feature_count=3,
    dim=TINY_CONFIG.slice_dims + 1,
    class_count=2,
    weight_bits=1,
    sample_count=TINY_CONFIG.lanes + 1,
)

_UNMAPPED_ADDRESS = 0x0800_0000
_ADDRESS_SPACE_BYTES = 1 << 32
# A fuzzed job that is still busy after this many cycles is aborted.
_FUZZ_TIMEOUT_CYCLES = 700


def check_invalid_jobs_report_faults(device: SimulatedDevice) -> None:
    """Assert that each invalid register value or header field sets exactly its own fault flag."""
    job = RawJob(device, TINY_CONFIG, *ONE_SLICE_JOB)
    valid_values = job.registers
    cases: list[tuple[str, dict[str, int], dict[str, int]]] = [
        ("bad_job", {"SAMPLE_COUNT": 0}, {}),
        ("bad_job", {"MODEL_ADDRESS": valid_values["MODEL_ADDRESS"] + 4}, {}),
        ("bad_job", {"SAMPLES_ADDRESS": valid_values["SAMPLES_ADDRESS"] + 4}, {}),
        ("bad_job", {"OUTPUT_ADDRESS": valid_values["OUTPUT_ADDRESS"] + BURST_BYTES // 2}, {}),
        ("bad_job", {"OUTPUT_ADDRESS": _ADDRESS_SPACE_BYTES - BURST_BYTES}, {}),
        ("bad_job", {"OUTPUT_BYTES": _ADDRESS_SPACE_BYTES - 1}, {}),
        ("bad_model", {}, {"fingerprint": CONFIGS["z7020"].fingerprint}),
        ("bad_model", {}, {"features": 0}),
        ("bad_model", {}, {"body_beats": 0}),
        ("read_error", {"SAMPLES_ADDRESS": _UNMAPPED_ADDRESS}, {}),
        ("write_error", {"OUTPUT_ADDRESS": _UNMAPPED_ADDRESS}, {}),
    ]
    for expected, register_overrides, header_overrides in cases:
        faults = job.run_job(None, header_overrides, False, **register_overrides)
        assert faults == {expected}, (
            f"{register_overrides or header_overrides} gave faults {faults}, expected {expected}"
        )
        job.check_valid_run(keep_model=True)


def check_short_output_buffer_is_not_overrun(device: SimulatedDevice) -> None:
    """Assert that a buffer that is too small gives "output_overflow", for every output of a two-slice model.

    The second slice accumulates its scores in place, but appends its hypervectors and sums.
    """
    recovery_job = RawJob(device, TINY_CONFIG, *ONE_SLICE_JOB)
    model, samples = TWO_SLICE_JOB
    for output in OutputKind:
        job = RawJob(device, TINY_CONFIG, model, samples[: 2 if output == OutputKind.SUMS else None], output)
        for size in (0, job.registers["OUTPUT_BYTES"] - 1):
            assert job.run_job(OUTPUT_BYTES=size) == {"output_overflow"}, f"{output.name} in {size} bytes"
        recovery_job.check_valid_run()


def check_fuzzed_jobs_write_only_output_buffer(device: SimulatedDevice, iteration_count: int) -> None:
    """Run jobs with random register values and header fields. One may hang, but an abort must stop it."""
    rng = np.random.default_rng(0)
    recovery_job = RawJob(device, TINY_CONFIG, *ONE_SLICE_JOB)
    jobs = [
        RawJob(device, TINY_CONFIG, model, samples, output)
        for model, samples in (ONE_SLICE_JOB, TWO_SLICE_JOB)
        for output in OutputKind
    ]

    def draw_value(max_width: int) -> int:
        return int(rng.integers(1 << rng.integers(1, max_width + 1)))

    for iteration in range(iteration_count):
        job = jobs[iteration % len(jobs)]
        header_overrides = {
            name: draw_value(width) for name, width in HEADER_FIELDS.items() if rng.random() < 0.15
        }
        candidates = {
            "SAMPLES_ADDRESS": job.registers["SAMPLES_ADDRESS"] ^ draw_value(32) & -BEAT_BYTES,
            "SAMPLE_COUNT": draw_value(32),
            "OUTPUT_BYTES": int(rng.integers(job.registers["OUTPUT_BYTES"])),
        }
        register_overrides = {name: value for name, value in candidates.items() if rng.random() < 0.4}
        output_offset = BURST_BYTES * int(rng.integers(3))
        register_overrides["OUTPUT_ADDRESS"] = job.registers["OUTPUT_ADDRESS"] - output_offset
        faults = job.run_job(_FUZZ_TIMEOUT_CYCLES, header_overrides, False, **register_overrides)
        # The whole output buffer is mapped, so a write error implies a write outside it.
        assert "write_error" not in faults, (header_overrides, register_overrides)
        recovery_job.check_valid_run()


def check_abort_drains_bus(device: SimulatedDevice, stride: int) -> None:
    """Abort two jobs at every `stride`th cycle. They alternate, so each starts with the other's model."""
    jobs = [RawJob(device, TINY_CONFIG, model, samples) for model, samples in (ONE_SLICE_JOB, TWO_SLICE_JOB)]
    cycle_counts = []
    for job in jobs:
        job.check_valid_run()
        cycle_counts.append(device.read_register(Register.CYCLES))
    was_aborted = []
    for abort_cycle in range(0, max(cycle_counts), stride):
        for job, cycle_count in zip(jobs, cycle_counts, strict=True):
            if abort_cycle > cycle_count:
                continue
            faults = job.run_job(abort_after_cycles=abort_cycle)
            assert faults <= {"aborted"}, f"an abort after {abort_cycle} cycles gave faults {faults}"
            was_aborted.append(bool(faults))
            if not faults:  # the job finished before the abort
                job.check_results()
            job.check_valid_run(keep_model=True)
    assert sum(was_aborted) > len(was_aborted) / 2


def check_running_job_ignores_register_writes(device: SimulatedDevice) -> None:
    """Assert that new register values and a second start command do not affect a running job."""
    job = RawJob(device, TINY_CONFIG, *TWO_SLICE_JOB)
    job.start_job({}, False, {})
    for register in JOB_REGISTERS:
        device.write_register(register, _UNMAPPED_ADDRESS)
    device.write_register(Register.COMMAND, pack_fields(COMMAND_FIELDS, start=True, output=OutputKind.SUMS))
    assert not job.wait_for_completion()
    job.check_results()

"""Fault injection on `tiny`: invalid jobs, fuzzing, aborts and bus errors."""

from hdloom.core.registers import FAULT_MESSAGES, OutputKind
from hdloom.driver.driver import Driver
from hdloom.support.errors import DeviceError
from hdloom.verification.output_checks import check_outputs
from support import fault_injection
from support.fault_injection import ONE_SLICE_JOB, TINY_CONFIG, TWO_SLICE_JOB
from testbenches.settings import THOROUGH
from testbenches.stalling import StallingDevice, run_with_stalls


@run_with_stalls(seed="invalid_jobs")
def test_invalid_job_reports_fault(device: StallingDevice) -> None:
    fault_injection.check_invalid_jobs_report_faults(device)


@run_with_stalls(seed="short_output_buffer")
def test_short_output_buffer_is_not_overrun(device: StallingDevice) -> None:
    fault_injection.check_short_output_buffer_is_not_overrun(device)


@run_with_stalls(seed="fuzzing")
def test_fuzzed_job_writes_only_output_buffer(device: StallingDevice) -> None:
    fault_injection.check_fuzzed_jobs_write_only_output_buffer(device, iteration_count=48 if THOROUGH else 8)


@run_with_stalls(seed="an_abort_drains")
def test_abort_drains_bus(device: StallingDevice) -> None:
    fault_injection.check_abort_drains_bus(device, stride=7 if THOROUGH else 127)


@run_with_stalls(seed="register_writes")
def test_running_job_ignores_register_writes(device: StallingDevice) -> None:
    fault_injection.check_running_job_ignores_register_writes(device)


@run_with_stalls(seed="bus_errors")
def test_single_beat_error_raises_device_error(device: StallingDevice) -> None:
    driver = Driver(device, TINY_CONFIG)
    model, samples = TWO_SLICE_JOB
    check_outputs(driver, model, samples, [OutputKind.SCORES])
    beats_per_job = {port_name: port.beat_count for port_name, port in device.ports.items()}
    for port_name, beat_count in beats_per_job.items():
        port = device.ports[port_name]
        for beat_number in (1, *device.rng.integers(2, beat_count, 10 if THOROUGH else 0), beat_count):
            port.failing_beat = port.beat_count + beat_number
            driver.load_model(model)
            try:
                driver.compute_scores(samples)
            except DeviceError as error:
                assert FAULT_MESSAGES["write_error" if port_name == "write" else "read_error"] in str(error)
            else:
                raise AssertionError(f"an error on beat {beat_number} of {port_name} was not reported")
            check_outputs(driver, *ONE_SLICE_JOB, [OutputKind.SCORES])

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hdloom import Accelerator
from hdloom.core.config import CONFIGS
from hdloom.core.registers import OutputKind, Register
from hdloom.driver import driver as driver_module
from hdloom.driver import job_planner
from hdloom.driver.driver import Driver
from hdloom.support.errors import DeviceError, InputError
from hdloom.verification.comparison import compute_reference_rows
from hdloom.verification.random_jobs import generate_random_model, generate_random_samples
from hdloom_sim.verilator import open_verilator

TINY_CONFIG = CONFIGS["tiny"]
RNG = np.random.default_rng(0)
TWO_SLICE_MODEL = generate_random_model(RNG, 23, 70, 3, 2)
SAMPLES = generate_random_samples(RNG, 203, 23)


@pytest.fixture
def device():
    device = open_verilator(TINY_CONFIG)
    yield device
    device.close()


@pytest.fixture
def driver(device):
    driver = Driver(device, TINY_CONFIG)
    driver.load_model(TWO_SLICE_MODEL)
    return driver


def matches_reference(driver, samples=SAMPLES):
    """Return whether the driver's scores equal the reference's."""
    return np.array_equal(driver.compute_scores(samples), TWO_SLICE_MODEL.compute_scores(samples))


@pytest.mark.parametrize("output", OutputKind)
@pytest.mark.parametrize("count_cycles", [True, False])
def test_driver_matches_reference_across_multiple_jobs(device, monkeypatch, output, count_cycles):
    monkeypatch.setattr(job_planner, "_MAX_JOB_BYTES", 2000)
    driver = Driver(device, TINY_CONFIG, count_cycles=count_cycles, progress=True)
    driver.load_model(TWO_SLICE_MODEL)
    assert np.array_equal(
        driver.run_inference(SAMPLES, output), compute_reference_rows(TWO_SLICE_MODEL, SAMPLES, output)
    )
    assert 0 < device.read_register(Register.SAMPLE_COUNT) < len(SAMPLES) // 3


def test_counters_accumulate_across_jobs(driver):
    driver.compute_labels(SAMPLES)
    single_job_counters = driver.read_counters()
    driver._job_planner._max_job_bytes = 2000
    driver.compute_labels(SAMPLES)
    multi_job_counters = driver.read_counters()
    assert multi_job_counters["encoding"] == single_job_counters["encoding"]
    assert (
        single_job_counters["cycles"] < multi_job_counters.pop("cycles") == sum(multi_job_counters.values())
    )


@pytest.mark.parametrize("samples", [SAMPLES[:0], SAMPLES[::-3], np.asfortranarray(SAMPLES)])
def test_driver_accepts_any_memory_layout(driver, samples):
    assert matches_reference(driver, samples)


def test_results_remain_valid_after_next_call(driver):
    first_sums = driver.compute_sums(SAMPLES[:5])
    driver.compute_sums(SAMPLES[5:10])
    assert np.array_equal(first_sums, TWO_SLICE_MODEL.compute_sums(SAMPLES[:5]))


def test_driver_serialises_concurrent_calls(driver):
    with ThreadPoolExecutor(4) as executor:
        assert all(
            executor.map(lambda start: matches_reference(driver, SAMPLES[start : start + 20]), range(12))
        )


def test_timeout_aborts_job_and_drains_bus(device, driver, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(driver_module, "_TIMEOUT_FACTOR", 0)
        patch.setattr(driver_module, "DRAIN_TIMEOUT_CYCLES", 300)
        with pytest.raises(DeviceError, match="still busy"):
            driver.compute_labels(SAMPLES)
    assert device.read_register(Register.STATUS) & 1 == device.read_register(Register.OUTSTANDING) == 0
    assert matches_reference(driver)


def test_driver_reports_fault_and_recovers(device, driver):
    device.write_register(Register.MODEL_ADDRESS, 0x100)
    with pytest.raises(DeviceError, match="error response to a read"):
        driver.compute_labels(SAMPLES)
    driver.load_model(TWO_SLICE_MODEL)
    assert matches_reference(driver)


def test_driver_rejects_mismatched_config(device):
    with pytest.raises(
        DeviceError, match=f"expected 0x{CONFIGS['z7020'].fingerprint:08X} for config='z7020'"
    ):
        Driver(device, CONFIGS["z7020"])


def test_closed_driver_raises_device_error(driver):
    driver.close()
    driver.close()
    with pytest.raises(DeviceError, match="closed"):
        driver.compute_labels(SAMPLES)


@pytest.mark.parametrize("backend", ["reference", "verilator"])
def test_bitstream_option_is_rejected_by_other_backends(backend):
    with pytest.raises(InputError, match="options of pynq"):
        Accelerator(backend, bitstream="hdloom.bit")

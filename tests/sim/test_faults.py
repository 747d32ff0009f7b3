"""Fault injection on Verilator, which is fast enough to abort a job at every cycle."""

from contextlib import closing

import pytest

from hdloom.core.registers import Register
from hdloom_sim.verilator import open_verilator
from support import fault_injection
from support.corner_cases import make_seeded_job
from support.fault_injection import TINY_CONFIG
from support.raw_job import RawJob


@pytest.fixture
def device():
    with closing(open_verilator(TINY_CONFIG)) as device:
        yield device


def test_invalid_job_reports_fault(device):
    fault_injection.check_invalid_jobs_report_faults(device)


def test_short_output_buffer_is_not_overrun(device):
    fault_injection.check_short_output_buffer_is_not_overrun(device)


def test_fuzzed_job_writes_only_output_buffer(device):
    fault_injection.check_fuzzed_jobs_write_only_output_buffer(device, iteration_count=400)


def test_abort_drains_bus_at_every_cycle(device):
    fault_injection.check_abort_drains_bus(device, stride=1)


def test_running_job_ignores_register_writes(device):
    fault_injection.check_running_job_ignores_register_writes(device)


def test_abort_stops_job_early(device):
    job = RawJob(device, TINY_CONFIG, *make_seeded_job(dim=64, sample_count=200))
    job.check_valid_run()
    complete_job_cycles = device.read_register(Register.CYCLES)
    assert job.run_job(abort_after_cycles=300) == {"aborted"}
    assert device.read_register(Register.CYCLES) < complete_job_cycles / 4

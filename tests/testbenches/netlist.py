"""Gate-level simulation is slow, so this runs only three jobs, which together use every cell of `tiny`."""

from hdloom.core.config import CONFIGS
from hdloom.core.registers import OutputKind
from hdloom.driver.driver import Driver
from hdloom.verification.output_checks import check_outputs
from support.corner_cases import make_seeded_job
from testbenches.stalling import StallingDevice, run_with_stalls


@run_with_stalls(seed="netlist")
def test_netlist_outputs_match_reference(device: StallingDevice) -> None:
    driver = Driver(device, CONFIGS["tiny"])
    check_outputs(driver, *make_seeded_job(43, 8, 2, 8, 16), [OutputKind.SUMS])
    check_outputs(driver, *make_seeded_job(6, 9, 4, 2, 17), [OutputKind.CODES])
    check_outputs(driver, *make_seeded_job(4, 67, 2, 1, 9), [OutputKind.SCORES])

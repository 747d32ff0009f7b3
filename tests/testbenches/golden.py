"""Compare `tiny` with the golden reference model. There is no reset between the jobs of one test."""

from collections.abc import Callable, Iterator
from itertools import cycle

from hdloom.core.config import CONFIGS, Config
from hdloom.core.registers import OutputKind
from hdloom.driver.driver import Driver
from hdloom.verification.output_checks import check_outputs
from hdloom.verification.random_jobs import generate_random_job
from support import corner_cases
from support.corner_cases import ModelAndSamples, make_seeded_job
from testbenches.settings import THOROUGH
from testbenches.stalling import StallingDevice, run_with_stalls

_TINY_CONFIG = CONFIGS["tiny"]
# The length, 5, is coprime to the 4 weight widths, so all pairs occur. Scores exercise the most stages.
_OUTPUT_ROTATION = (
    OutputKind.SCORES,
    OutputKind.SUMS,
    OutputKind.LABELS,
    OutputKind.SCORES,
    OutputKind.CODES,
)


def _check_jobs(
    device: StallingDevice, generate_jobs: Callable[[Config], Iterator[ModelAndSamples]], *outputs: OutputKind
) -> None:
    driver = Driver(device, _TINY_CONFIG)
    for job, default_output in zip(generate_jobs(_TINY_CONFIG), cycle(_OUTPUT_ROTATION)):
        check_outputs(driver, *job, OutputKind if THOROUGH else outputs or [default_output])


@run_with_stalls(seed="feature_edges")
def test_outputs_match_at_feature_boundaries(device: StallingDevice) -> None:
    _check_jobs(device, corner_cases.generate_feature_boundary_jobs)


@run_with_stalls(seed="dimension_edges")
def test_outputs_match_at_dimension_boundaries(device: StallingDevice) -> None:
    _check_jobs(device, corner_cases.generate_dimension_boundary_jobs)


@run_with_stalls(seed="sample_edges")
def test_outputs_match_at_sample_boundaries(device: StallingDevice) -> None:
    _check_jobs(device, corner_cases.generate_sample_boundary_jobs)


@run_with_stalls(seed="class_edges")
def test_outputs_match_at_class_boundaries(device: StallingDevice) -> None:
    _check_jobs(device, corner_cases.generate_class_boundary_jobs)


@run_with_stalls(seed="page_edges")
def test_outputs_match_at_page_boundaries(device: StallingDevice) -> None:
    _check_jobs(device, corner_cases.generate_page_boundary_jobs)


@run_with_stalls(seed="ties")
def test_outputs_match_on_ties(device: StallingDevice) -> None:
    _check_jobs(device, corner_cases.generate_tie_jobs, OutputKind.SCORES)


@run_with_stalls(seed="extremes")
def test_outputs_match_on_extreme_values(device: StallingDevice) -> None:
    _check_jobs(device, corner_cases.generate_extreme_value_jobs, OutputKind.SUMS, OutputKind.SCORES)


@run_with_stalls(seed="random_jobs")
def test_outputs_match_on_random_jobs(device: StallingDevice) -> None:
    _check_jobs(
        device, lambda config: (generate_random_job(device.rng, config) for _ in range(10 if THOROUGH else 4))
    )


@run_with_stalls(seed="long_stalls_fill_every_queue")
def test_outputs_match_with_full_queues(device: StallingDevice) -> None:
    """Each job's results exceed the write FIFO's depth, or its bursts exceed a port's outstanding limit."""
    driver = Driver(device, _TINY_CONFIG)
    hypervector_job = make_seeded_job(feature_count=1, dim=64, weight_bits=1, sample_count=144)
    two_slice_job = make_seeded_job(
        dim=_TINY_CONFIG.slice_dims + 1, class_count=19, weight_bits=1, sample_count=32
    )
    for channel_name, stall_cycles, output, job in (
        ("write_b", 1800, OutputKind.SUMS, make_seeded_job(dim=48, weight_bits=1, sample_count=30)),
        ("write_w", 1600, OutputKind.CODES, hypervector_job),
        (
            "write_aw",
            1600,
            OutputKind.SCORES,
            make_seeded_job(class_count=29, weight_bits=1, sample_count=40),
        ),
        ("read0_r", 200, OutputKind.SCORES, make_seeded_job()),
        ("read1_r", 400, OutputKind.SCORES, two_slice_job),
    ):
        device.stall_channel(channel_name, stall_cycles)
        check_outputs(driver, *job, [output])

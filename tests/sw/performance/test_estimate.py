from contextlib import closing

import numpy as np
import pytest

from hdloom.core.config import CONFIGS
from hdloom.driver.backends import open_driver
from hdloom.performance.estimate import estimate_performance
from hdloom.support.errors import InputError
from hdloom.verification.random_jobs import generate_random_model, generate_random_samples


def create_model(*shape):
    return generate_random_model(np.random.default_rng(0), *shape)


@pytest.fixture(scope="module")
def driver():
    with closing(open_driver("verilator", "z7020")) as verilator_driver:
        yield verilator_driver


@pytest.mark.parametrize(
    ("shape", "sample_count", "bottleneck"),
    [
        ((784, 256, 10, 8), 300, "encoder"),
        ((784, 64, 10, 1), 1000, "memory"),
        ((64, 64, 100, 2), 500, "output"),
        ((21, 512, 60, 1), 500, "scoring"),
        ((900, 1200, 6, 8), 3, "weights"),
    ],
)
def test_estimate_is_within_five_percent_and_identifies_bottleneck(driver, shape, sample_count, bottleneck):
    model = create_model(*shape)
    driver.load_model(model)
    driver.compute_scores(
        generate_random_samples(np.random.default_rng(1), sample_count, model.feature_count)
    )
    result = estimate_performance(model, driver.config, sample_count)
    assert result.cycle_count == pytest.approx(driver.read_counters()["cycles"], rel=0.05)
    assert result.limited_by == bottleneck


def test_loaded_flag_affects_only_single_slice_model():
    single_slice_model, multi_slice_model = create_model(784, 256, 10, 2), create_model(784, 2048, 10, 8)
    unloaded_cycles, loaded_cycles = (
        estimate_performance(single_slice_model, CONFIGS["z7020"], 1, loaded).cycle_count
        for loaded in (False, True)
    )
    assert loaded_cycles < unloaded_cycles / 2
    expected = estimate_performance(multi_slice_model, CONFIGS["z7020"], 1)
    assert estimate_performance(multi_slice_model, CONFIGS["z7020"], 1, loaded=True) == expected


def test_long_job_is_extrapolated_at_steady_state_throughput():
    short_job, long_job = (
        estimate_performance(create_model(784, 256, 10, 8), CONFIGS["z7020"], sample_count)
        for sample_count in (10**5, 10**9)
    )
    assert long_job.samples_per_second == pytest.approx(short_job.samples_per_second, rel=0.01)


def test_estimate_rejects_zero_samples():
    with pytest.raises(InputError, match="sample_count must be at least 1, not 0"):
        estimate_performance(create_model(8, 8, 2, 8), CONFIGS["tiny"], 0)

"""Performance tests. Simulated cycle counts are exact, so they do not depend on the host's speed."""

import numpy as np

from hdloom.core.timing import MEMORY_BYTES_PER_CYCLE
from hdloom.verification.random_jobs import generate_random_model, generate_random_samples


def count_cycles(driver, feature_count, dim, weight_bits, batch_count):
    """Score random samples with a random model, and return the counters and the samples."""
    rng = np.random.default_rng(0)
    driver.load_model(generate_random_model(rng, feature_count, dim, 2, weight_bits))
    samples = generate_random_samples(rng, batch_count * driver.config.lanes, feature_count)
    driver.compute_scores(samples)
    return driver.read_counters(), samples


def test_counters_sum_to_total_with_one_cycle_per_bit_plane(driver):
    for weight_bits in (8, 4, 2, 1):
        counters, _ = count_cycles(driver, 2 * driver.config.tile_features, 24, weight_bits, batch_count=3)
        assert counters.pop("cycles") == sum(counters.values())
        assert counters["encoding"] == 3 * 2 * 24 * weight_bits


def test_fetching_table_building_and_scoring_overlap_encoding(driver):
    shape = (3 * driver.config.tile_features, driver.config.slice_dims // 4, 8)
    (short_job, _), (long_job, _) = (count_cycles(driver, *shape, batch_count) for batch_count in (4, 12))
    assert long_job["cycles"] - short_job["cycles"] < 1.03 * (long_job["encoding"] - short_job["encoding"])


def test_memory_model_limits_bandwidth(driver):
    counters, samples = count_cycles(driver, driver.config.chunk_features, 8, 1, batch_count=12)
    assert samples.size / counters["cycles"] < MEMORY_BYTES_PER_CYCLE
    assert counters["stall_samples"] > 0


def test_single_slice_model_is_read_once(driver):
    first_counters, samples = count_cycles(driver, driver.config.tile_features, 64, 8, batch_count=1)
    driver.compute_scores(samples)
    assert driver.read_counters()["stall_weights"] < 10 < first_counters["stall_weights"]

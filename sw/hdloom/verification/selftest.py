"""Check a device against the reference on random models, then measure its throughput and latency."""

from __future__ import annotations

import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdloom.core.config import Config
from hdloom.core.integer_model import IntegerModel
from hdloom.core.registers import OutputKind
from hdloom.driver.driver import Driver
from hdloom.support.errors import DeviceError
from hdloom.verification.comparison import compute_reference_rows, find_mismatched_rows
from hdloom.verification.random_jobs import generate_random_model, generate_random_samples

# The throughput batch cycles through this many rows, because the reference is slow on the board's CPU.
_DISTINCT_ROW_COUNT = 499
_THROUGHPUT_REPEAT_COUNT = 3
_LATENCY_REPEAT_COUNT = 101


@dataclass(frozen=True)
class _TestCase:
    name: str
    feature_count: int
    dim: int
    class_count: int
    weight_bits: int
    sample_count: int

    def generate_job(self, rng: np.random.Generator) -> tuple[IntegerModel, np.ndarray]:
        model = generate_random_model(rng, self.feature_count, self.dim, self.class_count, self.weight_bits)
        return model, generate_random_samples(rng, self.sample_count, self.feature_count)

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "features": self.feature_count,
            "dim": self.dim,
            "classes": self.class_count,
            "weight_bits": self.weight_bits,
            "samples": self.sample_count,
        }


def _list_test_cases(config: Config) -> list[_TestCase]:
    """Return the smallest jobs that together cover every lane, table and datapath."""
    lanes, tile_features = config.lanes, config.tile_features
    return [
        _TestCase("one sample", 7, 9, 2, 8, 1),
        _TestCase("every lane and table", 2 * tile_features + 3, config.score_dims + 5, 5, 8, 2 * lanes + 3),
        _TestCase("several slices", 13, 2 * config.slice_dims + 1, 3, 4, lanes + 1),
        _TestCase("wide rows", config.chunk_features + tile_features + 1, 16, 4, 2, lanes + 1),
        _TestCase("many classes", tile_features, 24, 67, 1, lanes),
    ]


def check_models(driver: Driver, rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    """Yield a JSON-serialisable result per test case, with the mismatched row count of each output.

    A `DeviceError` fails the current case, and the remaining cases still run.
    """
    for case in _list_test_cases(driver.config):
        model, samples = case.generate_job(rng)
        mismatch_counts, error_message = {}, None
        try:
            driver.load_model(model)
            for output in OutputKind:
                actual, expected = (
                    driver.run_inference(samples, output),
                    compute_reference_rows(model, samples, output),
                )
                mismatch_counts[output.name.lower()] = len(find_mismatched_rows(actual, expected))
        except DeviceError as error:
            error_message = str(error)
        passed = error_message is None and not any(mismatch_counts.values())
        yield {**case.to_dict(), "mismatches": mismatch_counts, "error": error_message, "passed": passed}


def measure_speed(driver: Driver, rng: np.random.Generator, sample_count: int, timed: bool) -> dict[str, Any]:
    """Return the throughput for `sample_count` samples and the latency for one, from the cycle counter.

    If `timed`, also measure the wall-clock time of whole calls. Every label is checked against the reference.
    """
    config = driver.config
    # On z7020, this is the shape of an MNIST model.
    feature_count, dim = config.tile_features * 49 // 10, config.slice_dims // 2
    case = _TestCase("speed", feature_count, dim, 10, 8, _DISTINCT_ROW_COUNT)
    model, distinct_rows = case.generate_job(rng)
    row_indices = np.arange(sample_count, dtype=np.intp) % len(distinct_rows)
    samples = distinct_rows[row_indices]
    expected = compute_reference_rows(model, distinct_rows, OutputKind.LABELS)[row_indices]
    mismatch_count = 0

    def measure_seconds(row_count: int, count_cycles: bool = False) -> float:
        nonlocal mismatch_count
        start_time = time.perf_counter()
        labels = driver.run_inference(samples[:row_count], OutputKind.LABELS, count_cycles=count_cycles)
        elapsed_seconds = time.perf_counter() - start_time
        mismatch_count += len(find_mismatched_rows(labels, expected[:row_count]))
        return elapsed_seconds

    def measure_cycles(row_count: int) -> int:
        measure_seconds(row_count, count_cycles=True)
        return driver.read_counters()["cycles"]

    driver.load_model(model)
    batch_cycles, single_sample_cycles = measure_cycles(sample_count), measure_cycles(1)
    result = {
        **case.to_dict(),
        "samples": sample_count,
        "cycles": batch_cycles,
        "samples_per_second": sample_count * driver.clock_mhz * 1e6 / batch_cycles,
        "macs_per_cycle": sample_count * model.feature_count * model.dim / batch_cycles,
        "latency_us": single_sample_cycles / driver.clock_mhz,
    }
    if timed:
        result["timed_samples_per_second"] = sample_count / statistics.median(
            measure_seconds(sample_count) for _ in range(_THROUGHPUT_REPEAT_COUNT)
        )
        result["timed_latency_us"] = 1e6 * statistics.median(
            measure_seconds(1) for _ in range(_LATENCY_REPEAT_COUNT)
        )
    return {**result, "mismatches": mismatch_count, "passed": not mismatch_count}

"""Estimate the cycle count and the bottleneck of a job that returns scores."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from hdloom.core.config import BURST_BYTES, CLOCK_MHZ, Config, ceil_div
from hdloom.core.integer_model import IntegerModel
from hdloom.core.model_image import ModelSlice, plan_slices
from hdloom.core.output_layout import WORD_BYTES
from hdloom.performance.pipeline_model import PassSimulation
from hdloom.support.errors import InputError

BOTTLENECK_DESCRIPTIONS = {
    "encoder": "the encoder array. A smaller D or fewer weight bits would be faster",
    "tables": "building the lookup tables. Only fewer features would be faster",
    "memory": "memory bandwidth, for samples and scores",
    "scoring": "the class-scoring array. A smaller D would be faster",
    "output": "writing the scores, one per cycle",
    "weights": "loading the model. More samples would amortise that cost",
    "latency": "memory latency and pipeline fill time",
}

# A longer pass is simulated up to approximately this burst count, and extrapolated.
_MAX_BURSTS_PER_PASS = 6000
# Memory latency is random, so passes are repeated and averaged until their total burst count reaches this.
_MIN_TOTAL_BURSTS = 15_000
_MAX_PASS_COUNT = 100
_MIN_BATCH_COUNT = 10
# Batches at each end of a pass that are not in the steady state.
_TRANSIENT_BATCH_COUNT = 3


@dataclass(frozen=True)
class Estimate:
    """Estimated duration and bottleneck of one job."""

    sample_count: int
    cycle_count: int
    limited_by: str  # a key of BOTTLENECK_DESCRIPTIONS

    @property
    def samples_per_second(self) -> float:
        """Throughput at `CLOCK_MHZ`."""
        return self.sample_count * CLOCK_MHZ * 1e6 / self.cycle_count

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `hdloom estimate --json` prints."""
        return {
            "samples": self.sample_count,
            "cycles": self.cycle_count,
            "limited_by": self.limited_by,
            "clock_mhz": CLOCK_MHZ,
            "samples_per_second": self.samples_per_second,
        }


def estimate_performance(
    model: IntegerModel, config: Config, sample_count: int, loaded: bool = False
) -> Estimate:
    """Estimate a job that scores `sample_count` samples.

    `loaded` means that `model` has run before. A single-slice model is then still in on-chip memory.
    """
    if sample_count < 1:
        raise InputError(f"sample_count must be at least 1, not {sample_count}")
    slices = plan_slices(model, config)
    loads_model = not loaded or len(slices) > 1
    totals: dict[str, float] = defaultdict(float)
    # `start_dim` affects timing only in that the first slice has no partial scores to read back.
    slice_counts = Counter(
        replace(model_slice, start_dim=min(model_slice.start_dim, 1)) for model_slice in slices
    )
    for model_slice, slice_count in slice_counts.items():
        pass_results = _simulate_passes(model, config, model_slice, sample_count, loads_model)
        for cycle_counts in pass_results:
            for name, cycle_count in cycle_counts.items():
                totals[name] += cycle_count * slice_count / len(pass_results)
    total_cycles = totals.pop("cycles")
    max_stage_cycles = max(totals[name] for name in totals if name != "weights")
    totals["latency"] = total_cycles - totals["weights"] - max_stage_cycles
    return Estimate(sample_count, round(total_cycles), max(totals, key=totals.__getitem__))


def _simulate_passes(
    model: IntegerModel, config: Config, model_slice: ModelSlice, sample_count: int, loads_model: bool
) -> list[dict[str, float]]:
    """Return, for each repetition, the pass's duration (key "cycles") and each stage's active cycles."""
    bursts_per_row = 1 + (model.feature_count + WORD_BYTES * model.class_count) // BURST_BYTES
    batch_count = ceil_div(sample_count, config.lanes)
    max_batch_count = max(_MIN_BATCH_COUNT, _MAX_BURSTS_PER_PASS // (config.lanes * bursts_per_row))
    skipped_batch_count = max(0, batch_count - max_batch_count)
    simulated_sample_count = sample_count - skipped_batch_count * config.lanes
    rng, burst_count = Random(0), 0
    pass_results: list[dict[str, float]] = []
    while burst_count < _MIN_TOTAL_BURSTS and len(pass_results) < _MAX_PASS_COUNT:
        simulation = PassSimulation(model, config, model_slice, simulated_sample_count, loads_model, rng)
        cycle_counts = {
            stage: busy_cycles * (1 if stage == "weights" else sample_count / simulated_sample_count)
            for stage, busy_cycles in simulation.busy_cycles.items()
        }
        cycle_counts["cycles"] = simulation.cycle_count
        if skipped_batch_count:
            end_times = simulation.batch_end_times[_TRANSIENT_BATCH_COUNT - 1 : -_TRANSIENT_BATCH_COUNT]
            steady_state_cycles = end_times[-1] - end_times[0]
            cycle_counts["cycles"] += skipped_batch_count * steady_state_cycles / (len(end_times) - 1)
        pass_results.append(cycle_counts)
        burst_count += simulation.memory.burst_count
    return pass_results

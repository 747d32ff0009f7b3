"""Compare a device's results with the reference's, and measure its throughput."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from hdloom.core.integer_model import IntegerModel
from hdloom.core.registers import OutputKind
from hdloom.driver.driver import Driver
from hdloom.support.errors import InputError


@dataclass(frozen=True)
class Mismatch:
    """The first differing value of a sample, in the earliest stage that has one."""

    sample_number: int  # one-based
    stage: str  # "sums", "codes", "scores" or "labels"
    index: int  # zero-based dimension or class index
    device_value: int
    reference_value: int
    is_reproducible: bool  # whether the sample also mismatched when its batch was rerun in isolation

    def to_dict(self) -> dict[str, Any]:
        """Return the `first_mismatch` object of `hdloom compare --json`."""
        return {
            "sample": self.sample_number,
            "stage": self.stage,
            "index": self.index,
            "device": self.device_value,
            "reference": self.reference_value,
            "repeats": self.is_reproducible,
        }

    def __str__(self) -> str:
        element = {"scores": f"class {self.index}", "labels": "the label"}.get(
            self.stage, f"dimension {self.index}"
        )
        text = (
            f"sample {self.sample_number:,}, in the {self.stage}: "
            f"{element} is {self.device_value}, not {self.reference_value}"
        )
        if self.is_reproducible:
            return text
        return f"{text}. A rerun matched the reference, so an earlier stage may be the cause"


@dataclass(frozen=True)
class Comparison:
    """Result of `compare_with_reference`."""

    labels: np.ndarray  # the device's class indices, shape (sample_count,)
    mismatched_indices: np.ndarray  # indices of the samples in which a score or the label differs
    first_mismatch: Mismatch | None
    counters: dict[str, int]
    macs_per_sample: int
    clock_mhz: float

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `hdloom compare --json` prints."""
        sample_count, cycle_count = len(self.labels), self.counters["cycles"]
        return {
            "samples": sample_count,
            "mismatches": len(self.mismatched_indices),
            "first_mismatch": self.first_mismatch.to_dict() if self.first_mismatch else None,
            "cycles": cycle_count,
            "clock_mhz": self.clock_mhz,
            "samples_per_second": sample_count * self.clock_mhz * 1e6 / cycle_count,
            "macs_per_cycle": sample_count * self.macs_per_sample / cycle_count,
            "counters": self.counters,
        }

    def __str__(self) -> str:
        summary = self.to_dict()
        mismatch_line = f"\nThe first:   {self.first_mismatch}" if self.first_mismatch else ""
        cycle_breakdown = ", ".join(
            f"{name.replace('stall_', 'waiting for ')} {cycle_count / summary['cycles']:.1%}"
            for name, cycle_count in self.counters.items()
            if name != "cycles" and cycle_count
        )
        return (
            f"Samples:     {summary['samples']:,}\n"
            f"Mismatches:  {summary['mismatches']:,}{mismatch_line}\n"
            f"Cycles:      {summary['cycles']:,} ({cycle_breakdown})\n"
            f"Speed:       {summary['samples_per_second']:,.0f} samples per second "
            f"at {self.clock_mhz:g} MHz, {summary['macs_per_cycle']:,.0f} multiply-accumulates per cycle"
        )


def compare_with_reference(model: IntegerModel, samples: np.ndarray, driver: Driver) -> Comparison:
    """Compare every score and label for `samples`: int8 or uint8, shape `(sample_count, feature_count)`.

    `model` is reloaded, so the cycle count includes reading its weights.
    """
    if not len(samples):
        raise InputError("there are no samples to compare")
    driver.load_model(model)
    device_rows = driver.run_inference(samples, OutputKind.SCORES, count_cycles=True)
    reference_rows = compute_reference_rows(model, samples, OutputKind.SCORES)
    mismatched_indices = find_mismatched_rows(device_rows, reference_rows)
    counters = driver.read_counters()
    first_mismatch = None
    if len(mismatched_indices):
        first_mismatch = _locate_mismatch(model, samples, driver, device_rows, int(mismatched_indices[0]))
    return Comparison(
        labels=device_rows[:, -1],
        mismatched_indices=mismatched_indices,
        first_mismatch=first_mismatch,
        counters=counters,
        macs_per_sample=model.feature_count * model.dim,
        clock_mhz=driver.clock_mhz,
    )


def _locate_mismatch(
    model: IntegerModel, samples: np.ndarray, driver: Driver, device_rows: np.ndarray, row_index: int
) -> Mismatch:
    """Find the earliest differing stage. The row's whole batch is rerun, so the row uses the same lane."""
    lane = row_index % driver.config.lanes
    batch = samples[row_index - lane :][: driver.config.lanes]

    def rerun_batch(output: OutputKind) -> tuple[np.ndarray, np.ndarray]:
        return driver.run_inference(batch, output)[lane], compute_reference_rows(model, batch, output)[lane]

    # Each pair is the device's row and the reference's row.
    sums_pair = rerun_batch(OutputKind.SUMS)
    codes_pair = rerun_batch(OutputKind.CODES)
    scores_pair = rerun_batch(OutputKind.SCORES)
    device_row, reference_row = device_rows[row_index], scores_pair[1]
    pairs_by_stage = {
        "sums": sums_pair,
        "codes": codes_pair,
        "scores": (device_row[:-1], reference_row[:-1]),
        "labels": (device_row[-1:], reference_row[-1:]),
    }
    is_reproducible = not all(np.array_equal(*pair) for pair in (sums_pair, codes_pair, scores_pair))
    return next(
        Mismatch(row_index + 1, stage, int(index), int(actual[index]), int(expected[index]), is_reproducible)
        for stage, (actual, expected) in pairs_by_stage.items()
        for index in np.flatnonzero(actual != expected)
    )


def compute_reference_rows(model: IntegerModel, samples: np.ndarray, output: OutputKind) -> np.ndarray:
    """Return the rows that the driver must return for `output`. A row of scores ends with the label."""
    if output == OutputKind.SUMS:
        return model.compute_sums(samples)
    if output == OutputKind.CODES:
        return model.compute_codes(samples)
    scores = model.compute_scores(samples)
    labels = scores.argmax(axis=1)[:, None]
    return labels if output == OutputKind.LABELS else np.hstack([scores, labels])


def find_mismatched_rows(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return the indices of the rows in which two matrices of the same shape differ."""
    return np.flatnonzero((actual != expected).any(axis=1))

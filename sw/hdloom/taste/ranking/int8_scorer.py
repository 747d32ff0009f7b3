"""Score a catalogue in INT8, in NumPy or on the accelerator.

Records are the systolic array's samples and queries are its weights. All lanes are therefore used even for
one profile, the catalogue is read as contiguous rows, and a tasting changes only a few kilobytes of weights.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hdloom.core.integer_model import IntegerModel
from hdloom.core.quantisation import get_max_weight
from hdloom.core.registers import OutputKind
from hdloom.support.chunking import iterate_chunks
from hdloom.support.progress import create_progress_bar
from hdloom.taste.catalogue.catalogue import Catalogue
from hdloom.taste.ranking.profile import Profile
from hdloom.taste.ranking.ranking import score_profiles

if TYPE_CHECKING:
    from hdloom.driver.driver import Driver

_BATCH_BYTES = 32 << 20
# A larger catalogue is requantised on every pass, because the board has only 512 MB of memory.
_MAX_CACHE_BYTES = 128 << 20


class Int8Scorer:
    """Scorer that quantises records and queries to INT8. Pass it to `recommend` as `scorer`.

    Args:
        catalogue: The catalogue to score.
        driver: The accelerator's driver. If None, the NumPy integer reference computes identical scores.
        progress: Show a progress bar if the quantised catalogue exceeds the 128 MiB cache.
    """

    def __init__(self, catalogue: Catalogue, driver: Driver | None = None, *, progress: bool = False) -> None:
        self.catalogue = catalogue
        self.driver = driver
        self._progress = progress

    def compute_dot_products(self, queries: np.ndarray) -> np.ndarray:
        """Multiply every record's unit vector by `queries`, shape `(query_count, dim)`, in INT8.

        Returns the dequantised products, float64 `(record_count, query_count)`.
        """
        weights, query_scales = self._quantise_vectors(queries, "query")
        zeros = np.zeros(len(queries), np.int32)
        model = IntegerModel(weights.T, zeros, zeros[None].astype(np.int8), zeros[:1])
        if self.driver:
            self.driver.load_model(model)
        use_cache = len(self.catalogue) * self.catalogue.schema.dim <= _MAX_CACHE_BYTES
        batch_products = []
        with create_progress_bar(
            "Scoring", len(self.catalogue), "record", self._progress and not use_cache
        ) as bar:
            for samples, scales in self._cached_batches if use_cache else self._iterate_batches():
                batch_products.append(self._multiply_samples(model, samples) * scales[:, None] * query_scales)
                bar.update(len(samples))
        return np.concatenate(batch_products)

    def _multiply_samples(self, model: IntegerModel, samples: np.ndarray) -> np.ndarray:
        return (self.driver or model).compute_sums(samples)

    def _quantise_vectors(self, vectors: np.ndarray, dither_token: str) -> tuple[np.ndarray, np.ndarray]:
        """Return `vectors` as int8, and one scale per row.

        A record's components take few distinct values, so round-to-nearest errors would correlate with its
        fields and accumulate in a score. A fixed dither per component decorrelates them.
        """
        dither = (
            self.catalogue.generator.generate_bytes(vectors.shape[1], "dither", dither_token) + 0.5
        ) / 256
        scales = np.abs(vectors).max(axis=1) / get_max_weight(8)
        return np.floor(vectors / np.where(scales, scales, 1)[:, None] + dither).astype(np.int8), scales

    @cached_property
    def _cached_batches(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return list(self._iterate_batches())

    def _iterate_batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for batch in iterate_chunks(len(self.catalogue), _BATCH_BYTES // self.catalogue.schema.dim):
            chunks = self.catalogue.iterate_unit_vectors(batch)
            samples, scales = zip(*(self._quantise_vectors(chunk, "record") for chunk in chunks), strict=True)
            yield np.concatenate(samples), np.concatenate(scales)


@dataclass
class ScoreComparison:
    """Result of `compare_with_reference`."""

    sum_count: int = 0
    mismatch_count: int = 0  # device sums that differ from the integer reference
    max_score_error: float = 0  # absolute error of the device's scores relative to floating point
    cycle_count: int = 0


class _VerifyingScorer(Int8Scorer):
    """Scorer that compares every device sum with the integer reference."""

    def __init__(self, catalogue: Catalogue, driver: Driver) -> None:
        super().__init__(catalogue, driver)
        self.comparison = ScoreComparison()

    def _multiply_samples(self, model: IntegerModel, samples: np.ndarray) -> np.ndarray:
        assert self.driver
        device_sums = self.driver.run_inference(samples, OutputKind.SUMS, count_cycles=True)
        self.comparison.sum_count += device_sums.size
        self.comparison.mismatch_count += int(np.count_nonzero(device_sums != model.compute_sums(samples)))
        self.comparison.cycle_count += self.driver.read_counters()["cycles"]
        return device_sums


def compare_with_reference(profiles: Iterable[Profile], driver: Driver) -> ScoreComparison:
    """Score `profiles`, which must share a catalogue, on the device, and verify the results.

    The result has `sum_count`, `mismatch_count` (sums that differ from the integer reference),
    `max_score_error` (absolute, relative to floating point) and `cycle_count`.
    """
    profiles = list(profiles)
    scorer = _VerifyingScorer(profiles[0].catalogue, driver)
    results = zip(score_profiles(profiles, scorer), score_profiles(profiles), strict=True)
    scorer.comparison.max_score_error = max(
        float(np.abs(device_scores - float_scores).max()) for (_, device_scores), (_, float_scores) in results
    )
    return scorer.comparison

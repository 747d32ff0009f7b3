"""Discrete-event model of one slice's pass over the samples, with one process per hardware sequencer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from random import Random

from hdloom.core.config import (
    BEAT_BYTES,
    BLOCK_LANES,
    BURST_BEATS,
    BURST_BYTES,
    DIM_GROUP,
    READ_PORT_COUNT,
    TABLE_ENTRIES,
    TABLE_FEATURES,
    Config,
    ceil_div,
    round_up,
)
from hdloom.core.integer_model import IntegerModel
from hdloom.core.model_image import HEADER_BEATS, ModelSlice
from hdloom.core.output_layout import WORD_BYTES
from hdloom.performance.event_scheduler import EventCounter, Process, Scheduler
from hdloom.performance.memory_model import BEATS_PER_CYCLE, MemoryModel, ReadPort, iterate_burst_lengths
from hdloom.support.chunking import iterate_chunks

# Pipeline latencies between the stages, in cycles. The same approximations apply to every configuration.
_START_DELAY = 2
_HEADER_DELAY = 15
_ROW_DELAY = 6
_WEIGHT_DELAY = 16
_BUILD_DELAY = 17
_ENCODE_DELAY = 12
_SCORE_DELAY = 8
_END_DELAY = 12

# The stages are double-buffered.
_BANK_COUNT = 2
_BLOCK_OVERHEAD_CYCLES = 4
_BURST_WORDS = BURST_BYTES // WORD_BYTES
# Maximum number of bursts of partial scores that are read ahead of the output stage.
_MAX_PREFETCHED_BURSTS = 16


class PassSimulation:
    """Simulates the pass on construction. `loads_model` is false if the slice is already on chip.

    Attributes:
        cycle_count: Duration of the pass.
        busy_cycles: Active cycles of each stage, by name.
        batch_end_times: Last cycle of each batch.
    """

    def __init__(
        self,
        model: IntegerModel,
        config: Config,
        model_slice: ModelSlice,
        sample_count: int,
        loads_model: bool,
        rng: Random,
    ) -> None:
        self._model, self._config, self._slice, self._loads_model = model, config, model_slice, loads_model
        self._batch_sizes = [rows.stop - rows.start for rows in iterate_chunks(sample_count, config.lanes)]
        self._tile_count = config.count_tiles(model.feature_count)
        self._words_per_tile = model_slice.weight_words // self._tile_count
        self._score_burst_count = ceil_div(sample_count * (model.class_count + 1), _BURST_WORDS)
        self.busy_cycles: dict[str, float] = defaultdict(float)
        self.batch_end_times: list[float] = []
        self.cycle_count = 0.0

        self._scheduler = scheduler = Scheduler()
        self.memory = MemoryModel(rng)
        self._ports = [ReadPort(scheduler, self.memory) for _ in range(READ_PORT_COUNT)]
        self._headers_loaded = EventCounter(scheduler)
        self._tiles_loaded = EventCounter(scheduler)
        self._rows_requested = [EventCounter(scheduler) for _ in range(READ_PORT_COUNT)]
        self._rows_accepted = [EventCounter(scheduler) for _ in range(READ_PORT_COUNT)]
        self._chunks_fetched = [EventCounter(scheduler) for _ in range(READ_PORT_COUNT)]
        self._chunks_built = EventCounter(scheduler)
        self._tiles_built = EventCounter(scheduler)
        self._tiles_encoded = EventCounter(scheduler)
        self._batches_encoded = EventCounter(scheduler)
        self._batches_scored = EventCounter(scheduler)
        self._blocks_scored = EventCounter(scheduler)
        self._blocks_written = EventCounter(scheduler)
        self._bursts_prefetched = EventCounter(scheduler)
        self._bursts_written = EventCounter(scheduler)

        for process in (
            self._load_model(),
            self._request_rows(),
            self._build_tables(),
            self._encode_batches(),
            self._score_batches(),
            self._write_scores(),
            *map(self._read_rows, range(READ_PORT_COUNT)),
            self._read_partial_scores(),
        ):
            scheduler.schedule_process(process, _START_DELAY)
        scheduler.run_processes()

    def _add_busy_cycles(self, stage: str, cycle_count: float) -> float:
        """Add `cycle_count` to the active cycles of `stage`, and return the cycle at which they end."""
        self.busy_cycles[stage] += cycle_count
        return self._scheduler.now + cycle_count

    def _iterate_feature_chunks(self) -> Iterator[tuple[int, int, int]]:
        """Yield the batch size, byte offset and feature count of each chunk of each batch."""
        feature_count, config = self._model.feature_count, self._config
        for batch_index, batch_size in enumerate(self._batch_sizes):
            batch_offset = batch_index * config.lanes * feature_count
            for columns in iterate_chunks(feature_count, config.chunk_features):
                yield batch_size, batch_offset + columns.start, columns.stop - columns.start

    def _load_model(self) -> Process:
        config, model_slice, port = self._config, self._slice, self._ports[0]
        if not self._loads_model:
            self._headers_loaded.record_event(self._scheduler.now)
            return
        yield from port.read_burst(HEADER_BEATS, has_priority=False)
        self._headers_loaded.record_event(port.last_end_time + _HEADER_DELAY)
        yield port.last_end_time + _HEADER_DELAY + 2
        class_beats = model_slice.class_words * config.score_dims // BEAT_BYTES
        # Thresholds, biases and class weights precede the encoder weights.
        prefix_beats = round_up(model_slice.dim_count, DIM_GROUP) + self._model.class_count + class_beats
        tile_beats = self._words_per_tile * ceil_div(config.tile_features, 8 * BEAT_BYTES)
        body_beats = prefix_beats + tile_beats * self._tile_count
        self.busy_cycles["weights"] = body_beats
        received_beats = -prefix_beats  # relative to the start of the current tile
        for burst_length in iterate_burst_lengths(HEADER_BEATS, body_beats):
            yield from port.read_burst(burst_length, has_priority=False)
            received_beats += burst_length
            while received_beats >= tile_beats:
                received_beats -= tile_beats
                self._tiles_loaded.record_event(port.last_end_time - received_beats + _WEIGHT_DELAY)

    def _request_rows(self) -> Process:
        """Assign rows to the ports round-robin, so a stall on one port also blocks the other."""
        yield self._headers_loaded, 1
        for chunk_index, (batch_size, _, _) in enumerate(self._iterate_feature_chunks()):
            yield self._scheduler.now + 2
            yield self._chunks_built, chunk_index + 1 - _BANK_COUNT
            for lane in range(max(batch_size, READ_PORT_COUNT)):
                rows_requested = self._rows_requested[lane % READ_PORT_COUNT]
                rows_requested.record_event(self._scheduler.now + 2)
                yield self._rows_accepted[lane % READ_PORT_COUNT], rows_requested.event_count

    def _read_rows(self, port_index: int) -> Process:
        """Split each row requested from the port into bursts, and read them."""
        scheduler, port = self._scheduler, self._ports[port_index]
        rows_accepted = self._rows_accepted[port_index]
        for batch_size, chunk_offset, chunk_width in self._iterate_feature_chunks():
            for lane in range(port_index, max(batch_size, READ_PORT_COUNT), READ_PORT_COUNT):
                yield self._rows_requested[port_index], rows_accepted.event_count + 1
                rows_accepted.record_event(scheduler.now)
                first_beat, byte_offset = divmod(chunk_offset + lane * self._model.feature_count, BEAT_BYTES)
                beat_count = ceil_div(byte_offset + chunk_width, BEAT_BYTES)
                for burst_length in iterate_burst_lengths(first_beat, beat_count):
                    self.busy_cycles["memory"] += burst_length / BEATS_PER_CYCLE
                    yield scheduler.now + 2
                    yield from port.read_burst(burst_length, has_priority=port_index == 0)
                yield scheduler.now + 1
            self._chunks_fetched[port_index].record_event(port.last_end_time + _ROW_DELAY)

    def _build_tables(self) -> Process:
        config = self._config
        for chunk_index, (_, _, chunk_width) in enumerate(self._iterate_feature_chunks()):
            for chunks_fetched in self._chunks_fetched:
                yield chunks_fetched, chunk_index + 1
            for tile_start in range(0, chunk_width, config.tile_features):
                yield self._tiles_encoded, self._tiles_built.event_count + 1 - _BANK_COUNT
                # A partial tile ends with one table of zeros.
                table_count = min(ceil_div(chunk_width - tile_start, TABLE_FEATURES) + 1, config.tables)
                yield self._add_busy_cycles("tables", table_count * TABLE_ENTRIES + 1 + (tile_start == 0))
                self._tiles_built.record_event(self._scheduler.now + _BUILD_DELAY)
            self._chunks_built.record_event(self._scheduler.now)

    def _encode_batches(self) -> Process:
        for batch_index in range(len(self._batch_sizes)):
            for tile_number in range(1, self._tile_count + 1):
                yield self._tiles_built, batch_index * self._tile_count + tile_number
                if tile_number == self._tile_count:
                    yield self._batches_scored, batch_index + 1 - _BANK_COUNT
                yield self._add_busy_cycles("encoder", self._words_per_tile + 1)
                if self._loads_model and batch_index == 0:
                    yield self._tiles_loaded, tile_number
                self._tiles_encoded.record_event(self._scheduler.now)
            self._batches_encoded.record_event(self._scheduler.now + _ENCODE_DELAY + self._config.block_count)

    def _score_batches(self) -> Process:
        for batch_index, batch_size in enumerate(self._batch_sizes):
            yield self._batches_encoded, batch_index + 1
            for _ in range(ceil_div(batch_size, BLOCK_LANES)):
                yield self._add_busy_cycles("scoring", _BLOCK_OVERHEAD_CYCLES - 1)
                yield self._blocks_written, self._blocks_scored.event_count + 1 - _BANK_COUNT
                yield self._add_busy_cycles("scoring", self._slice.class_words + 1)
                self._blocks_scored.record_event(self._scheduler.now + _SCORE_DELAY)
            self._batches_scored.record_event(self._scheduler.now)

    def _read_partial_scores(self) -> Process:
        """Read back the scores that the preceding slices accumulated."""
        port = self._ports[1]
        for burst_index in range(self._score_burst_count if self._slice.start_dim else 0):
            yield self._bursts_written, burst_index + 1 - _MAX_PREFETCHED_BURSTS
            yield self._scheduler.now + 4
            yield from port.read_burst(BURST_BEATS, has_priority=True)
            self.busy_cycles["memory"] += BURST_BEATS / BEATS_PER_CYCLE
            self._bursts_prefetched.record_event(port.last_end_time - BURST_BEATS + _ROW_DELAY)

    def _write_scores(self) -> Process:
        free_words = _BURST_WORDS  # in the burst being filled
        for batch_size in self._batch_sizes:
            for lanes in iterate_chunks(batch_size, BLOCK_LANES):
                yield self._blocks_scored, self._blocks_written.event_count + 1
                remaining_words = (lanes.stop - lanes.start) * (self._model.class_count + 1)
                while remaining_words:
                    if self._slice.start_dim:
                        yield self._bursts_prefetched, self._bursts_written.event_count + 1
                    word_count = min(remaining_words, free_words)
                    yield self._add_busy_cycles("output", word_count)
                    remaining_words -= word_count
                    free_words -= word_count
                    if not free_words:
                        self._write_burst()
                        free_words = _BURST_WORDS
                self._blocks_written.record_event(self._scheduler.now)
            self.batch_end_times.append(self._scheduler.now)
        if free_words < _BURST_WORDS:
            yield self._scheduler.now + free_words
            self._write_burst()

    def _write_burst(self) -> None:
        """Write one burst of scores, and extend `cycle_count` to include its write response."""
        now = self._scheduler.now
        self._bursts_written.record_event(now)
        self.busy_cycles["memory"] += BURST_BEATS / BEATS_PER_CYCLE
        response_time = self.memory.reserve_burst(now, BURST_BEATS) + self.memory.draw_latency()
        self.cycle_count = max(self.cycle_count, response_time + _END_DELAY)

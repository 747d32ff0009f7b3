"""Memory timing parameters, and closed-form cycle counts of a job."""

from __future__ import annotations

from hdloom.core.config import BEAT_BYTES, BLOCK_LANES, TABLE_ENTRIES, ceil_div
from hdloom.core.integer_model import IntegerModel
from hdloom.core.output_layout import OutputLayout

# Timing of the board's memory at CLOCK_MHZ, from third-party reports. The Verilator device models it.
MEMORY_LATENCY = 40  # cycles
MEMORY_SLOW_LATENCY = 100  # cycles
MEMORY_SLOW_INTERVAL = 20  # a burst has the slow latency with probability 1 / MEMORY_SLOW_INTERVAL
MEMORY_BYTES_PER_CYCLE = 15  # combined bandwidth of all reads and writes


def count_encoding_cycles(layout: OutputLayout, sample_count: int) -> int:
    """Return the ENCODING counter's value after the job: one cycle per weight word per batch."""
    batch_count = ceil_div(sample_count, layout.config.lanes)
    return batch_count * sum(model_slice.weight_words for model_slice in layout.slices)


def count_non_pipelined_cycles(model: IntegerModel, layout: OutputLayout, sample_count: int) -> int:
    """Return the job's cycle count if no stages overlapped. The job timeout is a multiple of this."""
    config, slices = layout.config, layout.slices
    tile_count = config.count_tiles(model.feature_count)
    fetch_cycles = config.lanes * ceil_div(tile_count * config.tile_features, BEAT_BYTES)
    table_cycles = tile_count * (config.tables * TABLE_ENTRIES + MEMORY_SLOW_LATENCY)
    load_cycles = sum(
        4 * (model_slice.weight_words + model_slice.class_words + model_slice.dim_count)
        for model_slice in slices
    )
    block_count = ceil_div(sample_count, BLOCK_LANES)
    scoring_cycles = block_count * sum(model_slice.class_words for model_slice in slices)
    output_cycles = sample_count * (sum(layout.row_word_counts) + len(slices) * (model.class_count + 1))
    batch_count = ceil_div(sample_count, config.lanes) * len(slices)
    return (
        load_cycles
        + batch_count * (fetch_cycles + table_cycles)
        + count_encoding_cycles(layout, sample_count)
        + scoring_cycles
        + output_cycles
    )

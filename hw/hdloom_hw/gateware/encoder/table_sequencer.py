"""Sequencing of the table builds for each chunk of rows."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.config import TABLE_ENTRIES, TABLE_FEATURES, Config
from hdloom_hw.gateware.encoder.array import SystolicArray
from hdloom_hw.gateware.encoder.systolic_layouts import make_build_step_layout
from hdloom_hw.gateware.layouts import BEAT_SHIFT, CHUNK, HEADER, TILE
from hdloom_hw.gateware.lib.double_buffer import make_consumer_signature, make_producer_signature
from hdloom_hw.gateware.lib.loop_counter import LoopCounter
from hdloom_hw.gateware.lib.pipeline import add_delay_line, add_register
from hdloom_hw.gateware.lib.xilinx import Target


class TableSequencer(wiring.Component):
    """State machine that converts each chunk of rows into tiles of tables.

    A partial tile ends early, with one table of zeros.

    Parameters:
        config: Hardware configuration. Uses `tables` and `row_beats`.

    Ports:
        header (in): Slice header, for the feature count.
        rows (out): Consumer side of the row double buffer.
        tables (out): Producer side of the table double buffer.
        step (out): Build step to the array.
        waiting_for_samples (out): High between chunks.

    Latency:
        2 cycles from `rows.full.valid` to the first step. `tables.filled` pulses
        `SystolicArray.compute_build_latency(config)` cycles after a tile's last step.

    Throughput:
        One table per 16 cycles, plus 1 cycle per tile and 1 per chunk.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "header": In(HEADER),
                "rows": Out(make_consumer_signature(CHUNK)),
                "tables": Out(make_producer_signature(TILE)),
                "step": Out(make_build_step_layout(config)),
                "waiting_for_samples": Out(1),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        config, step = self._config, self.step
        chunk, tile = self.rows.full.payload, self.tables.claim.payload

        feature_index = Signal.like(step.position)
        remaining_features = Signal.like(chunk.feature_count)
        phase_counter = LoopCounter(m, "phase_counter", TABLE_ENTRIES, TABLE_ENTRIES - 1, step.valid)
        table_counter = LoopCounter(m, "table_counter", config.tables, config.tables - 1, phase_counter.done)
        # Rows are contiguous, so each lane's byte offset is the previous lane's plus the feature count.
        row_offset = Signal(BEAT_SHIFT)
        # `remaining_features` is constant during a table, so these registers settle before its last cycle.
        is_padding, is_chunk_end = (
            add_register(m, remaining_features == 0),
            add_register(m, remaining_features <= TABLE_FEATURES),
        )
        is_tile_end = phase_counter.done & (table_counter.is_last | is_padding)

        m.d.comb += [
            step.phase.eq(phase_counter.index),
            step.row_bank.eq(self.rows.bank),
            step.position.eq(feature_index + row_offset),
            step.feature_mask.eq(Cat(remaining_features > index for index in range(TABLE_FEATURES))),
            step.table_bank.eq(self.tables.bank),
            step.table.eq(table_counter.index),
            tile.batch.eq(chunk.batch),
            tile.first.eq(chunk.first & (feature_index == 0)),
            tile.last.eq(chunk.last & (remaining_features <= config.tile_features)),
            self.tables.filled.eq(
                add_delay_line(m, is_tile_end, SystolicArray.compute_build_latency(config))
            ),
        ]

        with m.FSM():
            with m.State("CHUNK"):
                m.d.comb += self.waiting_for_samples.eq(1)
                m.d.sync += [feature_index.eq(0), remaining_features.eq(chunk.feature_count)]
                with m.If(self.rows.full.valid):
                    m.next = "CLAIM"
            with m.State("CLAIM"):
                m.d.comb += self.tables.claim.valid.eq(1)
                m.d.sync += table_counter.restart
                with m.If(self.tables.claim.ready):
                    m.next = "BUILD"
            with m.State("BUILD"):
                m.d.comb += step.valid.eq(1)
                m.d.sync += row_offset.eq(row_offset + self.header.features)
                with m.If(phase_counter.done):
                    m.d.sync += [
                        feature_index.eq(feature_index + TABLE_FEATURES),
                        remaining_features.eq(Mux(is_chunk_end, 0, remaining_features - TABLE_FEATURES)),
                    ]
                with m.If(is_tile_end & is_chunk_end):
                    m.d.comb += self.rows.full.ready.eq(1)
                    m.next = "CHUNK"
                with m.Elif(is_tile_end):
                    m.next = "CLAIM"
        return m

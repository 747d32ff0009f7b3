"""Sequencing of the weight bit planes for each tile of tables."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.config import DIM_GROUP, Config
from hdloom.core.limits import WEIGHT_BITS
from hdloom.core.registers import OutputKind
from hdloom_hw.gateware.encoder.array import make_plane_request_signature
from hdloom_hw.gateware.layouts import BATCH, COMMAND, HEADER, TILE
from hdloom_hw.gateware.lib.double_buffer import make_consumer_signature
from hdloom_hw.gateware.lib.loop_counter import LoopCounter
from hdloom_hw.gateware.lib.pipeline import add_register
from hdloom_hw.gateware.lib.xilinx import Target

_MAX_PLANES = max(WEIGHT_BITS)


class PlaneSequencer(wiring.Component):
    """State machine that issues every bit plane of every dimension for each tile.

    It stalls only between dimensions. Before a batch's last tile, it claims a bank for the hypervectors.
    If the output mode is SUMS, it instead reads out the sums after that tile.

    Parameters:
        config: Hardware configuration. Sets the counter widths.

    Ports:
        command, header (in): Output mode and slice dimensions.
        last_loaded_word, loaded (in): Progress of `ModelLoader`.
        almost_full (in): Pauses the read-out.
        tables (out): Consumer side of the table double buffer.
        code_bank (out): Claims a `CodeStore` bank.
        plane (out): Bit-plane request to the array.
        encoding, waiting_for_weights, waiting_for_tables, reading_out (out): State flags for the counters.

    Latency:
        1 cycle from `tables.full.valid` to the tile's first plane.

    Throughput:
        One bit plane per cycle, plus 1 cycle per tile. One sum per cycle during read-out.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "command": In(COMMAND),
                "header": In(HEADER),
                "last_loaded_word": In(HEADER["last_weight_word"].width),
                "loaded": In(1),
                "almost_full": In(1),
                "tables": Out(make_consumer_signature(TILE)),
                "code_bank": Out(stream.Signature(BATCH)),
                "plane": Out(make_plane_request_signature(config)),
                "encoding": Out(1),
                "waiting_for_weights": Out(1),
                "waiting_for_tables": Out(1),
                "reading_out": Out(1),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        config, header, step = self._config, self.header, self.plane.step
        next_tile, word_address = self.tables.full.payload, self.plane.word
        output_is_sums = add_register(m, self.command.output == OutputKind.SUMS)
        tile = Signal(TILE)

        plane_counter = LoopCounter(m, "plane_counter", _MAX_PLANES, header.last_plane, self.encoding)
        dim_counter = LoopCounter(
            m, "dim_counter", config.slice_dims, header.last_dim | (DIM_GROUP - 1), plane_counter.done
        )
        sum_dim_counter = LoopCounter(m, "sum_dim_counter", config.slice_dims, header.last_dim, step.read_out)
        lane_counter = LoopCounter(
            m, "lane_counter", config.lanes, tile.batch.last_lane, sum_dim_counter.done
        )
        # The comparison takes 2 cycles, in which `word_address` can advance by 2.
        required_word = add_register(m, word_address + _MAX_PLANES + 2)
        weights_ready = Signal()
        m.d.sync += weights_ready.eq(self.loaded | (self.last_loaded_word > required_word))
        dim_in_progress = Signal()
        m.d.sync += dim_in_progress.eq(self.encoding & ~plane_counter.is_last)

        m.d.comb += [
            self.code_bank.payload.eq(next_tile.batch),
            self.plane.bank.eq(self.tables.bank),
            step.narrow_weights.eq(header.last_plane != _MAX_PLANES - 1),
            step.first_plane.eq(~dim_in_progress),
            step.last_plane.eq(plane_counter.done),
            step.first_tile.eq(tile.first),
            step.emit_code.eq(plane_counter.done & tile.last & ~output_is_sums),
            step.dim.eq(dim_counter.index | sum_dim_counter.index),
            step.lane.eq(lane_counter.index),
            step.last_sum.eq(lane_counter.done & tile.batch.final),
        ]

        with m.FSM():
            with m.State("TILE"):
                requires_code_bank = next_tile.last & ~output_is_sums
                m.d.comb += [
                    step.feature_sum.eq(1),
                    self.waiting_for_tables.eq(
                        ~self.tables.full.valid | ~requires_code_bank | self.code_bank.ready
                    ),
                    self.code_bank.valid.eq(self.tables.full.valid & requires_code_bank),
                ]
                m.d.sync += tile.eq(next_tile)
                with m.If(self.tables.full.valid & (~requires_code_bank | self.code_bank.ready)):
                    m.next = "PLANES"
            with m.State("PLANES"):
                m.d.comb += [
                    self.encoding.eq(weights_ready | dim_in_progress),
                    self.waiting_for_weights.eq(~self.encoding),
                    self.tables.full.ready.eq(dim_counter.done),
                ]
                with m.If(self.encoding):
                    m.d.sync += word_address.eq(Mux(dim_counter.done & tile.last, 0, word_address + 1))
                with m.If(dim_counter.done):
                    with m.If(tile.last & output_is_sums):
                        m.next = "READ_OUT"
                    with m.Elif(tile.last & tile.batch.final):
                        m.next = "DONE"
                    with m.Else():
                        m.next = "TILE"
            with m.State("READ_OUT"):
                m.d.comb += [self.reading_out.eq(1), step.read_out.eq(~self.almost_full)]
                with m.If(lane_counter.done):
                    m.next = "TILE"
            with m.State("DONE"):
                pass
        return m

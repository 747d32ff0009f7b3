"""The encoder: row buffering, table building and multiplication, pipelined across tiles."""

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from hdloom.core.config import READ_PORT_COUNT, Config
from hdloom.core.registers import Register
from hdloom_hw.gateware.control.model_loader import make_encoder_slice_signature
from hdloom_hw.gateware.encoder.array import SystolicArray
from hdloom_hw.gateware.encoder.plane_sequencer import PlaneSequencer
from hdloom_hw.gateware.encoder.table_sequencer import TableSequencer
from hdloom_hw.gateware.input.sample_source import SampleSource
from hdloom_hw.gateware.layouts import (
    ACTIVITY,
    BATCH,
    CHUNK,
    CODE_GROUP,
    COMMAND,
    HEADER,
    TILE,
    WORD,
    make_always_ready_stream,
)
from hdloom_hw.gateware.lib.double_buffer import DoubleBufferController
from hdloom_hw.gateware.lib.xilinx import Target


class Encoder(wiring.Component):
    """Encoder that computes each sample's hypervector bits for one slice, or its raw sums.

    Parameters:
        config: Hardware configuration.

    Ports:
        command (in): Selects the output mode and the signedness of the samples.
        header, header_valid (in): Slice header. `header_valid` starts the sample source.
        slice (in): Threshold and weight writes, and load progress.
        samples (in): `SampleSource` interface.
        code_bank (out): Allocates a `CodeStore` bank for each batch.
        codes (out): Hypervector bits of one block, for one group of dimensions.
        sums (out): Raw encoder sums.
        almost_full (in): Pauses `sums`.
        activity (out): Register offset of the counter for the previous cycle: ENCODING or a stall cause.

    Latency:
        A batch's first output follows the building of its last tile and the latency of `SystolicArray`.

    Throughput:
        One tile per `dimensions * weight bits + 1` cycles, with dimensions rounded up to `DIM_GROUP`, or
        per `TABLE_ENTRIES * config.tables + 1` cycles if table building is slower.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "command": In(COMMAND),
                "header": In(HEADER),
                "header_valid": In(1),
                "slice": In(make_encoder_slice_signature(config)),
                "samples": In(SampleSource()),
                "code_bank": Out(stream.Signature(BATCH)),
                "codes": Out(make_always_ready_stream(CODE_GROUP)),
                "sums": Out(make_always_ready_stream(WORD)),
                "almost_full": In(1),
                "activity": Out(ACTIVITY, init=Register.STALL_WEIGHTS),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        config = self._config
        m.submodules.row_banks = row_banks = DoubleBufferController(CHUNK, READ_PORT_COUNT)
        m.submodules.table_sequencer = table_sequencer = TableSequencer(config)
        m.submodules.table_banks = table_banks = DoubleBufferController(TILE)
        m.submodules.plane_sequencer = plane_sequencer = PlaneSequencer(config)
        m.submodules.array = array = SystolicArray(config)

        m.d.comb += [
            component.header.eq(self.header) for component in (table_sequencer, plane_sequencer, array)
        ]
        m.d.comb += [
            self.samples.start.eq(self.header_valid),
            self.samples.feature_count.eq(self.header.features),
            plane_sequencer.command.eq(self.command),
            plane_sequencer.last_loaded_word.eq(self.slice.last_loaded_word),
            plane_sequencer.loaded.eq(self.slice.loaded),
            plane_sequencer.almost_full.eq(self.almost_full),
            array.command.eq(self.command),
            array.build.eq(table_sequencer.step),
        ]
        connect(m, flipped(self.samples.even_beats), array.rows[0])
        connect(m, flipped(self.samples.odd_beats), array.rows[1])
        connect(m, flipped(self.samples.row_banks), row_banks.producer)
        connect(m, table_sequencer.rows, row_banks.consumer)
        connect(m, table_sequencer.tables, table_banks.producer)
        connect(m, plane_sequencer.tables, table_banks.consumer)
        connect(m, plane_sequencer.plane, array.plane)
        connect(m, plane_sequencer.code_bank, flipped(self.code_bank))
        connect(m, flipped(self.slice.weights), array.weights)
        connect(m, flipped(self.slice.thresholds), array.thresholds)
        connect(m, array.codes, flipped(self.codes))
        connect(m, array.sums, flipped(self.sums))

        with m.If(plane_sequencer.encoding):
            m.d.sync += self.activity.eq(Register.ENCODING)
        with m.Elif(plane_sequencer.waiting_for_weights | ~self.header_valid):
            m.d.sync += self.activity.eq(Register.STALL_WEIGHTS)
        with m.Elif(plane_sequencer.waiting_for_tables & table_sequencer.waiting_for_samples):
            m.d.sync += self.activity.eq(Register.STALL_SAMPLES)
        with m.Elif(plane_sequencer.waiting_for_tables):
            m.d.sync += self.activity.eq(Register.STALL_TABLES)
        with m.Elif(plane_sequencer.reading_out | self.almost_full):
            m.d.sync += self.activity.eq(Register.STALL_OUTPUT)
        with m.Else():
            m.d.sync += self.activity.eq(Register.STALL_SCORING)
        return m

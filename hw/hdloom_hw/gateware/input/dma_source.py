"""The sample source that reads rows from memory by DMA."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from hdloom.core.config import BEAT_BYTES, READ_PORT_COUNT, Config
from hdloom_hw.gateware.axi.read_master import READ_CLIENT
from hdloom_hw.gateware.input.sample_source import SampleSource
from hdloom_hw.gateware.layouts import BEAT_SHIFT, CHUNK, PASS_DESCRIPTOR, TRANSFER
from hdloom_hw.gateware.lib.pipeline import select_by_index, select_minimum
from hdloom_hw.gateware.lib.xilinx import Target


class DmaSource(wiring.Component):
    """Sample source that fills each row-buffer bank with one chunk of features per lane, read from memory.

    Even lanes use port 0 and odd lanes use port 1. A row is fetched as the whole beats that contain it,
    and `RowBuffer` applies the byte offset.

    Parameters:
        config: Hardware configuration. Uses `lanes`, `chunk_features` and `row_beats`.

    Ports:
        pass_descriptor (in): Supplies `samples_address` (bytes) and `sample_count`.
        memory (out): One read client per memory port.
        samples (out): `SampleSource` interface to the encoder.

    Latency:
        The first transfer is valid 5 cycles after `samples.start` rises. Beats pass from `memory` to
        `samples` combinationally.

    Throughput:
        One row request per 2 cycles, plus 2 cycles per chunk and 1 per batch. One beat per cycle per port.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "pass_descriptor": In(PASS_DESCRIPTOR),
                "memory": Out(READ_CLIENT).array(READ_PORT_COUNT),
                "samples": Out(SampleSource()),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        config, pass_descriptor = self._config, self.pass_descriptor
        feature_count, row_banks = self.samples.feature_count, self.samples.row_banks
        chunk = Signal(CHUNK)
        transfer = Signal(TRANSFER, reset_less=True)
        m.d.comb += row_banks.claim.payload.eq(chunk)
        connect(m, flipped(self.memory[0].beats), flipped(self.samples.even_beats))
        connect(m, flipped(self.memory[1].beats), flipped(self.samples.odd_beats))
        for port, memory in enumerate(self.memory):
            m.d.comb += [
                memory.transfers.payload.eq(transfer),
                row_banks.filled[port].eq(memory.beats.valid & memory.beats.payload.notify),
            ]

        remaining_samples, row_address, chunk_address, next_batch_address = (
            Signal(32, reset_less=True, name=name)
            for name in ("remaining_samples", "row_address", "chunk_address", "next_batch_address")
        )
        remaining_features = Signal.like(feature_count)
        lane = Signal(range(config.lanes))
        last_lane = chunk.batch.last_lane
        is_last_row = Signal()

        with m.FSM():
            with m.State("IDLE"):
                m.d.sync += [
                    remaining_samples.eq(pass_descriptor.sample_count),
                    next_batch_address.eq(pass_descriptor.samples_address),
                ]
                with m.If(self.samples.start):
                    m.next = "BATCH"
            with m.State("BATCH"):
                m.d.sync += [
                    chunk.batch.final.eq(remaining_samples <= config.lanes),
                    last_lane.eq(config.lanes - 1),
                    remaining_samples.eq(remaining_samples - config.lanes),
                    chunk_address.eq(next_batch_address),
                    remaining_features.eq(feature_count),
                    chunk.first.eq(1),
                ]
                with m.If(remaining_samples <= config.lanes):
                    m.d.sync += last_lane.eq(remaining_samples - 1)
                m.next = "CHUNK"
            with m.State("CHUNK"):
                m.d.sync += [
                    chunk.feature_count.eq(select_minimum(remaining_features, config.chunk_features)),
                    chunk.last.eq(remaining_features <= config.chunk_features),
                    remaining_features.eq(remaining_features - config.chunk_features),
                    row_address.eq(chunk_address),
                    chunk_address.eq(chunk_address + config.chunk_features),
                    lane.eq(0),
                ]
                m.next = "CLAIM"
            with m.State("CLAIM"):
                m.d.comb += row_banks.claim.valid.eq(1)
                with m.If(row_banks.claim.ready):
                    m.next = "ROW"
            with m.State("ROW"):
                padded_byte_count = chunk.feature_count + (row_address[:BEAT_SHIFT] + (BEAT_BYTES - 1))
                m.d.sync += [
                    transfer.address.eq(row_address[BEAT_SHIFT:]),
                    transfer.beat_count.eq(padded_byte_count[BEAT_SHIFT:]),
                    transfer.buffer_address.eq(
                        Cat(Const(0, range(config.row_beats)), row_banks.bank, lane[1:])
                    ),
                    transfer.notify.eq(lane + 1 >= last_lane),
                    is_last_row.eq((lane >= last_lane) & (lane != 0)),
                ]
                # Each port must pulse `filled` once, so a batch of one sample fetches its row twice.
                with m.If(last_lane != 0):
                    m.d.sync += row_address.eq(row_address + feature_count)
                m.next = "SEND"
            with m.State("SEND"):
                for port, memory in enumerate(self.memory):
                    m.d.comb += memory.transfers.valid.eq(lane[0] == port)
                with m.If(chunk.first):
                    m.d.sync += next_batch_address.eq(row_address)
                with m.If(select_by_index(lane[0], [memory.transfers.ready for memory in self.memory])):
                    m.d.sync += lane.eq(lane + 1)
                    with m.If(~is_last_row):
                        m.next = "ROW"
                    with m.Elif(~chunk.last):
                        m.d.sync += chunk.first.eq(0)
                        m.next = "CHUNK"
                    with m.Elif(~chunk.batch.final):
                        m.next = "BATCH"
                    with m.Else():
                        m.next = "DONE"
            with m.State("DONE"):
                pass
        return m

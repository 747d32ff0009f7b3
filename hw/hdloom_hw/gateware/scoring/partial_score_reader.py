"""Read-back of the partial scores that previous slices wrote to the output buffer."""

from amaranth import Module, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from hdloom.core.config import BURST_BEATS
from hdloom_hw.gateware.axi.read_master import READ_CLIENT
from hdloom_hw.gateware.layouts import BEAT_BITS, BEAT_SHIFT, BURST_SHIFT, PASS_DESCRIPTOR
from hdloom_hw.gateware.lib.loop_counter import LoopCounter
from hdloom_hw.gateware.lib.pipeline import add_register
from hdloom_hw.gateware.lib.xilinx import Target

_QUEUE_BURSTS = 16
_BEAT_INDEX_BITS = BURST_SHIFT - BEAT_SHIFT


class PartialScoreReader(wiring.Component):
    """Prefetcher for the previous slice's output words.

    It reads ahead of the write master, which overwrites only words that have been consumed from `words`.

    Parameters:
        None.

    Ports:
        pass_descriptor (in): Supplies `output_base` and `partial_score_bursts`.
        memory (out): Read client. Each transfer is one aligned burst.
        words (out): Signed 32-bit words, in address order.

    Latency:
        2 cycles from a beat to its first word.

    Throughput:
        One word per cycle. One burst request per 4 cycles, at most `_QUEUE_BURSTS` ahead of `words`.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "pass_descriptor": In(PASS_DESCRIPTOR),
                "memory": Out(READ_CLIENT),
                "words": Out(stream.Signature(signed(32))),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        transfers, beats, words = self.memory.transfers, self.memory.beats, self.words
        m.submodules.queue = queue = SyncFIFOBuffered(width=BEAT_BITS, depth=_QUEUE_BURSTS * BURST_BEATS + 1)
        word_counter = LoopCounter(
            m, "word_counter", 2 * BURST_BEATS, 2 * BURST_BEATS - 1, words.valid & words.ready
        )
        m.d.comb += [
            queue.w_en.eq(beats.valid),
            queue.w_data.eq(beats.payload.data),
            words.valid.eq(queue.r_rdy),
            words.payload.eq(queue.r_data.word_select(word_counter.index[0], 32)),
            queue.r_en.eq(words.ready & word_counter.index[0]),
        ]

        requested_bursts = Signal.like(self.pass_descriptor.partial_score_bursts)
        reserved_bursts = Signal(range(_QUEUE_BURSTS + 1))
        request_accepted = Signal()
        m.d.sync += reserved_bursts.eq(
            reserved_bursts + request_accepted - add_register(m, word_counter.done)
        )
        m.d.comb += [
            transfers.payload.address.eq(
                add_register(m, self.pass_descriptor.output_base + requested_bursts) << _BEAT_INDEX_BITS
            ),
            transfers.payload.beat_count.eq(BURST_BEATS),
        ]
        can_request = add_register(
            m,
            (requested_bursts != self.pass_descriptor.partial_score_bursts)
            & (reserved_bursts != _QUEUE_BURSTS),
        )
        with m.FSM():
            with m.State("SETTLE"):
                m.next = "WAIT"
            with m.State("WAIT"):
                with m.If(can_request):
                    m.next = "REQUEST"
            with m.State("REQUEST"):
                m.d.comb += transfers.valid.eq(1)
                with m.If(transfers.ready):
                    m.next = "COUNT"
            with m.State("COUNT"):
                m.d.comb += request_accepted.eq(1)
                m.d.sync += requested_bursts.eq(requested_bursts + 1)
                m.next = "SETTLE"
        return m

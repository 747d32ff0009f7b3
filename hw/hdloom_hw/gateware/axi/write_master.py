"""The AXI3 write master."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from hdloom.core.config import BURST_BEATS, OUTSTANDING_BURSTS
from hdloom_hw.gateware.axi import signatures as axi
from hdloom_hw.gateware.layouts import (
    BEAT_BITS,
    BURST_ADDRESS_BITS,
    BURST_SHIFT,
    WORD,
    make_always_ready_stream,
)
from hdloom_hw.gateware.lib.loop_counter import LoopCounter
from hdloom_hw.gateware.lib.pipeline import add_register
from hdloom_hw.gateware.lib.xilinx import Target

_QUEUE_BEATS = 512
# Exceeds the number of words that can be in upstream pipelines when `almost_full` rises.
_ALMOST_FULL_MARGIN_BEATS = 64


class WriteMaster(wiring.Component):
    """AXI3 write master that packs 32-bit words into consecutive full bursts, and zero-pads the last.

    A burst starts only when all its data is queued. The master may be reset only while `outstanding` is 0.

    Parameters:
        None.

    Ports:
        bus (out): AXI3 write channels.
        words (in): Words to write. `last` marks the end of the output.
        almost_full (out): High during reset and while the queue is almost full. Sources must then pause.
        base_address, capacity (in): Start and size of the output buffer, in bursts.
        written_bursts (out): Number of bursts issued.
        stop (in): Inhibits new bursts while high.
        outstanding (out): Number of bursts without a response.
        done (out): High after the last response.
        error (out): Pulses for each SLVERR or DECERR response.
        overflow (out): High when the next burst would exceed `capacity`. That burst is not issued.

    Latency:
        4 cycles from a burst's last word to AWVALID. 3 cycles from the last BVALID to `done`.

    Throughput:
        One word per cycle in. One burst per `BURST_BEATS + 1` cycles out, with at most
        `OUTSTANDING_BURSTS` outstanding.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "bus": Out(axi.MEMORY_WRITE),
                "words": In(make_always_ready_stream(WORD)),
                "almost_full": Out(1, init=1),
                "base_address": In(BURST_ADDRESS_BITS),
                "capacity": In(BURST_ADDRESS_BITS),
                "written_bursts": Out(BURST_ADDRESS_BITS),
                "stop": In(1),
                "outstanding": Out(range(OUTSTANDING_BURSTS + 1)),
                "done": Out(1),
                "error": Out(1),
                "overflow": Out(1),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        bus = self.bus
        m.submodules.queue = queue = SyncFIFOBuffered(width=BEAT_BITS, depth=_QUEUE_BEATS + 1)
        m.d.sync += self.almost_full.eq(queue.level >= _QUEUE_BEATS - _ALMOST_FULL_MARGIN_BEATS)

        input_ended, padding = Signal(), Signal()
        with m.If(self.words.valid & self.words.payload.last):
            m.d.sync += input_ended.eq(1)
        word_valid = self.words.valid | padding
        word_counter = LoopCounter(m, "word_counter", 2 * BURST_BEATS, 2 * BURST_BEATS - 1, word_valid)
        upper_word = add_register(m, self.words.payload.value, enable=word_valid, clear=padding)
        lower_word = add_register(m, upper_word, enable=word_valid)
        m.d.comb += [
            padding.eq(input_ended & (word_counter.index != 0)),
            queue.w_data.eq(Cat(lower_word, upper_word)),
        ]
        m.d.sync += queue.w_en.eq(word_valid & word_counter.index[0])

        # The count lags the queue, so a counted burst's first beat has reached the queue's output.
        queued_bursts = Signal(range(_QUEUE_BEATS // BURST_BEATS + 1))
        burst_queued, issuing = Signal(), Signal()
        m.d.sync += [
            burst_queued.eq(word_counter.done),
            queued_bursts.eq(queued_bursts + burst_queued - issuing),
        ]

        # These registers lag `written_bursts` by one cycle, which is less than the duration of a burst.
        at_capacity = add_register(m, self.written_bursts >= self.capacity)
        address = add_register(m, self.base_address + self.written_bursts)
        burst_pending = Signal()
        m.d.sync += burst_pending.eq((queued_bursts != 0) & (self.outstanding != OUTSTANDING_BURSTS))
        can_issue = burst_pending & ~bus.awvalid & ~bus.wvalid & ~self.stop
        m.d.comb += [
            issuing.eq(can_issue & ~at_capacity),
            self.overflow.eq(can_issue & at_capacity),
        ]

        axi.drive_burst_constants(m, bus, "aw")
        beat_counter = LoopCounter(m, "beat_counter", BURST_BEATS, BURST_BEATS - 1, bus.wvalid & bus.wready)
        m.d.comb += [
            bus.awlen.eq(BURST_BEATS - 1),
            bus.wdata.eq(queue.r_data),
            bus.wstrb.eq(-1),
            bus.wlast.eq(beat_counter.is_last),
            queue.r_en.eq(bus.wvalid & bus.wready),
            bus.bready.eq(1),
        ]
        with m.If(bus.awready):
            m.d.sync += bus.awvalid.eq(0)
        with m.If(beat_counter.done):
            m.d.sync += bus.wvalid.eq(0)
        with m.If(issuing):
            m.d.sync += [
                bus.awvalid.eq(1),
                bus.wvalid.eq(1),
                bus.awaddr.eq(address << BURST_SHIFT),
                self.written_bursts.eq(self.written_bursts + 1),
            ]

        response_valid = add_register(m, bus.bvalid)
        m.d.comb += self.error.eq(response_valid & add_register(m, bus.bresp[1]))
        m.d.sync += [
            self.outstanding.eq(self.outstanding + issuing - response_valid),
            self.done.eq(
                input_ended & ~padding & ~burst_queued & (queued_bursts == 0) & (self.outstanding == 0)
            ),
        ]
        return m

"""The AXI3 read master."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from hdloom.core.config import BURST_BEATS, OUTSTANDING_BURSTS
from hdloom_hw.gateware.axi import signatures as axi
from hdloom_hw.gateware.layouts import BEAT, BEAT_SHIFT, TRANSFER, make_always_ready_stream
from hdloom_hw.gateware.lib.pipeline import add_register
from hdloom_hw.gateware.lib.xilinx import Target

# A client requests only beats for which it has buffer space, so RREADY is always high.
READ_CLIENT = wiring.Signature(
    {"transfers": Out(stream.Signature(TRANSFER)), "beats": In(make_always_ready_stream(BEAT))}
)


class BurstSplitter(wiring.Component):
    """Splitter that divides transfers at multiples of `BURST_BEATS`, so that no burst crosses 4 KiB.

    Parameters:
        None.

    Ports:
        transfers (in): Read requests of at least one beat.
        bursts (out): Requests of at most `BURST_BEATS` beats. Only a transfer's last burst keeps `notify`.

    Latency:
        2 cycles from accepting a transfer to its first burst.

    Throughput:
        One burst per 2 cycles, plus 1 cycle per transfer.
    """

    def __init__(self) -> None:
        super().__init__(
            {"transfers": In(stream.Signature(TRANSFER)), "bursts": Out(stream.Signature(TRANSFER))}
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        remaining = Signal(TRANSFER, reset_less=True)
        beats_to_boundary = BURST_BEATS - remaining.address[: BURST_BEATS.bit_length() - 1]
        beats_to_boundary = beats_to_boundary[: BURST_BEATS.bit_length()]
        fits_in_burst = remaining.beat_count <= beats_to_boundary
        burst_length = add_register(
            m, Mux(fits_in_burst, remaining.beat_count[: len(beats_to_boundary)], beats_to_boundary)
        )
        is_last = add_register(m, fits_in_burst)

        burst = self.bursts.payload
        m.d.comb += [
            burst.address.eq(remaining.address),
            burst.beat_count.eq(burst_length),
            burst.buffer_address.eq(remaining.buffer_address),
            burst.notify.eq(remaining.notify & is_last),
        ]
        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += self.transfers.ready.eq(1)
                m.d.sync += remaining.eq(self.transfers.payload)
                with m.If(self.transfers.valid):
                    m.next = "COMPUTE_LENGTH"
            with m.State("COMPUTE_LENGTH"):
                m.next = "ISSUE"
            with m.State("ISSUE"):
                m.d.comb += self.bursts.valid.eq(1)
                with m.If(self.bursts.ready & is_last):
                    m.next = "IDLE"
                with m.Elif(self.bursts.ready):
                    m.d.sync += [
                        remaining.address.eq(remaining.address + burst_length),
                        remaining.beat_count.eq(remaining.beat_count - burst_length),
                        remaining.buffer_address.eq(remaining.buffer_address + burst_length),
                    ]
                    m.next = "COMPUTE_LENGTH"
        return m


class ReadMaster(wiring.Component):
    """AXI3 read master that arbitrates each burst between two clients, with fixed priority.

    It may be reset only while `outstanding` is 0.

    Parameters:
        split_high_priority: If False, omit the splitter of `high_priority`, each of whose transfers must
            then lie within one aligned burst.

    Ports:
        bus (out): AXI3 read channels.
        high_priority, low_priority (in): Read clients, which send transfers and receive beats.
        stop (in): Inhibits new bursts while high.
        outstanding (out): Number of unfinished bursts.
        error (out): Pulses for each beat with an SLVERR or DECERR response.

    Latency:
        3 cycles from accepting a transfer to ARVALID, or 1 without a splitter. 2 cycles from RVALID to the
        client's beat.

    Throughput:
        One beat per cycle. One burst request per 2 cycles, with at most `OUTSTANDING_BURSTS` outstanding.
    """

    def __init__(self, *, split_high_priority: bool = True) -> None:
        self._split_high_priority = split_high_priority
        super().__init__(
            {
                "bus": Out(axi.MEMORY_READ),
                "high_priority": In(READ_CLIENT),
                "low_priority": In(READ_CLIENT),
                "stop": In(1),
                "outstanding": Out(range(OUTSTANDING_BURSTS + 1)),
                "error": Out(1),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        bus, clients = self.bus, (self.high_priority, self.low_priority)
        tag_layout = data.StructLayout(
            {"client": 1, "buffer_address": BEAT["buffer_address"].shape, "notify": 1}
        )
        m.submodules.tags = tags = SyncFIFO(width=tag_layout.size, depth=OUTSTANDING_BURSTS)
        m.d.comb += self.outstanding.eq(tags.level)

        axi.drive_burst_constants(m, bus, "ar")
        with m.If(bus.arready):
            m.d.sync += bus.arvalid.eq(0)
        # `w_rdy` is one cycle stale, which is safe: `arvalid` is high for at least one cycle per burst.
        can_issue = add_register(m, tags.w_rdy) & ~bus.arvalid & ~self.stop
        for index, client in enumerate(clients):
            bursts = client.transfers
            if client is self.low_priority or self._split_high_priority:
                m.submodules[f"splitter{index}"] = splitter = BurstSplitter()
                wiring.connect(m, wiring.flipped(client.transfers), splitter.transfers)
                bursts = splitter.bursts
            burst = bursts.payload
            m.d.comb += bursts.ready.eq(can_issue)
            with m.If(can_issue & bursts.valid):
                m.d.comb += [tags.w_en.eq(1), tags.w_data.eq(Cat(index, burst.buffer_address, burst.notify))]
                m.d.sync += [
                    bus.arvalid.eq(1),
                    bus.araddr.eq(burst.address << BEAT_SHIFT),
                    bus.arlen.eq(burst.beat_count - 1),
                ]
            can_issue &= ~bursts.valid

        m.d.comb += bus.rready.eq(1)
        beat_valid, is_last = add_register(m, bus.rvalid), add_register(m, bus.rlast)
        tag = tag_layout(tags.r_data)
        beat_index = Signal(range(BURST_BEATS))
        with m.If(beat_valid):
            m.d.sync += beat_index.eq(Mux(is_last, 0, beat_index + 1))
        m.d.comb += [
            tags.r_en.eq(beat_valid & is_last),
            self.error.eq(beat_valid & add_register(m, bus.rresp[1])),
        ]

        beat = Signal(BEAT, reset_less=True)
        m.d.sync += [
            beat.data.eq(add_register(m, bus.rdata)),
            beat.buffer_address.eq(tag.buffer_address + beat_index),
            beat.notify.eq(tag.notify & is_last),
        ]
        for index, client in enumerate(clients):
            m.d.comb += client.beats.payload.eq(beat)
            m.d.sync += client.beats.valid.eq(beat_valid & (tag.client == index))
        return m

"""AXI3 protocol checkers, as passive logic on a bus. Simulations and formal proofs both use them.

They expect responses in order: the masters use one ID, and the slave serves one burst at a time.
"""

from dataclasses import dataclass

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.fifo import SyncFIFO

from hdloom.core.config import BURST_BEATS, OUTSTANDING_BURSTS
from hdloom_hw.gateware.axi import signatures as axi
from hdloom_hw.gateware.lib.pipeline import add_register

_PAGE_BITS = 12
# The register slave's maximum response latency.
_RESPONSE_TIMEOUT_CYCLES = 8


@dataclass(frozen=True)
class ProtocolChecks:
    """A checker's outputs. Each dictionary maps a rule's name to a flag that is high while it is violated."""

    master: dict[str, Value]
    slave: dict[str, Value]
    # The Zynq's additional requirements on the accelerator's masters and slave.
    zynq_master: dict[str, Value]
    zynq_slave: dict[str, Value]
    in_flight: Value  # high while any burst is incomplete


def add_read_checker(m: Module, bus: wiring.PureInterface) -> ProtocolChecks:
    """Add a checker for the AR and R channels of `bus` to `m`. Flags rise in the cycle of the violation."""
    address_fifo, oldest_address = _add_burst_fifo(
        m, bus.arid, bus.arlen, _detect_handshake(bus, "ar"), _detect_handshake(bus, "r") & bus.rlast
    )
    beat_index = _add_beat_counter(m, bus, "r")
    has_address = address_fifo.r_rdy
    return ProtocolChecks(
        master=_add_address_checks(m, bus, "ar", len(bus.rdata)),
        slave={
            "r_holds_until_ready": _add_stability_check(m, bus, "r"),
            "r_follows_its_address": bus.rvalid & ~has_address,
            "rid_is_arid": bus.rvalid & has_address & (bus.rid != oldest_address.id),
            "rlast_is_on_the_last_beat": (
                bus.rvalid & has_address & (bus.rlast != (beat_index == oldest_address.len))
            ),
        },
        zynq_master={
            "r_has_no_backpressure": bus.rvalid & ~bus.rready,
            "outstanding_reads_within_limit": address_fifo.level > OUTSTANDING_BURSTS,
        },
        zynq_slave={
            "read_response_within_timeout": _add_timeout_check(m, (bus.arvalid | has_address) & ~bus.rvalid),
            "rresp_is_okay": bus.rvalid & (bus.rresp != 0),
        },
        in_flight=bus.arvalid | has_address,
    )


def add_write_checker(m: Module, bus: wiring.PureInterface) -> ProtocolChecks:
    """Add a checker for the AW, W and B channels of `bus` to `m`.

    AXI3 allows data to precede its address, so each has a FIFO, and the oldest entries are compared. A
    mismatch between them is flagged once both have arrived.
    """
    beat_index, response_handshake = _add_beat_counter(m, bus, "w"), _detect_handshake(bus, "b")
    address_fifo, oldest_address = _add_burst_fifo(
        m, bus.awid, bus.awlen, _detect_handshake(bus, "aw"), response_handshake
    )
    data_fifo, oldest_data = _add_burst_fifo(
        m, bus.wid, beat_index, _detect_handshake(bus, "w") & bus.wlast, response_handshake
    )
    has_address_and_data = address_fifo.r_rdy & data_fifo.r_rdy
    awaits_slave = (bus.awvalid | address_fifo.r_rdy) & (bus.wvalid & ~bus.wready | data_fifo.r_rdy)
    return ProtocolChecks(
        master={
            **_add_address_checks(m, bus, "aw", len(bus.wdata)),
            "w_holds_until_ready": _add_stability_check(m, bus, "w"),
            "wid_is_awid": has_address_and_data & (oldest_data.id != oldest_address.id),
            "wlast_is_on_the_last_beat": (
                has_address_and_data & (oldest_data.len != oldest_address.len)
                | bus.wvalid & beat_index.all() & ~bus.wlast
            ),
        },
        slave={
            "b_holds_until_ready": _add_stability_check(m, bus, "b"),
            "b_follows_its_address_and_data": bus.bvalid & ~has_address_and_data,
            "bid_is_awid": bus.bvalid & has_address_and_data & (bus.bid != oldest_address.id),
        },
        zynq_master={
            "b_has_no_backpressure": bus.bvalid & ~bus.bready,
            "w_is_not_ahead_of_aw": bus.wvalid & ~bus.awvalid & (address_fifo.level <= data_fifo.level),
            "w_has_no_gaps": (beat_index != 0) & ~bus.wvalid,
            "outstanding_writes_within_limit": address_fifo.level > OUTSTANDING_BURSTS,
        },
        zynq_slave={
            "write_response_within_timeout": _add_timeout_check(m, awaits_slave & ~bus.bvalid),
            "bresp_is_okay": bus.bvalid & (bus.bresp != 0),
        },
        in_flight=bus.awvalid | bus.wvalid | address_fifo.r_rdy | data_fifo.r_rdy,
    )


def _add_address_checks(
    m: Module, bus: wiring.PureInterface, channel: str, data_width: int
) -> dict[str, Value]:
    valid, address, length, size, burst_type = (
        getattr(bus, channel + name) for name in ("valid", "addr", "len", "size", "burst")
    )
    crosses_page = (address[:_PAGE_BITS] + (length << size))[_PAGE_BITS:].any()
    is_legal_wrap = length.matches(1, 3, 7, 15) & (address & ((1 << size) - 1) == 0)
    return {
        f"{channel}_holds_until_ready": _add_stability_check(m, bus, channel),
        f"{channel}_stays_within_4_kib": valid & (burst_type == axi.BURST_INCR) & crosses_page,
        f"{channel}size_fits_the_bus": valid & (8 << size > data_width),
        f"{channel}burst_is_legal": (
            valid & Mux(burst_type == axi.BURST_WRAP, ~is_legal_wrap, burst_type > axi.BURST_WRAP)
        ),
    }


def _detect_handshake(bus: wiring.PureInterface, channel: str) -> Value:
    return getattr(bus, f"{channel}valid") & getattr(bus, f"{channel}ready")


def _add_stability_check(m: Module, bus: wiring.PureInterface, channel: str) -> Value:
    """Return a flag that is high if VALID falls or the payload changes before the handshake."""
    valid, payload = getattr(bus, f"{channel}valid"), Cat(axi.get_channel_payload(bus, channel))
    was_stalled = Signal()
    m.d.sync += was_stalled.eq(valid & ~getattr(bus, f"{channel}ready"))
    return was_stalled & (~valid | (payload != add_register(m, payload)))


def _add_beat_counter(m: Module, bus: wiring.PureInterface, channel: str) -> Signal:
    """Return the index of the current beat within its burst."""
    beat_index = Signal(range(BURST_BEATS))
    with m.If(_detect_handshake(bus, channel)):
        m.d.sync += beat_index.eq(Mux(getattr(bus, f"{channel}last"), 0, beat_index + 1))
    return beat_index


def _add_burst_fifo(
    m: Module, burst_id: Value, length: Value, push: Value, pop: Value
) -> tuple[SyncFIFO, data.View]:
    """Return a FIFO of the outstanding bursts' IDs and lengths, and a view of its oldest entry."""
    layout = data.StructLayout({"id": len(burst_id), "len": len(length)})
    fifo = SyncFIFO(width=layout.size, depth=OUTSTANDING_BURSTS + 1)
    m.submodules += fifo
    m.d.comb += [fifo.w_data.eq(Cat(burst_id, length)), fifo.w_en.eq(push), fifo.r_en.eq(pop)]
    return fifo, layout(fifo.r_data)


def _add_timeout_check(m: Module, is_waiting: Value) -> Value:
    """Return a flag that is high once `is_waiting` has stayed high beyond _RESPONSE_TIMEOUT_CYCLES."""
    elapsed_cycles = Signal(range(_RESPONSE_TIMEOUT_CYCLES + 2))
    m.d.sync += elapsed_cycles.eq(Mux(is_waiting, elapsed_cycles + 1, 0))
    return elapsed_cycles > _RESPONSE_TIMEOUT_CYCLES

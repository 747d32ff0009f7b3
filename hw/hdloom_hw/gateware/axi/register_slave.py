"""The AXI3 slave interface of the register file."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.registers import ADDRESS_BITS
from hdloom_hw.gateware.axi import signatures as axi
from hdloom_hw.gateware.layouts import make_always_ready_stream
from hdloom_hw.gateware.lib.pipeline import add_register
from hdloom_hw.gateware.lib.xilinx import Target

REGISTER_ACCESS = wiring.Signature(
    {
        "write": Out(
            make_always_ready_stream(data.StructLayout({"address": ADDRESS_BITS, "data": 32, "strobe": 4}))
        ),
        "read_address": Out(ADDRESS_BITS),
        "read_data": In(32),  # valid one cycle after `read_address`
    }
)


class RegisterSlave(wiring.Component):
    """AXI3 slave that converts bursts into single accesses at word addresses.

    It responds to every address, always with OKAY: on a Zynq, a missing response hangs the CPU and an
    error response terminates the process. A write takes effect before its response is valid.

    Parameters:
        None.

    Ports:
        bus (in): AXI3 slave, 32 bits wide.
        access (out): Reads and writes of the register file.

    Latency:
        3 cycles from the AR handshake to RVALID. 1 cycle from a W handshake to `access.write`, and 2 from
        the last W handshake to BVALID.

    Throughput:
        One read beat per 3 cycles and one write beat per cycle, with one burst at a time in each
        direction.
    """

    def __init__(self) -> None:
        super().__init__({"bus": In(axi.CONTROL), "access": Out(REGISTER_ACCESS)})

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        bus, write = self.bus, self.access.write

        write_handshake = bus.wvalid & bus.wready
        m.d.sync += [
            write.valid.eq(write_handshake),
            write.payload.address.eq(self._add_address_generator(m, "aw", write_handshake)),
            write.payload.data.eq(bus.wdata),
            write.payload.strobe.eq(bus.wstrb),
        ]
        with m.FSM(name="write"):
            with m.State("ADDRESS"):
                m.d.comb += bus.awready.eq(1)
                with m.If(bus.awvalid):
                    m.d.sync += bus.bid.eq(bus.awid)
                    m.next = "DATA"
            with m.State("DATA"):
                m.d.comb += bus.wready.eq(1)
                with m.If(bus.wvalid & bus.wlast):
                    m.next = "APPLY"
            with m.State("APPLY"):
                m.next = "RESPOND"
            with m.State("RESPOND"):
                m.d.comb += bus.bvalid.eq(1)
                with m.If(bus.bready):
                    m.next = "ADDRESS"

        remaining_beats = Signal.like(bus.arlen)
        m.d.comb += self.access.read_address.eq(self._add_address_generator(m, "ar", bus.rvalid & bus.rready))
        with m.FSM(name="read"):
            with m.State("ADDRESS"):
                m.d.comb += bus.arready.eq(1)
                with m.If(bus.arvalid):
                    m.d.sync += [bus.rid.eq(bus.arid), remaining_beats.eq(bus.arlen)]
                    m.next = "DECODE"
            with m.State("DECODE"):
                m.next = "CAPTURE"
            with m.State("CAPTURE"):
                m.d.sync += [bus.rdata.eq(self.access.read_data), bus.rlast.eq(remaining_beats == 0)]
                m.next = "RESPOND"
            with m.State("RESPOND"):
                m.d.comb += bus.rvalid.eq(1)
                with m.If(bus.rready & bus.rlast):
                    m.next = "ADDRESS"
                with m.Elif(bus.rready):
                    m.d.sync += remaining_beats.eq(remaining_beats - 1)
                    m.next = "DECODE"
        return m

    def _add_address_generator(self, m: Module, channel: str, advance: Value) -> Value:
        """Return the byte address of the current beat on `channel`, rounded down to a word boundary."""
        start_address, length, size, burst_type, idle = (
            getattr(self.bus, channel + name) for name in ("addr", "len", "size", "burst", "ready")
        )
        address, increment_mask = Signal(ADDRESS_BITS), Signal(ADDRESS_BITS)
        stride = add_register(m, (1 << size[:2])[:3], enable=idle)
        with m.If(idle):
            wrap_mask = (length << size[:2]) | ((1 << size[:2]) - 1)
            m.d.sync += [
                address.eq(start_address),
                increment_mask.eq(
                    Mux(burst_type == axi.BURST_FIXED, 0, Mux(burst_type == axi.BURST_WRAP, wrap_mask, -1))
                ),
            ]
        with m.Elif(advance):
            m.d.sync += address.eq(address & ~increment_mask | (address + stride) & increment_mask)
        return address[2:].shift_left(2)

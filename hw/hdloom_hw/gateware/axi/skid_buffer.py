"""Skid buffers that register AXI channels at the boundary of the design."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from hdloom_hw.gateware.axi.signatures import CHANNELS, get_channel_payload
from hdloom_hw.gateware.lib.pipeline import add_register


def connect_with_skid_buffers(
    m: Module, master: wiring.PureInterface, slave: wiring.PureInterface, channels: tuple[str, ...] = CHANNELS
) -> None:
    """Connect `channels` through skid buffers: latency 1, one transfer per cycle, registered outputs."""
    for channel in channels:
        source, sink = (slave, master) if channel in ("r", "b") else (master, slave)
        source_valid, sink_valid = (getattr(side, f"{channel}valid") for side in (source, sink))
        source_ready, advance = (
            getattr(source, f"{channel}ready"),
            getattr(sink, f"{channel}ready") | ~sink_valid,
        )
        source_payload = Cat(get_channel_payload(source, channel))

        skid_empty = Signal(init=1, name=f"{channel}_skid_empty")
        skid_register = add_register(m, source_payload, enable=skid_empty)
        m.d.comb += [
            source_ready.eq(skid_empty),
            Cat(get_channel_payload(sink, channel)).eq(
                add_register(m, Mux(skid_empty, source_payload, skid_register), enable=advance)
            ),
        ]
        m.d.sync += [
            skid_empty.eq(advance | (skid_empty & ~source_valid)),
            sink_valid.eq(~advance | source_valid | ~skid_empty),
        ]

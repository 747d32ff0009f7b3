"""AXI3 signatures, with the port directions of a master."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom_hw.gateware.layouts import BEAT_BITS, BEAT_SHIFT

CHANNELS = ("aw", "w", "b", "ar", "r")
BURST_FIXED, BURST_INCR, BURST_WRAP = range(3)
_CACHE_BUFFERABLE_MODIFIABLE = 0b0011


def _make_address_channel(prefix: str, id_bits: int) -> dict[str, wiring.Member]:
    fields = {"id": id_bits, "addr": 32, "len": 4, "size": 3, "burst": 2, "lock": 2, "cache": 4, "prot": 3}
    return _make_channel(prefix, fields, Out, In)


def _make_channel(
    prefix: str, fields: dict[str, int], forward: wiring.Flow, backward: wiring.Flow
) -> dict[str, wiring.Member]:
    members = {name: forward(width) for name, width in fields.items()} | {
        "valid": forward(1),
        "ready": backward(1),
    }
    return {prefix + name: member for name, member in members.items()}


def make_read_channels(id_bits: int, data_bits: int) -> dict[str, wiring.Member]:
    """Return the signature members of the AR and R channels."""
    data_fields = {"id": id_bits, "data": data_bits, "resp": 2, "last": 1}
    return _make_address_channel("ar", id_bits) | _make_channel("r", data_fields, In, Out)


def make_write_channels(id_bits: int, data_bits: int) -> dict[str, wiring.Member]:
    """Return the signature members of the AW, W and B channels."""
    data_fields = {"id": id_bits, "data": data_bits, "strb": data_bits // 8, "last": 1}
    response_fields = {"id": id_bits, "resp": 2}
    return (
        _make_address_channel("aw", id_bits)
        | _make_channel("w", data_fields, Out, In)
        | _make_channel("b", response_fields, In, Out)
    )


# The widths of the Zynq's GP and HP ports.
CONTROL = wiring.Signature(make_read_channels(12, 32) | make_write_channels(12, 32))
MEMORY_READ = wiring.Signature(make_read_channels(6, BEAT_BITS))
MEMORY_WRITE = wiring.Signature(make_write_channels(6, BEAT_BITS))


def get_channel_payload(bus: wiring.PureInterface, channel: str) -> list[Signal]:
    """Return the signals of `channel` other than VALID and READY, sorted by name."""
    names = (name for name in bus.signature.members if name.startswith(channel))
    return [getattr(bus, name) for name in sorted(names) if name[len(channel) :] not in ("valid", "ready")]


def drive_burst_constants(m: Module, bus: wiring.PureInterface, prefix: str) -> None:
    """Configure the address channel `prefix` for incrementing bursts of full-width beats.

    The ID stays 0, which keeps a port's bursts in order.
    """
    for name, value in (("size", BEAT_SHIFT), ("burst", BURST_INCR), ("cache", _CACHE_BUFFERABLE_MODIFIABLE)):
        m.d.comb += getattr(bus, prefix + name).eq(value)

"""The Zynq's processing system, instantiated as the PS7 primitive so that no block design is needed."""

from amaranth import Cat, ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.config import READ_PORT_COUNT
from hdloom.core.registers import PORT_LEVEL_FIELDS
from hdloom_hw.gateware.axi import signatures as axi
from hdloom_hw.gateware.layouts import PORT_LEVELS
from hdloom_hw.gateware.lib.xilinx import Target

# HP0 and HP2 connect to different ports of the DDR controller.
_MEMORY_PORTS = ("SAXIHP0", "SAXIHP2")
_AXI_SIZE_BITS = 2
_FIFO_LEVEL_BITS = {"rcount": 8, "wcount": 8, "racount": 3, "wacount": 6}


def _make_slave_input_widths(id_bits: int, data_bits: int) -> dict[str, int]:
    """Return the width of each input pin of one of the PS7's AXI slave ports."""
    members = axi.make_read_channels(id_bits, data_bits) | axi.make_write_channels(id_bits, data_bits)
    widths = {name.upper(): member.shape for name, member in members.items() if member.flow == Out}
    return widths | {"ACLK": 1, "ARQOS": 4, "AWQOS": 4, "ARSIZE": _AXI_SIZE_BITS, "AWSIZE": _AXI_SIZE_BITS}


def _make_pin_widths(single_bit_pins: str, **bus_widths: int) -> dict[str, int]:
    """Return widths by pin name. `single_bit_pins` is a space-separated list."""
    return dict.fromkeys(single_bit_pins.split(), 1) | bus_widths


# Every PS7 input, as pin name prefix: (instance count or None if unnumbered, width by pin name suffix).
_INPUT_GROUPS: dict[str, tuple[int | None, dict[str, int]]] = {
    "": (None, _make_pin_widths("EVENTEVENTI FPGAIDLEN", DDRARB=4, FCLKCLKTRIGN=4, IRQF2P=20)),
    "DMA": (4, _make_pin_widths("ACLK DAREADY DRLAST DRVALID", DRTYPE=2)),
    "EMIO": (None, _make_pin_widths("PJTAGTCK PJTAGTDI PJTAGTMS SRAMINTIN TRACECLK WDTCLKI", GPIOI=64)),
    "EMIOCAN": (2, _make_pin_widths("PHYRX")),
    "EMIOENET": (
        2,
        _make_pin_widths("EXTINTIN GMIICOL GMIICRS GMIIRXCLK GMIIRXDV GMIIRXER GMIITXCLK MDIOI", GMIIRXD=8),
    ),
    "EMIOI2C": (2, _make_pin_widths("SCLI SDAI")),
    "EMIOSDIO": (2, _make_pin_widths("CDN CLKFB CMDI WP", DATAI=4)),
    "EMIOSPI": (2, _make_pin_widths("MI SCLKI SI SSIN")),
    "EMIOTTC": (2, {"CLKI": 3}),
    "EMIOUART": (2, _make_pin_widths("CTSN DCDN DSRN RIN RX")),
    "EMIOUSB": (2, _make_pin_widths("VBUSPWRFAULT")),
    "FTMDTRACEIN": (None, _make_pin_widths("CLOCK VALID", ATID=4, DATA=32)),
    "FTMT": (None, {"F2PDEBUG": 32, "F2PTRIG": 4, "P2FTRIGACK": 4}),
    "MAXIGP": (
        2,
        {"ACLK": 1}
        | {name.upper(): pin.shape for name, pin in axi.CONTROL.members.items() if pin.flow == In},
    ),
    "SAXIACP": (None, _make_slave_input_widths(3, 64) | {"ARUSER": 5, "AWUSER": 5}),
    "SAXIGP": (2, _make_slave_input_widths(6, 32)),
    "SAXIHP": (4, _make_slave_input_widths(6, 64) | _make_pin_widths("RDISSUECAP1EN WRISSUECAP1EN")),
}
_INPUT_WIDTHS = {
    f"{prefix}{instance_index}{suffix}": width
    for prefix, (instance_count, widths) in _INPUT_GROUPS.items()
    for instance_index in (range(instance_count) if instance_count else [""])
    for suffix, width in widths.items()
}


class PS7(wiring.Component):
    """The PS7 primitive with ports GP0, HP0 and HP2 in the `sync` domain. Every other input is tied to 0.

    Parameters:
        None.

    Ports:
        clock (out): FCLK0, before the global clock buffer.
        reset_n (out): The reset of FCLK0: asynchronous, active low.
        control (out): AXI3 master GP0.
        reads (in): The read channels of AXI3 slaves HP0 and HP2.
        write (in): The write channels of HP2.
        levels (out): The FIFO fill levels of HP0 and HP2.

    Latency:
        The wrapper adds no registers. Memory latency depends on the DDR controller's load.

    Throughput:
        At most one beat per cycle on each channel: 32 bits on GP0, and 64 bits on HP0 and HP2.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "clock": Out(1),
                "reset_n": Out(1),
                "control": Out(axi.CONTROL),
                "reads": In(axi.MEMORY_READ).array(READ_PORT_COUNT),
                "write": In(axi.MEMORY_WRITE),
                "levels": Out(PORT_LEVELS).array(READ_PORT_COUNT),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        """Instantiate the primitive, and map each interface signal to its pin."""
        m = Module()
        inputs: dict[str, Value] = {pin: Const(0, width) for pin, width in _INPUT_WIDTHS.items()}
        outputs = {"FCLKCLK": Cat(self.clock, Signal(3)), "FCLKRESETN": Cat(self.reset_n, Signal(3))}

        # HP0 carries the model reads, so the result writes use HP2.
        buses = [
            ("MAXIGP0", self.control),
            *zip(_MEMORY_PORTS, self.reads, strict=True),
            (_MEMORY_PORTS[1], self.write),
        ]
        for port, bus in buses:
            inputs[f"{port}ACLK"] = ClockSignal()
            for name, member in bus.signature.members.items():
                signal = getattr(bus, name)[:_AXI_SIZE_BITS] if name.endswith("size") else getattr(bus, name)
                (inputs if member.flow == In else outputs)[port + name.upper()] = signal

        for port, levels in zip(_MEMORY_PORTS, self.levels, strict=True):
            for name in PORT_LEVEL_FIELDS:
                outputs[port + name.upper()] = levels[name][: _FIFO_LEVEL_BITS[name]]

        m.submodules.ps7 = Instance(
            "PS7",
            *(("i", pin, value) for pin, value in inputs.items()),
            *(("o", pin, value) for pin, value in outputs.items()),
            a_keep="true",
            a_DONT_TOUCH="true",
        )
        return m

"""The top level of a bitstream."""

from amaranth import Cat, ClockDomain, Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import Out, connect

from hdloom.core.config import Config
from hdloom.core.registers import FAULT_MESSAGES
from hdloom_hw.gateware.accelerator import Accelerator
from hdloom_hw.gateware.lib.pipeline import add_register
from hdloom_hw.gateware.lib.xilinx import Target
from hdloom_hw.zynq.ps7 import PS7

# The net name of the unbuffered FCLK0, to which the XDC clock constraint refers.
CLOCK_NET = "fclk"
# With a 100 MHz clock, the counter's most significant bit has a frequency of about 1.5 Hz.
_HEARTBEAT_BITS = 26


class ZynqTop(wiring.Component):
    """The PS7 and the accelerator, clocked by FCLK0, whose reset is asserted at each bitstream download.

    Parameters:
        config: Hardware configuration.
        led_count: The number of status LED ports, 0 to 3.

    Ports:
        led0 (out): Heartbeat: the most significant bit of a free-running counter.
        led1 (out): High while the accelerator is busy.
        led2 (out): High while any fault flag is set.

    Latency:
        The AXI connections add no registers. The LEDs and the FIFO levels are delayed by 1 cycle, and the
        reset by 3 cycles.

    Throughput:
        That of `Accelerator`.
    """

    def __init__(self, config: Config, led_count: int) -> None:
        self._config = config
        super().__init__({f"led{index}": Out(1) for index in range(led_count)})

    def elaborate(self, platform: Target | None) -> Module:
        """Create the `sync` domain from FCLK0, and connect the PS7, the accelerator and the LEDs."""
        m = Module()
        m.submodules.zynq = ps7 = PS7()
        m.submodules.accelerator = accelerator = Accelerator(self._config)

        m.domains.sync = sync = ClockDomain()
        unbuffered_clock = Signal(name=CLOCK_NET, attrs={"keep": "true"})
        m.d.comb += unbuffered_clock.eq(ps7.clock)
        m.submodules.clock_buffer = Instance("BUFG", i_I=unbuffered_clock, o_O=sync.clk)
        m.submodules.reset = FFSynchronizer(~ps7.reset_n, sync.rst, init=1, stages=3)

        connect(m, ps7.control, accelerator.control)
        connect(m, accelerator.read0, ps7.reads[0])
        connect(m, accelerator.read1, ps7.reads[1])
        connect(m, accelerator.write, ps7.write)
        for status_levels, levels in zip(accelerator.port_levels, ps7.levels, strict=True):
            m.d.comb += status_levels.eq(add_register(m, levels))

        heartbeat = Signal(_HEARTBEAT_BITS)
        m.d.sync += heartbeat.eq(heartbeat + 1)
        led_values = (
            heartbeat[-1],
            accelerator.status.busy,
            Cat(accelerator.status[fault] for fault in FAULT_MESSAGES).any(),
        )
        for port_name, led_value in zip(self.signature.members, led_values, strict=False):
            m.d.sync += getattr(self, port_name).eq(led_value)
        return m

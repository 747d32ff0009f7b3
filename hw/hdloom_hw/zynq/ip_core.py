"""The accelerator without the PS7, as an IP core for a user's block design."""

from amaranth import ClockDomain, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from hdloom.core.config import Config
from hdloom_hw.gateware.accelerator import Accelerator
from hdloom_hw.gateware.axi import signatures as axi
from hdloom_hw.gateware.lib.xilinx import Target


class IPCore(wiring.Component):
    """The accelerator with port names from which Vivado infers its AXI interfaces and their clock.

    Parameters:
        config: Hardware configuration.

    Ports:
        aclk (in): Clock of the accelerator and of every interface.
        aresetn (in): Synchronous reset, active low.
        s_axi_control (in): AXI3 slave for the registers.
        m_axi_read0, m_axi_read1 (out): AXI3 read masters.
        m_axi_write (out): AXI3 write master for the results.

    Latency:
        That of `Accelerator`. The wrapper adds no registers.

    Throughput:
        That of `Accelerator`.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "aclk": In(1),
                "aresetn": In(1),
                "s_axi_control": In(axi.CONTROL),
                "m_axi_read0": Out(axi.MEMORY_READ),
                "m_axi_read1": Out(axi.MEMORY_READ),
                "m_axi_write": Out(axi.MEMORY_WRITE),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        """Create the `sync` domain from `aclk` and `aresetn`, and connect the accelerator."""
        m = Module()
        m.domains.sync = sync = ClockDomain()
        m.d.comb += [sync.clk.eq(self.aclk), sync.rst.eq(~self.aresetn)]
        m.submodules.accelerator = accelerator = Accelerator(self._config)
        connect(m, flipped(self.s_axi_control), accelerator.control)
        for name in ("read0", "read1", "write"):
            connect(m, getattr(accelerator, name), flipped(getattr(self, f"m_axi_{name}")))
        return m

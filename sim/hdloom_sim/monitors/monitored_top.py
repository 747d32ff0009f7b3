"""The top level for cocotb simulations."""

from amaranth import Cat, ClockSignal, Instance, Module, ResetSignal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom_hw import ACCELERATOR_MODULE_NAME
from hdloom_hw.gateware.accelerator import BUSES
from hdloom_hw.gateware.lib.xilinx import Target, flatten_ports
from hdloom_sim.monitors.axi_checker import add_read_checker, add_write_checker

_MESSAGE_BYTES = 48


class MonitoredTop(wiring.Component):
    """An instance of the accelerator's Verilog, with an AXI3 protocol checker on each bus.

    Parameters
    ----------
    None. The buses are the same in every configuration, and in a synthesised netlist.

    Ports
    -----
    control, read0, read1, write : AXI3
        The accelerator's buses, connected directly.
    violation : Out(384)
        Zero until the accelerator first violates a rule. Then "port: rule" in ASCII, held until reset.
    in_flight : Out(1)
        High while any of the accelerator's masters has an incomplete burst.

    Latency
    -------
    The buses and `in_flight` are combinational. `violation` is set one cycle after a checker's flag.

    Throughput
    ----------
    That of the accelerator. The checkers are passive, and sample every cycle.
    """

    def __init__(self) -> None:
        super().__init__(BUSES | {"violation": Out(8 * _MESSAGE_BYTES), "in_flight": Out(1)})

    def elaborate(self, platform: Target | None) -> Module:
        """Instantiate the accelerator and the checkers."""
        m = Module()
        ports = [
            ("i" if flow == In else "o", name, value)
            for name, flow, value in flatten_ports(self)
            if name.startswith(tuple(BUSES))
        ]
        m.submodules.accelerator = Instance(
            ACCELERATOR_MODULE_NAME, *ports, i_clk=ClockSignal(), i_rst=ResetSignal()
        )

        master_checks = {
            "read0": add_read_checker(m, self.read0),
            "read1": add_read_checker(m, self.read1),
            "write": add_write_checker(m, self.write),
        }
        m.d.comb += self.in_flight.eq(Cat(checks.in_flight for checks in master_checks.values()).any())
        # Only the accelerator's side of each bus is checked.
        port_flags = [(port, checks.master | checks.zynq_master) for port, checks in master_checks.items()]
        for checks in (add_read_checker(m, self.control), add_write_checker(m, self.control)):
            port_flags.append(("control", checks.slave | checks.zynq_slave))
        for port, flags in port_flags:
            for rule, is_violated in flags.items():
                with m.If(is_violated & ~self.violation[0:8].any()):
                    m.d.sync += self.violation.eq(int.from_bytes(f"{port}: {rule}".encode()))
        return m

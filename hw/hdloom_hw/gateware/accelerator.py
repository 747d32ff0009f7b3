"""The top-level component of the accelerator."""

from amaranth import Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from hdloom.core.config import READ_PORT_COUNT, Config
from hdloom_hw.gateware.axi import signatures as axi
from hdloom_hw.gateware.axi.register_slave import RegisterSlave
from hdloom_hw.gateware.axi.skid_buffer import connect_with_skid_buffers
from hdloom_hw.gateware.control.job_sequencer import JobSequencer
from hdloom_hw.gateware.control.register_file import RegisterFile
from hdloom_hw.gateware.engine import Engine
from hdloom_hw.gateware.layouts import PORT_LEVELS, STATUS
from hdloom_hw.gateware.lib.xilinx import Target

BUSES = {
    "control": In(axi.CONTROL),
    "read0": Out(axi.MEMORY_READ),
    "read1": Out(axi.MEMORY_READ),
    "write": Out(axi.MEMORY_WRITE),
}


class Accelerator(wiring.Component):
    """Accelerator with one AXI3 register slave, two read masters and a write master, in one clock domain.

    The attributes `status` and `port_levels` are not ports. A Zynq top level displays `status` on LEDs,
    and drives `port_levels` with the FIFO levels of the HP ports.

    Parameters:
        config: Hardware configuration.

    Ports:
        control (in): AXI3 slave for the registers, 32 bits wide.
        read0 (out): AXI3 read master for the model and the samples of even lanes, 64 bits wide.
        read1 (out): AXI3 read master for partial scores and the samples of odd lanes, 64 bits wide.
        write (out): AXI3 write master for the results, 64 bits wide.

    Latency:
        RVALID rises 5 cycles after a register's AR handshake. `hdloom.performance` estimates a job's
        latency.

    Throughput:
        One job at a time, at the rate of the slowest stage of `Engine`.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self.status = Signal(STATUS)
        self.port_levels = [Signal(PORT_LEVELS, name=f"port_levels{port}") for port in range(READ_PORT_COUNT)]
        super().__init__(BUSES)

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        m.submodules.slave = slave = RegisterSlave()
        m.submodules.registers = registers = RegisterFile(self._config)
        m.submodules.sequencer = sequencer = JobSequencer()
        engine = Engine(self._config)
        m.submodules.engine = ResetInserter(sequencer.engine.reset)(engine)

        connect_with_skid_buffers(m, self.control, slave.bus)
        connect(m, slave.access, registers.access)
        connect(m, sequencer.engine, engine.control)
        connect(m, engine.reads[0], flipped(self.read0))
        connect(m, engine.reads[1], flipped(self.read1))
        # The masters register their read channels themselves.
        connect_with_skid_buffers(m, engine.write, self.write, ("aw", "w", "b"))
        m.d.comb += [
            sequencer.job.eq(registers.job),
            sequencer.command.eq(registers.command),
            registers.status.eq(sequencer.status),
            registers.outstanding.eq(engine.outstanding),
            registers.activity.eq(engine.activity),
            *(
                register_input.eq(levels)
                for register_input, levels in zip(registers.port_levels, self.port_levels, strict=True)
            ),
            self.status.eq(sequencer.status),
        ]
        return m

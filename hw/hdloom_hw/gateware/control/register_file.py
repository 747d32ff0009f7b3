"""The register file, generated from the map in `hdloom.core.registers`."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.config import READ_PORT_COUNT, Config
from hdloom.core.registers import COUNTERS, HARDWARE_ID, JOB_REGISTERS, Register
from hdloom_hw.gateware.axi.register_slave import REGISTER_ACCESS
from hdloom_hw.gateware.layouts import ACTIVITY, COMMAND, JOB, OUTSTANDING, PORT_LEVELS, STATUS
from hdloom_hw.gateware.lib.pipeline import add_register
from hdloom_hw.gateware.lib.xilinx import Target


class RegisterFile(wiring.Component):
    """Job, command, status and performance-counter registers.

    The counters are cleared when a job starts. Unmapped addresses read as zero and ignore writes.

    Parameters:
        config: Hardware configuration, whose fingerprint is the value of the CONFIG register.

    Ports:
        access (in): Reads and writes from `RegisterSlave`.
        job (out): Values of the job registers.
        command (out): The written command for one cycle, otherwise zero.
        status, outstanding, port_levels (in): Values of the read-only registers.
        activity (in): Register offset of the counter to increment while `status.busy` is high.

    Latency:
        1 cycle for a read or a write. The counters lag `activity` by 2 cycles.

    Throughput:
        One read and one write per cycle.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "access": In(REGISTER_ACCESS),
                "job": Out(JOB),
                "command": Out(COMMAND),
                "status": In(STATUS),
                "outstanding": In(OUTSTANDING),
                "port_levels": In(PORT_LEVELS).array(READ_PORT_COUNT),
                "activity": In(ACTIVITY),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        read_values = {
            Register.ID: HARDWARE_ID,
            Register.CONFIG: self._config.fingerprint,
            Register.STATUS: self.status,
            Register.OUTSTANDING: self.outstanding,
            Register.PORT0_LEVELS: self.port_levels[0],
            Register.PORT1_LEVELS: self.port_levels[1],
        }

        write = self.access.write.payload

        def decode_byte_write(register: Register, byte_index: int) -> Signal:
            return self.access.write.valid & (write.address == register) & write.strobe[byte_index]

        m.d.sync += self.command.eq(0)
        with m.If(decode_byte_write(Register.COMMAND, 0)):
            m.d.sync += self.command.eq(write.data)
        for register in JOB_REGISTERS:
            read_values[register] = value = self.job[register.name.lower()]
            for byte_index in range(4):
                with m.If(decode_byte_write(register, byte_index)):
                    m.d.sync += value.word_select(byte_index, 8).eq(write.data.word_select(byte_index, 8))

        clear_counters = add_register(m, self.command.start & ~self.status.busy)
        for register in COUNTERS:
            read_values[register] = counter = Signal(32, name=register.name.lower())
            increment = self.status.busy & (register == Register.CYCLES or self.activity == register)
            m.d.comb += counter.eq(
                add_register(m, (counter + 1)[:32], enable=add_register(m, increment), clear=clear_counters)
            )

        with m.Switch(self.access.read_address):
            for register, value in read_values.items():
                with m.Case(register):
                    m.d.sync += self.access.read_data.eq(value)
            with m.Default():
                m.d.sync += self.access.read_data.eq(0)
        return m

"""Job control: one pass of the engine over all samples for each slice of the model."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.model_image import HEADER_BEATS
from hdloom.core.registers import OutputKind
from hdloom_hw.gateware.layouts import (
    BEAT_SHIFT,
    BURST_ADDRESS_BITS,
    BURST_SHIFT,
    COMMAND,
    HEADER,
    JOB,
    PASS_DESCRIPTOR,
    STATUS,
)
from hdloom_hw.gateware.lib.loop_counter import LoopCounter
from hdloom_hw.gateware.lib.pipeline import add_register
from hdloom_hw.gateware.lib.xilinx import Target

# Exceeds the depth of every engine pipeline. The pipelines have no reset and must drain.
_FLUSH_CYCLES = 64

ENGINE_CONTROL = wiring.Signature(
    {
        "pass_descriptor": Out(PASS_DESCRIPTOR),
        "reset": Out(1, init=1),
        "stop": Out(1),
        "header": In(HEADER),
        "written_bursts": In(BURST_ADDRESS_BITS),
        "done": In(1),  # the pass is complete, and the bus is idle
        "stopped": In(1),  # `stop` is high, and the bus is idle
        "faults": In(STATUS),
    }
)


class JobSequencer(wiring.Component):
    """State machine that validates a job and runs one engine pass per model slice.

    The engine is held in reset between passes, so no job can depend on the previous one. On an abort or a
    fault, the engine first stops issuing bursts and completes the outstanding ones: resetting a master
    during a burst deadlocks the Zynq's port until the next power cycle.

    Parameters:
        None.

    Ports:
        job (in): Job registers, sampled on `command.start`.
        command (in): Command register, valid for one cycle.
        status (out): Busy flag and fault flags. Faults stay set until the next start.
        engine (out): Pass descriptor, reset and stop request; receives completion and faults.

    Latency:
        The engine leaves reset 2 cycles after `command.start`. `status.busy` falls 2 cycles after the
        final pass's `engine.done`, or `_FLUSH_CYCLES + 1` cycles after `engine.stopped`.

    Throughput:
        One job at a time, with 2 cycles of reset between passes.
    """

    def __init__(self) -> None:
        super().__init__(
            {"job": In(JOB), "command": In(COMMAND), "status": Out(STATUS), "engine": Out(ENGINE_CONTROL)}
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        job, engine, status = self.job, self.engine, self.status
        pass_descriptor, header = engine.pass_descriptor, engine.header

        faults = Signal(STATUS)
        m.d.comb += status.eq(faults)
        m.d.sync += engine.stop.eq(faults.as_value().any())
        with m.If(~engine.reset):
            m.d.sync += faults.eq(faults.as_value() | engine.faults.as_value())
        with m.If(status.busy & self.command.abort):
            m.d.sync += faults.aborted.eq(1)

        # High if the on-chip memories hold the previous job's entire model.
        model_resident = Signal()
        is_first_slice = Signal()
        slice_beats = add_register(m, header.body_beats + HEADER_BEATS)
        # A buffer that exceeded the address space would wrap to address 0 and overwrite Linux's memory.
        output_wraps = add_register(
            m, (job.output_address[BURST_SHIFT:] + job.output_bytes[BURST_SHIFT:])[-1]
        )
        flushing = Signal()
        flush_counter = LoopCounter(m, "flush_counter", _FLUSH_CYCLES, _FLUSH_CYCLES - 1, flushing)

        with m.FSM() as fsm:
            with m.State("IDLE"):
                with m.If(self.command.start):
                    misaligned = (
                        job.model_address[:BEAT_SHIFT].any()
                        | job.samples_address[:BEAT_SHIFT].any()
                        | job.output_address[:BURST_SHIFT].any()
                    )
                    m.d.sync += [
                        faults.eq(0),
                        faults.bad_job.eq(misaligned | output_wraps | (job.sample_count == 0)),
                        pass_descriptor.command.eq(self.command),
                        pass_descriptor.command.keep_model.eq(self.command.keep_model & model_resident),
                        pass_descriptor.slice_address.eq(job.model_address[BEAT_SHIFT:]),
                        pass_descriptor.samples_address.eq(job.samples_address),
                        pass_descriptor.sample_count.eq(job.sample_count),
                        pass_descriptor.output_base.eq(job.output_address[BURST_SHIFT:]),
                        pass_descriptor.output_capacity.eq(job.output_bytes[BURST_SHIFT:]),
                        pass_descriptor.partial_score_bursts.eq(0),
                        is_first_slice.eq(1),
                        model_resident.eq(0),
                    ]
                    m.next = "RELEASE"
            with m.State("RELEASE"):
                m.d.sync += engine.reset.eq(0)
                m.next = "RUN"
            with m.State("RUN"):
                with m.If(engine.stopped):
                    m.d.sync += engine.reset.eq(1)
                    m.next = "FLUSH"
                with m.Elif(engine.done):
                    m.d.sync += engine.reset.eq(1)
                    m.next = "ADVANCE"
            with m.State("ADVANCE"):
                m.d.sync += [
                    pass_descriptor.slice_address.eq(pass_descriptor.slice_address + slice_beats),
                    is_first_slice.eq(0),
                ]
                with m.If(pass_descriptor.command.output.matches(OutputKind.CODES, OutputKind.SUMS)):
                    m.d.sync += [
                        pass_descriptor.output_base.eq(pass_descriptor.output_base + engine.written_bursts),
                        pass_descriptor.output_capacity.eq(
                            pass_descriptor.output_capacity - engine.written_bursts
                        ),
                    ]
                with m.Else():
                    m.d.sync += pass_descriptor.partial_score_bursts.eq(engine.written_bursts)
                with m.If(header.final):
                    m.d.sync += model_resident.eq(is_first_slice & ~engine.stop)
                    m.next = "IDLE"
                with m.Else():
                    m.next = "RELEASE"
            with m.State("FLUSH"):
                m.d.comb += flushing.eq(1)
                with m.If(flush_counter.is_last):
                    m.next = "IDLE"

        m.d.comb += status.busy.eq(~fsm.ongoing("IDLE"))
        return m

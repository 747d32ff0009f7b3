"""Formal harnesses: each bus component with unconstrained inputs, and the properties that it must satisfy."""

from dataclasses import dataclass

from amaranth import Const, Module, Signal, Value
from amaranth.lib import wiring

from hdloom.core.config import OUTSTANDING_BURSTS
from hdloom_hw.gateware.axi import read_master, register_slave, skid_buffer, write_master
from hdloom_hw.gateware.axi import signatures as axi
from hdloom_hw.gateware.layouts import BURST_SHIFT
from hdloom_hw.gateware.lib.pipeline import add_register
from hdloom_sim.monitors.axi_checker import add_read_checker, add_write_checker


@dataclass
class Harness:
    """A design and its properties. Each assumption and assertion is high when it is violated."""

    m: Module
    inputs: list
    assumptions: list  # on the environment
    assertions: dict  # on the component under test
    # States that must be reachable. They detect assumptions that make the proof vacuous.
    covers: dict


def get_ports_by_direction(direction, interface):
    """Return the non-constant signals of `interface` whose flow is `direction`."""
    members = interface.signature.flatten(interface)
    return [
        Value.cast(value)
        for _, member, value in members
        if member.flow == direction and not isinstance(value, Const)
    ]


def add_event_counter(m, event):
    """Return a 4-bit count of the cycles in which `event` was high."""
    event_count = Signal(4)
    m.d.sync += event_count.eq(event_count + event)
    return event_count


def make_stop_assertions(m, dut, in_flight):
    """Return the assertions that make it safe for `JobSequencer` to reset a master after an abort."""
    stopped = Signal()
    m.d.sync += stopped.eq(dut.stop & (dut.outstanding == 0))
    return {
        "every_burst_is_counted": in_flight & (dut.outstanding == 0),
        "no_burst_starts_after_stop": stopped & (dut.outstanding != 0),
    }


def build_read_master_harness():
    """Build the harness of `ReadMaster`, assuming that no transfer is empty."""
    m = Module()
    m.submodules.reader = dut = read_master.ReadMaster()
    bus, rules = dut.bus, add_read_checker(m, dut.bus)
    empty_transfers = [
        client.transfers.valid & (client.transfers.payload.beat_count == 0)
        for client in (dut.high_priority, dut.low_priority)
    ]
    return Harness(
        m,
        get_ports_by_direction(wiring.In, dut),
        [*rules.slave.values(), *empty_transfers],
        rules.master | rules.zynq_master | make_stop_assertions(m, dut, rules.in_flight),
        {
            "max_bursts_outstanding": dut.outstanding == OUTSTANDING_BURSTS,
            "full_burst_completes": add_event_counter(m, bus.rvalid).all()
            & bus.rvalid
            & (add_event_counter(m, bus.rvalid & bus.rlast) == 0),
        },
    )


def build_write_master_harness():
    """Build the harness of `WriteMaster` behind skid buffers, with one unconstrained bit per word."""
    m, bus = Module(), axi.MEMORY_WRITE.create()
    m.submodules.writer = dut = write_master.WriteMaster()
    skid_buffer.connect_with_skid_buffers(m, dut.bus, bus, ("aw", "w", "b"))
    rules, data_bit, last = add_write_checker(m, bus), Signal(), Signal()

    # The buffer is sampled in the first cycle. Its base is within the first 64 bursts, which span a 4 KiB
    # boundary.
    base_address, capacity, is_initialised, input_ended = Signal(6), Signal(2), Signal(), Signal()
    m.d.sync += [is_initialised.eq(1), input_ended.eq(input_ended | dut.words.valid & last)]
    m.d.comb += [
        dut.words.payload.value.eq(data_bit),
        dut.words.payload.last.eq(last),
        dut.base_address.eq(add_register(m, base_address, enable=~is_initialised)),
        dut.capacity.eq(add_register(m, capacity, enable=~is_initialised)),
    ]
    end_address, burst_address = dut.base_address + dut.capacity, bus.awaddr[BURST_SHIFT:]
    return Harness(
        m,
        [
            *get_ports_by_direction(wiring.In, bus),
            dut.words.valid,
            data_bit,
            last,
            base_address,
            capacity,
            dut.stop,
        ],
        [*rules.slave.values(), input_ended & dut.words.valid],
        {
            **rules.master,
            **rules.zynq_master,
            **make_stop_assertions(m, dut, rules.in_flight),
            "writes_stay_within_buffer": bus.awvalid
            & ((burst_address < dut.base_address) | (burst_address >= end_address)),
            "done_follows_last_response": dut.done & rules.in_flight,
        },
        {
            "done_asserts": dut.done,
            "second_burst_starts": add_event_counter(m, bus.awvalid & bus.awready) == 2,
        },
    )


def build_register_slave_harness():
    """Build the harness of `RegisterSlave` behind skid buffers. IDs and data have one unconstrained bit."""
    m, bus = Module(), axi.CONTROL.create()
    m.submodules.slave = dut = register_slave.RegisterSlave()
    skid_buffer.connect_with_skid_buffers(m, bus, dut.bus)
    read_checks, write_checks = add_read_checker(m, bus), add_write_checker(m, bus)
    wide_signals = [bus.arid, bus.awid, bus.wid, bus.wdata, dut.access.read_data]
    data_bits = Signal(len(wide_signals))
    m.d.comb += [signal.eq(data_bit) for signal, data_bit in zip(wide_signals, data_bits, strict=True)]
    return Harness(
        m,
        [
            data_bits,
            *(
                signal
                for signal in get_ports_by_direction(wiring.Out, bus)
                if all(signal is not other for other in wide_signals)
            ),
        ],
        [*read_checks.master.values(), *write_checks.master.values()],
        read_checks.slave | read_checks.zynq_slave | write_checks.slave | write_checks.zynq_slave,
        {
            "three_reads_complete": add_event_counter(m, bus.rvalid & bus.rready & bus.rlast) == 3,
            "multi_beat_read_responds": bus.rvalid & ~bus.rlast,
            "three_writes_complete": add_event_counter(m, bus.bvalid & bus.bready) == 3,
        },
    )

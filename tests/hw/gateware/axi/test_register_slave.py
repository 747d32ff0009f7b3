"""Tests of `RegisterSlave`, connected to `RegisterFile` and behind skid buffers."""

import pytest
from amaranth import Module
from amaranth.lib.wiring import connect

from hdloom.core.config import CONFIGS
from hdloom.core.registers import HARDWARE_ID, Register
from hdloom_hw.gateware.axi import signatures as axi
from hdloom_hw.gateware.axi.register_slave import RegisterSlave
from hdloom_hw.gateware.axi.skid_buffer import connect_with_skid_buffers
from hdloom_hw.gateware.control.register_file import RegisterFile

BASE_ADDRESS = 0x4000_0000
TIMEOUT_CYCLES = 50


@pytest.fixture
def design():
    m, bus = Module(), axi.CONTROL.create()
    m.submodules.slave = slave = RegisterSlave()
    m.submodules.registers = registers = RegisterFile(CONFIGS["tiny"])
    connect(m, slave.access, registers.access)
    connect_with_skid_buffers(m, bus, slave.bus)
    return m, bus


async def transfer_beat(ctx, bus, channel, sampled_fields=(), **fields):
    """Drive `fields` on `channel` until the handshake, and return the values of `sampled_fields`."""
    driven_signal, awaited_signal = ("ready", "valid") if channel in ("r", "b") else ("valid", "ready")
    for name, value in (fields | {driven_signal: 1}).items():
        ctx.set(getattr(bus, channel + name), value)
    for _ in range(TIMEOUT_CYCLES):
        is_handshake, *values = (
            ctx.get(getattr(bus, channel + name)) for name in (awaited_signal, *sampled_fields)
        )
        await ctx.tick()
        if is_handshake:
            ctx.set(getattr(bus, channel + driven_signal), 0)
            return values
    raise AssertionError(f"no handshake on channel {channel!r} within {TIMEOUT_CYCLES} cycles")


async def read_burst(ctx, bus, offset, beat_count, burst=axi.BURST_INCR):
    """Read `beat_count` words from `offset`, check RID, RRESP and RLAST, and return the data."""
    await transfer_beat(
        ctx, bus, "ar", id=0xABC, addr=BASE_ADDRESS + offset, len=beat_count - 1, size=2, burst=burst
    )
    await ctx.tick().repeat(12)  # apply backpressure to the R channel
    responses = [
        await transfer_beat(ctx, bus, "r", ("id", "resp", "last", "data")) for _ in range(beat_count)
    ]
    assert [response[:3] for response in responses] == [
        [0xABC, 0, beat == beat_count - 1] for beat in range(beat_count)
    ]
    return [response[3] for response in responses]


def test_register_slave_handles_bursts_strobes_and_data_before_address(simulate, design):
    m, bus = design

    async def run_testbench(ctx):
        await transfer_beat(ctx, bus, "w", data=0x11223344, strb=0b1111, last=0)
        await transfer_beat(
            ctx, bus, "aw", id=0x801, addr=BASE_ADDRESS + 0x10, len=2, size=2, burst=axi.BURST_INCR
        )
        await transfer_beat(ctx, bus, "w", data=0x55667788, strb=0b0110, last=0)
        await transfer_beat(ctx, bus, "w", data=7, strb=0b1111, last=1)
        assert await transfer_beat(ctx, bus, "b", ("id", "resp")) == [0x801, 0]
        assert await read_burst(ctx, bus, Register.MODEL_ADDRESS, 3) == [0x11223344, 0x667700, 7]
        assert await read_burst(ctx, bus, Register.SAMPLE_COUNT, 4, axi.BURST_WRAP) == [
            7,
            0,
            0x11223344,
            0x667700,
        ]
        assert await read_burst(ctx, bus, Register.ID, 2, axi.BURST_FIXED) == [HARDWARE_ID] * 2

    simulate(m, run_testbench)


def test_register_slave_responds_okay_at_unmapped_address(simulate, design):
    m, bus = design

    async def run_testbench(ctx):
        await transfer_beat(
            ctx, bus, "aw", id=5, addr=BASE_ADDRESS + 0xFC0, len=0, size=2, burst=axi.BURST_INCR
        )
        await transfer_beat(ctx, bus, "w", data=0xFFFFFFFF, strb=0b1111, last=1)
        assert await transfer_beat(ctx, bus, "b", ("id", "resp")) == [5, 0]
        assert await read_burst(ctx, bus, 0xFC0, 16) == [0] * 16

    simulate(m, run_testbench)

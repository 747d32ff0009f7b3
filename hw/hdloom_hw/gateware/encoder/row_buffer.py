"""Storage of one block's sample rows in memory order, with unaligned reads of five features."""

from amaranth import Cat, Module, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.config import BLOCK_LANES, READ_PORT_COUNT, TABLE_FEATURES, Config
from hdloom_hw.gateware.encoder.systolic_layouts import make_build_step_layout, make_row_write_layout
from hdloom_hw.gateware.layouts import BEAT_BITS, BEAT_SHIFT
from hdloom_hw.gateware.lib.memory import add_ram
from hdloom_hw.gateware.lib.pipeline import add_delay_line, add_register, select_by_index
from hdloom_hw.gateware.lib.xilinx import Target

_HALF_BITS = BEAT_BITS // 2


class RowBuffer(wiring.Component):
    """Double-buffered sample memory of one block.

    Each half of a beat has its own RAM, so five bytes at any offset take one read of each.

    Parameters:
        config: Hardware configuration. Uses `row_beats`.

    Ports:
        writes (in): One beat write per port.
        step (in): Selects the lane, bank and byte position to read.
        features (out): `TABLE_FEATURES` int8 values, zero where `step.feature_mask` is clear.

    Latency:
        3 cycles (`LATENCY`) from `step` to `features`.

    Throughput:
        One write per port and one read per cycle.
    """

    LATENCY = 3

    def __init__(self, config: Config) -> None:
        super().__init__(
            {
                "writes": In(make_row_write_layout(config)).array(READ_PORT_COUNT),
                "step": In(make_build_step_layout(config)),
                "features": Out(signed(8)).array(TABLE_FEATURES),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        step = self.step
        lane = step.phase[: BLOCK_LANES.bit_length() - 1]
        beat_address, starts_in_upper_half = step.position[BEAT_SHIFT:], step.position[BEAT_SHIFT - 1]
        half_addresses = [(beat_address + starts_in_upper_half)[: len(beat_address)], beat_address]

        windows = []
        for port, incoming in enumerate(self.writes):
            halves = []
            for half in range(2):
                write_port, read_port = add_ram(
                    m, f"port{port}_half{half}", _HALF_BITS, 1 << len(incoming.address)
                )
                m.d.comb += [
                    write_port.en.eq(incoming.valid),
                    write_port.addr.eq(incoming.address),
                    write_port.data.eq(incoming.data.word_select(half, _HALF_BITS)),
                    read_port.addr.eq(Cat(half_addresses[half], step.row_bank, lane[1:])),
                ]
                halves.append(read_port.data)
            windows += [Cat(halves), Cat(reversed(halves))]
        window = add_register(
            m, select_by_index(add_register(m, Cat(starts_in_upper_half, lane[0])), windows)
        )

        byte_offset, feature_mask = (
            add_delay_line(m, step.position[: BEAT_SHIFT - 1], 2),
            add_delay_line(m, step.feature_mask, 2),
        )
        for index, feature in enumerate(self.features):
            byte = select_by_index(
                byte_offset, [window.word_select(index + shift, 8) for shift in range(1 << len(byte_offset))]
            )
            m.d.comb += feature.eq(add_register(m, byte, clear=~feature_mask[index]))
        return m

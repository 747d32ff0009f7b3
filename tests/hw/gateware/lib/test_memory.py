import pytest
from amaranth import Module, Signal

from hdloom_hw.gateware.layouts import make_memory_write_signature
from hdloom_hw.gateware.lib.memory import add_banked_ram, compute_bank_depths


@pytest.mark.parametrize(
    ("depth", "expected"),
    [
        (256, [256]),
        (300, [512]),
        (1100, [2048]),
        (2049, [2048, 1024]),
        (7168, [4096, 2048, 1024]),
        (12_288, [4096, 4096, 4096]),
    ],
)
def test_bank_depths_are_descending_powers_of_two(depth, expected):
    assert compute_bank_depths(depth) == expected


@pytest.mark.parametrize("depth", [300, 2049, 7168, 10_240, 12_288])
def test_banked_ram_returns_written_words_across_bank_boundaries(simulate, depth):
    m, writes, read_address = Module(), make_memory_write_signature(16).create(), Signal(range(depth))
    word = add_banked_ram(m, "ram", writes, depth, read_address)
    addresses = sorted({(base + offset) % depth for base in range(0, depth, 512) for offset in (-1, 0)})
    actual = []

    async def run_testbench(ctx):
        ctx.set(writes.valid, 1)
        for address in addresses:
            ctx.set(writes.payload, {"address": address, "data": address + 1})
            await ctx.tick()
        ctx.set(writes.valid, 0)
        for address in addresses:
            ctx.set(read_address, address)
            await ctx.tick()
            ctx.set(read_address, depth - 1 - address)
            actual.append(ctx.get(word))

    simulate(m, run_testbench)
    assert actual == [address + 1 for address in addresses]

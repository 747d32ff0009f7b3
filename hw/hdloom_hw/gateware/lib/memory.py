"""LUT RAM, block RAM, and block RAM of any depth built from banks whose depths are powers of two.

On 7-series parts, Vivado rounds the depth of an inferred memory up to a power of two (AMD AR 61995).
"""

from amaranth import Module, ShapeLike, Value
from amaranth.lib import stream
from amaranth.lib.memory import Memory, ReadPort, WritePort
from amaranth.utils import ceil_log2

from hdloom.core.config import round_up
from hdloom_hw.gateware.lib.pipeline import add_register, select_by_index

# 4,096 × 9 is the deepest aspect ratio in which a RAMB36 stores data in its parity bits.
_MAX_BANK_DEPTH = 4096
# A shallower bank uses no fewer RAMB18s in true-dual-port mode.
_MIN_BANK_DEPTH = 1024


def add_ram(
    m: Module, name: str, shape: ShapeLike, depth: int, *, distributed: bool = False
) -> tuple[WritePort, ReadPort]:
    """Add block RAM (read latency 1) or, if `distributed`, LUT RAM (read latency 0). Return its ports."""
    style = "distributed" if distributed else "block"
    m.submodules[name] = memory = Memory(shape=shape, depth=depth, init=[], attrs={"ram_style": style})
    return memory.write_port(), memory.read_port(domain="comb" if distributed else "sync")


def compute_bank_depths(depth: int) -> list[int]:
    """Return the depths of the banks that hold `depth` words: powers of two, in descending order."""
    if depth <= _MIN_BANK_DEPTH:
        return [1 << ceil_log2(depth)]
    full_bank_count, remainder = divmod(round_up(depth, _MIN_BANK_DEPTH), _MAX_BANK_DEPTH)
    partial_depths = [1 << bit for bit in reversed(range(remainder.bit_length())) if remainder >> bit & 1]
    return [_MAX_BANK_DEPTH] * full_bank_count + partial_depths


def add_banked_ram(m: Module, name: str, writes: stream.Interface, depth: int, read_address: Value) -> Value:
    """Add `depth` words of block RAM that `writes` fills. Return the word at `read_address` (latency 1)."""
    bank_depths = compute_bank_depths(depth)
    write_address = writes.payload.address[: ceil_log2(depth)]
    words, base_address = [], 0
    # A page is as deep as the last bank. Every bank starts at a multiple of its own depth.
    page_depth, bank_of_page = bank_depths[-1], []
    for index, bank_depth in enumerate(bank_depths):
        write_port, read_port = add_ram(m, f"{name}{index}", len(writes.payload.data), bank_depth)
        m.d.comb += [
            write_port.en.eq(
                writes.valid & (write_address[len(write_port.addr) :] == base_address // bank_depth)
            ),
            write_port.addr.eq(write_address),
            write_port.data.eq(writes.payload.data),
            read_port.addr.eq(read_address),
        ]
        words.append(read_port.data)
        base_address += bank_depth
        bank_of_page += [index] * (bank_depth // page_depth)
    if len(words) == 1:
        return words[0]
    return select_by_index(
        add_register(m, select_by_index(read_address[ceil_log2(page_depth) :], bank_of_page)), words
    )

"""Estimate a configuration's resource usage without synthesis, and check it against a part's capacity."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from amaranth.hdl import Fragment, Instance, MemoryInstance, Shape
from amaranth.lib import wiring
from amaranth.utils import ceil_log2

from hdloom.core.config import Config, ceil_div
from hdloom.support.errors import InputError
from hdloom_hw.flow.netlist import Resources
from hdloom_hw.flow.parts import get_device
from hdloom_hw.gateware.accelerator import Accelerator
from hdloom_hw.gateware.lib.xilinx import Target

# Aspect ratios of a RAMB18, as depth to width. A RAMB36 is twice as deep, or 512 × 72.
_TRUE_DUAL_PORT_WIDTHS = {1024: 18, 2048: 9, 4096: 4}
_RAMB18_WIDTHS = {512: 36, **_TRUE_DUAL_PORT_WIDTHS}
_RAMB36_WIDTHS = {512: 72, 1024: 36, 2048: 18, 4096: 9}
# A RAM32M is 32 × 6 in 4 LUTs. Deeper memories of this design are block RAM.
_LUT_RAM_DEPTH, _LUT_RAM_WIDTH, _LUT_RAM_LUTS = 32, 6, 4
_CARRY4_LUTS = 4
# LUTs outside the adders and the LUT RAM, fitted to Yosys's counts.
_CONTROL_LUTS, _OTHER_LUTS_PER_BLOCK, _OTHER_LUTS_PER_SCORE_DIM = 3880, 420, 39


@dataclass(frozen=True)
class Utilisation:
    """Estimated resource usage. A RAMB18 counts as 0.5 `bram36`."""

    luts: int
    bram36: float
    dsps: int


def estimate_utilisation(config: Config, *, open_toolchain: bool = False) -> Utilisation:
    """Count the elaborated design's memories and Xilinx cells, and add a fitted LUT count for other logic.

    Block RAM follows Vivado's inference rules or, with `open_toolchain`, that flow's RAMB18 mapping.
    """
    cell_counts, memory_counts = _count_primitives(config, open_toolchain)
    luts = _CARRY4_LUTS * cell_counts["CARRY4"] + _CONTROL_LUTS
    luts += _OTHER_LUTS_PER_BLOCK * config.block_count + _OTHER_LUTS_PER_SCORE_DIM * config.score_dims
    bram36 = 0.0
    for (depth, width), count in memory_counts.items():
        if depth <= _LUT_RAM_DEPTH:
            luts += count * _LUT_RAM_LUTS * ceil_div(width, _LUT_RAM_WIDTH)
        elif open_toolchain:
            bram36 += count * _count_true_dual_port_ramb18(depth, width) / 2
        else:
            bram36 += count * count_vivado_bram36(depth, width)
    return Utilisation(luts, bram36, cell_counts["DSP48E1"])


def count_vivado_bram36(depth: int, width: int) -> float:
    """Return the RAMB36s that Vivado infers for a simple-dual-port memory. A RAMB18 counts as 0.5.

    Vivado rounds `depth` up to a power of two, and prefers primitives that span the whole depth.
    """
    depth = max(1 << ceil_log2(depth), min(_RAMB36_WIDTHS))
    if depth not in _RAMB36_WIDTHS:  # deeper aspect ratios hold 32 Kib, with no parity bits
        return ceil_div(depth * width, 32 * 1024)
    ramb36_count, remaining_width = divmod(width, _RAMB36_WIDTHS[depth])
    if remaining_width == 0:
        return ramb36_count
    return ramb36_count + (0.5 if remaining_width <= _RAMB18_WIDTHS[depth] else 1)


def find_overflows(utilisation: Utilisation | Resources, part: str) -> list[str]:
    """Describe each resource of which `utilisation` needs more than `part` has."""
    device = get_device(part)
    return [
        f"{required:,g} {unit} of {available:,}"
        for unit, required, available in (
            ("LUTs", utilisation.luts, device.luts),
            ("BRAM36", utilisation.bram36, device.bram36),
            ("DSPs", utilisation.dsps, device.dsps),
        )
        if required > available
    ]


def check_fit(config: Config, utilisation: Utilisation | Resources, part: str, hint: str) -> None:
    """Raise `InputError`, ending in `hint`, if `utilisation` exceeds the capacity of `part`."""
    if overflows := find_overflows(utilisation, part):
        method = "estimated" if isinstance(utilisation, Utilisation) else "synthesised"
        raise InputError(
            f"configuration {config.name!r} does not fit {part}: it needs {', '.join(overflows)} "
            f"({method}). {hint}"
        )


def _count_true_dual_port_ramb18(depth: int, width: int) -> int:
    return min(
        ceil_div(depth, cell_depth) * ceil_div(width, cell_width)
        for cell_depth, cell_width in _TRUE_DUAL_PORT_WIDTHS.items()
    )


@cache
def _count_primitives(config: Config, open_toolchain: bool) -> tuple[Counter[str], Counter[tuple[int, int]]]:
    """Return the number of Xilinx cells of each type, and of memories of each (depth, width)."""
    target = Target(xilinx=True, open_toolchain=open_toolchain)

    @cache
    def elaborate_module(component: wiring.Component) -> Fragment:
        return Fragment.get(component, target)

    def iterate_fragments(fragment: Fragment) -> Iterator[Fragment]:
        if isinstance(fragment, Instance) and fragment.type in target.modules:
            fragment = elaborate_module(target.modules[fragment.type])
        yield fragment
        for subfragment, *_ in fragment.subfragments:
            yield from iterate_fragments(subfragment)

    fragments = list(iterate_fragments(elaborate_module(Accelerator(config))))
    memories = [fragment._data for fragment in fragments if isinstance(fragment, MemoryInstance)]
    return (
        Counter(fragment.type for fragment in fragments if isinstance(fragment, Instance)),
        Counter((memory.depth, Shape.cast(memory.shape).width) for memory in memories),
    )

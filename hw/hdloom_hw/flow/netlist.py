"""Measure the resource usage and logic depth of a flattened Xilinx netlist in Yosys's JSON format."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

Cell = dict[str, Any]

_LUT_TYPES = {"INV", *(f"LUT{input_count}" for input_count in range(1, 7))}
_LUTS_PER_MEMORY_CELL = {"RAM32M": 4, "RAM64M": 4, "RAM32X1D": 2, "RAM64X1D": 2, "SRL16E": 1, "SRLC32E": 1}
_LUTS_PER_CARRY4 = 4
# The delay of a LUT and its net, in CARRY4 delays. Used only to rank paths.
_LUT_TO_CARRY4_DELAY_RATIO = 4


@dataclass(frozen=True)
class Resources:
    """Resource counts, with a RAMB18 as 0.5 `bram36`. The field names are JSON and manifest keys."""

    luts: int
    flip_flops: int
    bram36: float
    dsps: int


@dataclass(frozen=True)
class LogicPath:
    """A combinational path between two clocked cells. The field names are JSON keys.

    The asynchronous read of a LUT RAM or shift register counts as one LUT.
    """

    luts: int
    carry4s: int
    start: str
    end: str = ""

    @property
    def depth(self) -> int:
        """The approximate delay, in CARRY4 delays."""
        return self.luts * _LUT_TO_CARRY4_DELAY_RATIO + self.carry4s


class Netlist:
    """The module `module_name` of the Yosys JSON file at `path`."""

    def __init__(self, path: Path, module_name: str) -> None:
        module = json.loads(path.read_bytes())["modules"][module_name]
        self.cells: dict[str, Cell] = module["cells"]
        self._wires = module["netnames"]
        self._drivers = {
            net: (name, port) for name, cell in self.cells.items() for port, net in list_pins(cell, "output")
        }

    def count_resources(self) -> Resources:
        """Count the resources. Each CARRY4 counts as four LUTs, including any that drive its S inputs."""
        cell_counts = Counter(cell["type"] for cell in self.cells.values())
        carry_select_nets = {
            net
            for cell in self.cells.values()
            if cell["type"] == "CARRY4"
            for net in cell["connections"]["S"]
        }
        logic_luts = sum(
            cell["type"] in _LUT_TYPES and cell["connections"]["O"][0] not in carry_select_nets
            for cell in self.cells.values()
        )
        memory_luts = sum(cell_counts[cell_type] * luts for cell_type, luts in _LUTS_PER_MEMORY_CELL.items())
        return Resources(
            luts=logic_luts + _LUTS_PER_CARRY4 * cell_counts["CARRY4"] + memory_luts,
            flip_flops=sum(count for cell_type, count in cell_counts.items() if cell_type.startswith("FD")),
            bram36=cell_counts["RAMB36E1"] + cell_counts["RAMB18E1"] / 2,
            dsps=cell_counts["DSP48E1"],
        )

    def find_deepest_path(self) -> LogicPath:
        """Return the combinational path with the greatest `LogicPath.depth`."""

        @cache
        def trace_output(cell_name: str, output_port: str) -> LogicPath:
            cell = self.cells[cell_name]
            input_paths = [
                trace_net(net)
                for port, net in list_pins(cell, "input")
                if _has_combinational_arc(cell["type"], port, output_port)
            ]
            deepest = max(filter(None, input_paths), key=lambda path: path.depth, default=None)
            if deepest is None:
                return LogicPath(0, 0, cell_name)
            is_carry, is_lut = cell["type"] == "CARRY4", cell["type"] not in ("CARRY4", "MUXF7", "MUXF8")
            return LogicPath(deepest.luts + is_lut, deepest.carry4s + is_carry, deepest.start)

        def trace_net(net: int | str) -> LogicPath | None:
            return trace_output(*self._drivers[net]) if net in self._drivers else None

        endpoints = (
            (path, cell_name)
            for cell_name, cell in self.cells.items()
            for port, net in list_pins(cell, "input")
            if not _has_combinational_arc(cell["type"], port, "O") and (path := trace_net(net))
        )
        path, end = max(endpoints, key=lambda endpoint: endpoint[0].depth)
        return LogicPath(
            path.luts, path.carry4s, self._get_display_name(path.start), self._get_display_name(end)
        )

    def _get_display_name(self, cell_name: str) -> str:
        """Return the name of a flip-flop's output signal in the design, or `cell_name` for other cells."""
        output_nets = self.cells[cell_name]["connections"].get("Q")
        names = [name for name, wire in self._wires.items() if output_nets and output_nets[0] in wire["bits"]]
        return min(names, key=lambda name: ("$" in name or "._" in name, len(name)), default=cell_name)


def list_pins(cell: Cell, direction: str) -> list[tuple[str, int | str]]:
    """Return (port, net) for each bit of the `"input"` or `"output"` ports. A constant net is a string."""
    return [
        (port, net)
        for port, nets in cell["connections"].items()
        if cell["port_directions"][port] == direction
        for net in nets
    ]


def _has_combinational_arc(cell_type: str, input_port: str, output_port: str) -> bool:
    if cell_type in ("RAM32M", "RAM64M"):
        return input_port == f"ADDR{output_port[-1]}"
    if cell_type in _LUTS_PER_MEMORY_CELL:
        return input_port.startswith(("A", "DPRA"))
    return cell_type in _LUT_TYPES or cell_type in ("CARRY4", "MUXF7", "MUXF8")

"""Read the positions of a device's slices and block RAMs from Project X-Ray's tile grid."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hdloom.support.errors import ToolError

_ROWS_PER_BRAM_TILE = 5


@dataclass(frozen=True)
class Sites:
    """The sites of one type. Positions are in interconnect tiles, whose delay is similar in x and y."""

    names: list[str]
    positions: np.ndarray  # float64 (site_count, 2): column and row


@dataclass(frozen=True)
class Fabric:
    """The placement sites of a device."""

    slices: Sites
    is_slicem: np.ndarray  # bool (slice_count,): whether the slice's LUTs can be RAM or shift registers
    next_carry_slice: np.ndarray  # int (slice_count,): the slice that continues the carry chain, or -1
    brams: Sites  # RAMB18
    ps7_position: np.ndarray  # float64 (2,): the centroid of the PS7's interface tiles

    @property
    def size(self) -> np.ndarray:
        """The number of columns and rows, shape `(2,)`."""
        return np.ceil(self.slices.positions.max(axis=0) + 0.5).astype(int)


def read_fabric(xray_database: Path, part: str) -> Fabric:
    """Read the `tilegrid.json` of `part` from Project X-Ray's zynq7 directory, `xray_database`."""
    device_match = re.match(r"xc7z\d+", part)
    grid_path = xray_database / (device_match[0] if device_match else part) / "tilegrid.json"
    if not grid_path.is_file():
        raise ToolError(f"cannot find the tile grid {grid_path}, which the placer requires")

    slice_positions, slice_types, bram_positions, ps7_tile_positions = {}, [], {}, []
    for tile_name, tile in json.loads(grid_path.read_bytes()).items():
        column, row = _parse_coordinates(tile_name)
        if tile_name.startswith("INT_INTERFACE_PSS"):
            ps7_tile_positions.append((column, row))
        for site_name, site_type in tile["sites"].items():
            if site_name.startswith("SLICE"):
                slice_positions[site_name] = (column + 0.5, row + 0.5)
                slice_types.append(site_type)
            elif site_name.startswith("RAMB18"):
                row_offset = _ROWS_PER_BRAM_TILE * (0.25 + _parse_coordinates(site_name)[1] % 2 / 2)
                bram_positions[site_name] = (column + 0.5, row + row_offset)

    slice_indices = {_parse_coordinates(name): index for index, name in enumerate(slice_positions)}
    return Fabric(
        slices=Sites(list(slice_positions), np.array(list(slice_positions.values()))),
        is_slicem=np.array(slice_types) == "SLICEM",
        next_carry_slice=np.array([slice_indices.get((x, y + 1), -1) for x, y in slice_indices]),
        brams=Sites(list(bram_positions), np.array(list(bram_positions.values()))),
        ps7_position=np.mean(ps7_tile_positions, axis=0),
    )


def _parse_coordinates(name: str) -> tuple[int, int]:
    x, y = name.rpartition("_X")[2].split("Y")
    return int(x), int(y)

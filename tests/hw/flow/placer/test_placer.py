"""Legality and wirelength of complete placements."""

import numpy as np
import pytest

from hdloom.support.errors import ToolError
from support.packed_netlist import GND_NET, VCC_NET, make_pipeline_cells, run_placer, write_tile_grid

STAGE_COUNT = 60


def test_placement_is_legal_with_short_wirelength(tmp_path):
    write_tile_grid(tmp_path)
    cells, bels = run_placer(tmp_path, make_pipeline_cells(STAGE_COUNT))
    assert len(set(bels.values())) == len(bels)

    enables_by_slice = {}
    for name, (x, y, bel_name) in bels.items():
        if bel_name.endswith("FF"):
            enable = cells[name]["connections"]["CE"]
            assert enables_by_slice.setdefault((x, y), enable) == enable
    for stage in range(STAGE_COUNT):
        x, y, _ = bels[f"carry_low{stage}"]
        assert bels[f"carry_high{stage}"] == (x, y + 1, "CARRY4")
        assert bels[f"sum_ff{stage}"] == (x, y + 1, "CFF")
        assert bels[f"enable_ff{stage}"] != (x, y, "AFF")
        x, y, bel_name = bels[f"ram{stage}"]
        assert (x % 4, bel_name, bels[f"ram_ff{stage}"]) == (2, "B6LUT", (x, y, "BFF"))

    # A random placement has a mean Manhattan distance of about 12 tiles.
    prefixes = ("ram", "lut", "carry_low", "output_ff")
    positions = np.array(
        [bels[f"{prefix}{stage}"][:2] for stage in range(STAGE_COUNT) for prefix in prefixes]
    )
    assert (np.abs(np.diff(positions, axis=0)) / [2, 1]).sum(axis=1).mean() < 4


def test_flip_flops_avoid_bypass_pins_used_by_carry_inputs(tmp_path):
    write_tile_grid(tmp_path)
    cells = make_pipeline_cells(STAGE_COUNT)
    for stage in range(STAGE_COUNT):
        for pin in ("DI0", "DI1", "DI3"):
            cells[f"carry_high{stage}"]["connections"][pin] = [GND_NET]
            cells[f"carry_high{stage}"]["port_directions"][pin] = "input"
        cells[f"output_ff{stage}"]["connections"]["CE"] = [VCC_NET]
    _, bels = run_placer(tmp_path, cells)
    reserved_bels = {
        (*bels[f"carry_high{stage}"][:2], f"{slot}FF") for stage in range(STAGE_COUNT) for slot in "ABD"
    }
    assert not reserved_bels & set(bels.values())


def test_oversized_design_is_rejected(tmp_path):
    write_tile_grid(tmp_path, column_count=6, row_count=5)
    with pytest.raises(ToolError, match="does not fit"):
        run_placer(tmp_path, make_pipeline_cells(20))

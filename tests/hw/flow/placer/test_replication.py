from collections import Counter

import pytest

from hdloom_hw.flow.placer.replication import MAX_FAN_OUT
from support.packed_netlist import make_pipeline_cells, run_placer, write_tile_grid

STAGE_COUNT = 60


@pytest.mark.parametrize("driver_name", ["enable_ff0", "lut0"])
def test_driver_is_replicated_when_fan_out_exceeds_limit(tmp_path, driver_name):
    write_tile_grid(tmp_path)
    cells = make_pipeline_cells(STAGE_COUNT)
    connections = cells[driver_name]["connections"]
    output_pin = "Q" if "Q" in connections else "O6"
    sink_names = [f"output_ff{stage}" for stage in range(STAGE_COUNT)]
    for name in sink_names:
        cells[name]["connections"]["SR"] = list(connections[output_pin])
    placed_cells, bels = run_placer(tmp_path, cells)
    assert len(set(bels.values())) == len(bels)

    drivers = {
        cell["connections"][output_pin][0]: cell
        for cell in placed_cells.values()
        if output_pin in cell["connections"]
    }
    fan_outs = Counter(placed_cells[name]["connections"]["SR"][0] for name in sink_names)
    assert len(fan_outs) > 1 and max(fan_outs.values()) <= MAX_FAN_OUT
    expected_connections = placed_cells[driver_name]["connections"] | {output_pin: 0}
    for net in fan_outs:
        assert drivers[net]["connections"] | {output_pin: 0} == expected_connections

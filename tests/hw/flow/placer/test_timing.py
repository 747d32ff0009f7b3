import numpy as np
import pytest

from hdloom_hw.flow.placer.clusters import build_clusters
from hdloom_hw.flow.placer.timing import TimingGraph
from support.packed_netlist import make_pipeline_cells


def test_timing_force_acts_only_on_path_with_negative_slack():
    cells = make_pipeline_cells(3)
    clusters = build_clusters(cells)
    (lut_index,) = (
        index for index, cluster in enumerate(clusters) if cluster.members[0].cell is cells["lut1"]
    )
    timing_graph, positions = TimingGraph(clusters), np.zeros((len(clusters), 2))
    timing_graph.update_arc_weights(positions)
    assert not timing_graph.compute_force(positions, 1)[0].any()

    positions[lut_index] = (120, 0)
    timing_graph.update_arc_weights(positions)
    forces, _ = timing_graph.compute_force(positions, 1)
    assert forces[lut_index, 0] < 0 and forces.sum() == pytest.approx(0)
    critical_path_delay = timing_graph.compute_path_delays(positions).max()
    assert timing_graph.compute_criticality(positions)[lut_index] == critical_path_delay

"""Static timing analysis of a placement, and the force that shortens connections with negative slack."""

import numpy as np

from hdloom_hw.flow.netlist import Cell, list_pins
from hdloom_hw.flow.placer.clusters import Cluster

# These delays approximate those that nextpnr reports after routing.
_LUT_DELAY_NS, _CARRY_INPUT_DELAY_NS, _CARRY_PROPAGATION_DELAY_NS = 0.13, 0.45, 0.12
_FLIP_FLOP_CLOCK_TO_OUT_NS, _BRAM_CLOCK_TO_OUT_NS = 0.2, 2.0
# Wire delay is a constant for leaving the slice, plus a piecewise-linear function of each axis's distance.
_WIRE_BASE_DELAY_NS, _SHORT_WIRE_NS_PER_TILE, _LONG_WIRE_NS_PER_TILE = 0.45, 0.1, 0.035
_SHORT_WIRE_TILE_COUNT = 7
_TARGET_PERIOD_NS = 6.5
_ARC_WEIGHT_PER_NS = 0.6  # of negative slack, at each update
_ARC_WEIGHT_DECAY = 0.97


class TimingGraph:
    """The timing arcs from each driver cell to each of its sink cells.

    In every method, `positions` has shape `(node_count, 2)`: the clusters, followed by any filler cells.
    """

    def __init__(self, clusters: list[Cluster]) -> None:
        members = [(index, member) for index, cluster in enumerate(clusters) for member in cluster.members]
        cells = [member.cell for _, member in members]
        drivers = {net: index for index, cell in enumerate(cells) for _, net in list_pins(cell, "output")}
        arcs = {
            (drivers[net], cell_index, _get_cell_delay(cell, pin))
            for cell_index, cell in enumerate(cells)
            for pin, net in list_pins(cell, "input")
            if net in drivers
        }
        sources, sinks, self._cell_delays = np.array(sorted(arcs)).T
        self._sources, self._sinks = sources.astype(int), sinks.astype(int)
        self._launch_delays = np.array(
            [
                _BRAM_CLOCK_TO_OUT_NS if "RAMB" in cell["type"] else _FLIP_FLOP_CLOCK_TO_OUT_NS
                for cell in cells
            ]
        )
        self._arcs_by_level = self._levelise_arcs()

        cell_clusters, cell_rows = np.array([(index, member.row_offset) for index, member in members]).T
        self._arc_clusters = cell_clusters[self._sources], cell_clusters[self._sinks]
        self._row_differences = cell_rows[self._sinks] - cell_rows[self._sources]
        self._is_inter_cluster = self._arc_clusters[0] != self._arc_clusters[1]
        self._arc_weights = np.zeros(len(arcs))

    def compute_path_delays(self, positions: np.ndarray) -> np.ndarray:
        """Return the delay in nanoseconds of the longest path through each arc, shape `(arc_count,)`."""
        distances = np.abs(self._compute_displacements(positions, slice(None)))
        short_distances = np.minimum(distances, _SHORT_WIRE_TILE_COUNT)
        axis_delays = (
            _LONG_WIRE_NS_PER_TILE * distances
            + (_SHORT_WIRE_NS_PER_TILE - _LONG_WIRE_NS_PER_TILE) * short_distances
        )
        wire_delays = _WIRE_BASE_DELAY_NS + axis_delays.sum(1)
        delays = self._cell_delays + wire_delays * self._is_inter_cluster
        sources, sinks = self._sources, self._sinks
        arrival_times, downstream_delays = self._launch_delays.copy(), np.zeros(len(self._launch_delays))
        for arcs in self._arcs_by_level:
            np.maximum.at(arrival_times, sinks[arcs], arrival_times[sources[arcs]] + delays[arcs])
        is_endpoint = self._cell_delays == 0
        np.maximum.at(downstream_delays, sources[is_endpoint], delays[is_endpoint])
        for arcs in reversed(self._arcs_by_level):
            np.maximum.at(downstream_delays, sources[arcs], downstream_delays[sinks[arcs]] + delays[arcs])
        return arrival_times[sources] + delays + np.where(is_endpoint, 0, downstream_delays[sinks])

    def compute_criticality(self, positions: np.ndarray) -> np.ndarray:
        """Return the longest path delay through each node's external arcs, in ns, shape `(node_count,)`."""
        criticality = np.zeros(len(positions))
        path_delays = self.compute_path_delays(positions) * self._is_inter_cluster
        for cluster_indices in self._arc_clusters:
            np.maximum.at(criticality, cluster_indices, path_delays)
        return criticality

    def update_arc_weights(self, positions: np.ndarray) -> None:
        """Decay every arc's weight, then increase it in proportion to the arc's negative slack."""
        negative_slack = np.maximum(self.compute_path_delays(positions) - _TARGET_PERIOD_NS, 0)
        violations = negative_slack * self._is_inter_cluster
        self._arc_weights = _ARC_WEIGHT_DECAY * self._arc_weights + _ARC_WEIGHT_PER_NS * violations

    def compute_force(self, positions: np.ndarray, smoothing: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the timing force, `(node_count, 2)`, and each node's total arc weight, `(node_count,)`.

        An arc's force saturates at its weight when it is much longer than `smoothing` tiles.
        """
        arcs = np.flatnonzero(self._arc_weights)
        displacements = self._compute_displacements(positions, arcs)
        arc_forces = np.tanh(displacements / smoothing) * self._arc_weights[arcs, None]

        def sum_by_source_and_sink(values: np.ndarray) -> list[np.ndarray]:
            return [np.bincount(indices[arcs], values, len(positions)) for indices in self._arc_clusters]

        forces = np.stack([np.subtract(*sum_by_source_and_sink(force)) for force in arc_forces.T], 1)
        return forces, np.add(*sum_by_source_and_sink(self._arc_weights[arcs]))

    def _compute_displacements(self, positions: np.ndarray, arcs: np.ndarray | slice) -> np.ndarray:
        source_clusters, sink_clusters = self._arc_clusters
        displacements = positions[sink_clusters[arcs]] - positions[source_clusters[arcs]]
        displacements[:, 1] += self._row_differences[arcs]
        return displacements

    def _levelise_arcs(self) -> list[np.ndarray]:
        """Return the indices of the combinational arcs, grouped by the logic level of their sink."""
        arcs = np.flatnonzero(self._cell_delays)
        levels = np.zeros(len(self._launch_delays), int)
        while True:
            previous_levels = levels.copy()
            np.maximum.at(levels, self._sinks[arcs], previous_levels[self._sources[arcs]] + 1)
            if (levels == previous_levels).all():
                return [arcs[levels[self._sinks[arcs]] == level] for level in range(1, levels.max() + 1)]


def _get_cell_delay(cell: Cell, pin: str) -> float:
    """Return the combinational delay from `pin` in nanoseconds, or 0 if the pin is a timing endpoint."""
    if cell["type"] == "CARRY4":
        return _CARRY_PROPAGATION_DELAY_NS if pin == "CIN" else _CARRY_INPUT_DELAY_NS
    return _LUT_DELAY_NS if cell["type"] == "SLICE_LUTX" and pin.startswith("A") else 0

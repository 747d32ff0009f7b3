"""Place a packed netlist, so that nextpnr only has to route it.

nextpnr constrains every carry chain to the first slice of a tile, which LUT RAM also needs, so its placer
does not terminate on a full-size array. This placer's stages are:

1. Global placement of all clusters.
2. Fan-out replication.
3. Legalisation of the macros: block RAM, LUT RAM and carry chains.
4. Global placement of the single-slot clusters over the remaining BELs.
5. Legalisation of the single-slot clusters.
"""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hdloom.support.atomic_write import write_atomically
from hdloom_hw.flow.netlist import Cell
from hdloom_hw.flow.placer.clusters import FF, LUT6, Cluster, ClusterKind, build_clusters, get_control_set
from hdloom_hw.flow.placer.fabric import Fabric, read_fabric
from hdloom_hw.flow.placer.global_placement import ResourceModel, run_global_placement
from hdloom_hw.flow.placer.legaliser import Legaliser
from hdloom_hw.flow.placer.replication import replicate_drivers
from hdloom_hw.flow.placer.timing import TimingGraph

_MACRO_KINDS = (ClusterKind.BRAM, ClusterKind.LUT_RAM, ClusterKind.CARRY_CHAIN)
_SINGLE_SLOT_KINDS = (ClusterKind.SHIFT_REGISTER, ClusterKind.LOGIC)
# Target densities below 1 allow for routing, and for slots that control set conflicts make unusable.
_SLICE_TARGET_DENSITY = 0.85
_SLOT_TARGET_DENSITY = 0.8
# Areas in slices. An unpaired LUT and an unpaired flip-flop can occupy the same slot.
_LUT_AREA, _FLIP_FLOP_AREA, _LUT_FLIP_FLOP_PAIR_AREA = 0.15, 0.2, 0.27
# Legalisation priority, in nanoseconds added to the criticality: for each slice of a macro, for each cell
# of a single-slot cluster, and for a control set other than the most common one.
_PRIORITY_PER_SLICE, _PRIORITY_PER_CELL, _UNCOMMON_CONTROL_SET_PRIORITY = 10.0, 1.0, 2.0
# The router's A* heuristic weight. At nextpnr's default of 1.75, a full device takes several times as long.
_ROUTER_ESTIMATE_WEIGHT = "3.0"


def place_netlist(packed_path: Path, xray_database: Path, part: str) -> None:
    """Add BEL constraints and the router's settings to nextpnr's packed JSON netlist, overwriting it."""
    design = json.loads(packed_path.read_bytes())
    (module,) = design["modules"].values()
    place_cells(module["cells"], read_fabric(xray_database, part))
    module.setdefault("settings", {})["router2/estimateWeight"] = _ROUTER_ESTIMATE_WEIGHT
    write_atomically(packed_path, json.dumps(design).encode())


def place_cells(cells: dict[str, Cell], fabric: Fabric) -> None:
    """Bind every slice and block RAM cell to a BEL, and add replicated drivers to `cells`."""
    clusters, legaliser = build_clusters(cells), Legaliser(fabric)
    slice_positions = fabric.slices.positions

    def make_kind_mask(kinds: tuple[ClusterKind, ...]) -> np.ndarray:
        return np.array([cluster.kind in kinds for cluster in clusters])

    def build_resource_model(
        get_demand: Callable[[Cluster], float],
        site_positions: np.ndarray,
        supply_per_site: np.ndarray | float,
        max_overflow: float,
    ) -> ResourceModel:
        """Build the model, scaling the supply up to the total demand if it is lower."""
        entries = [
            (index, row_offset, get_demand(cluster))
            for index, cluster in enumerate(clusters)
            for row_offset in range(cluster.height)
        ]
        indices, row_offsets, demand = np.array([entry for entry in entries if entry[2]]).T
        supply = np.broadcast_to(supply_per_site, len(site_positions))
        supply_scale = max(demand.sum() / supply.sum(), 1)
        return ResourceModel(
            indices.astype(int), row_offsets, demand, site_positions, supply * supply_scale, max_overflow
        )

    def legalise_clusters(kinds: tuple[ClusterKind, ...], get_priority: Callable[[Cluster], float]) -> None:
        """Legalise by kind, and within a kind the most constrained or most critical clusters first."""
        criticality = TimingGraph(clusters).compute_criticality(positions)
        priorities = criticality + np.array([get_priority(cluster) for cluster in clusters])
        indices = np.flatnonzero(make_kind_mask(kinds))
        for index in sorted(indices, key=lambda index: (clusters[index].kind.value, -priorities[index])):
            positions[index] = legaliser.place_cluster(clusters[index], positions[index])

    is_ps7 = make_kind_mask((ClusterKind.PS7,))
    positions = np.where(is_ps7[:, None], fabric.ps7_position, slice_positions.mean(axis=0))
    site_resources = [
        build_resource_model(_get_area_per_row, slice_positions, _SLICE_TARGET_DENSITY, max_overflow=0.08),
        build_resource_model(
            lambda cluster: cluster.kind == ClusterKind.LUT_RAM,
            slice_positions[fabric.is_slicem],
            _SLICE_TARGET_DENSITY,
            max_overflow=0.12,
        ),
        build_resource_model(
            lambda cluster: cluster.kind == ClusterKind.BRAM, fabric.brams.positions, 1.0, max_overflow=0.3
        ),
    ]
    is_movable = make_kind_mask(_MACRO_KINDS + _SINGLE_SLOT_KINDS)
    positions = run_global_placement(clusters, positions, is_movable, site_resources, fabric.size)
    positions = replicate_drivers(clusters, positions, cells)
    legalise_clusters(_MACRO_KINDS, lambda cluster: _PRIORITY_PER_SLICE * cluster.height)

    slot_resources = [
        build_resource_model(
            lambda cluster: _needs_slot_bel(cluster, FF),
            slice_positions,
            _SLOT_TARGET_DENSITY * legaliser.free_flip_flops.sum(axis=0),
            max_overflow=0.1,
        ),
        build_resource_model(
            lambda cluster: _needs_slot_bel(cluster, LUT6),
            slice_positions,
            _SLOT_TARGET_DENSITY * legaliser.free_luts.sum(axis=0),
            max_overflow=0.1,
        ),
    ]
    is_movable = make_kind_mask(_SINGLE_SLOT_KINDS)
    positions = run_global_placement(clusters, positions, is_movable, slot_resources, fabric.size)
    control_set_counts = Counter(
        _find_control_set(cluster) for cluster in clusters if _needs_slot_bel(cluster, FF)
    )
    common_control_set = control_set_counts.most_common(1)[0][0]

    def get_single_slot_priority(cluster: Cluster) -> float:
        is_uncommon = _find_control_set(cluster) not in (None, common_control_set)
        return _PRIORITY_PER_CELL * len(cluster.members) + _UNCOMMON_CONTROL_SET_PRIORITY * is_uncommon

    legalise_clusters(_SINGLE_SLOT_KINDS, get_single_slot_priority)


def _needs_slot_bel(cluster: Cluster, bel_type: int) -> bool:
    """Return whether `cluster` is a single-slot cluster with a cell of `bel_type`."""
    return cluster.kind in _SINGLE_SLOT_KINDS and any(
        member.bel_type == bel_type for member in cluster.members
    )


def _find_control_set(cluster: Cluster) -> object:
    """Return the control set of the cluster's first flip-flop, or None if it has no flip-flop."""
    return next((get_control_set(member.cell) for member in cluster.members if member.bel_type == FF), None)


def _get_area_per_row(cluster: Cluster) -> float:
    """Return the area, in slices, of each row of `cluster`."""
    if cluster.kind in (ClusterKind.CARRY_CHAIN, ClusterKind.LUT_RAM):
        return 1
    if _needs_slot_bel(cluster, FF):
        return _LUT_FLIP_FLOP_PAIR_AREA if _needs_slot_bel(cluster, LUT6) else _FLIP_FLOP_AREA
    return _LUT_AREA * _needs_slot_bel(cluster, LUT6)

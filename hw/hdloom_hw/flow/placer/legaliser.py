"""Greedy legalisation: assign each cluster to the nearest compatible free BELs."""

from collections.abc import Hashable

import numpy as np

from hdloom.support.errors import ToolError
from hdloom_hw.flow.placer.clusters import (
    CARRY,
    FF,
    LUT6,
    SLOTS_PER_SLICE,
    Cluster,
    ClusterKind,
    find_bypass_slots,
    get_control_set,
    get_net,
)
from hdloom_hw.flow.placer.fabric import Fabric

_UNASSIGNED = -1
# Added to the distance, in tiles, of a slice with no control set, to favour slices whose control set matches.
_NEW_CONTROL_SET_PENALTY = 2.0


class Legaliser:
    """Tracks BEL occupancy. Single-slot clusters use only a slot's LUT6 and primary flip-flop.

    `free_luts` and `free_flip_flops` are boolean masks of shape `(SLOTS_PER_SLICE, slice_count)`.
    """

    def __init__(self, fabric: Fabric) -> None:
        self._fabric = fabric
        slice_count = len(fabric.slices.names)
        self.free_luts = np.ones((SLOTS_PER_SLICE, slice_count), bool)
        self.free_flip_flops = np.ones((SLOTS_PER_SLICE, slice_count), bool)
        self._free_brams = np.ones(len(fabric.brams.names), bool)
        # A slice has one control set for its flip-flops, and one write enable for its shift registers.
        self._control_set_ids = np.full(slice_count, _UNASSIGNED)
        self._write_enable_ids = np.full(slice_count, _UNASSIGNED)
        self._ids_by_key: dict[Hashable, int] = {}
        self._slice_x, self._slice_y = fabric.slices.positions.T.astype(np.float32)

    def place_cluster(self, cluster: Cluster, target: np.ndarray) -> np.ndarray:
        """Assign the cluster's BELs nearest to the position `target`, shape `(2,)`, and return its position.

        Raises `ToolError` if no compatible site is free.
        """
        if cluster.kind == ClusterKind.BRAM:
            brams = self._fabric.brams
            site_index = _find_nearest_site(np.hypot(*(brams.positions - target).T), self._free_brams)
            self._free_brams[site_index] = False
            cluster.members[0].assign_bel(brams.names[site_index])
            return brams.positions[site_index]
        distances = np.hypot(self._slice_x - np.float32(target[0]), self._slice_y - np.float32(target[1]))
        if cluster.kind in (ClusterKind.CARRY_CHAIN, ClusterKind.LUT_RAM):
            site_indices, first_slot = self._allocate_slices(cluster, distances), 0
        else:
            site_index, first_slot = self._allocate_slot(cluster, distances)
            site_indices = [site_index]
        for member in cluster.members:
            site_index = site_indices[member.row_offset]
            member.assign_bel(self._fabric.slices.names[site_index], first_slot)
            if member.bel_type == FF:
                self.free_flip_flops[first_slot + member.slot, site_index] = False
                self._control_set_ids[site_index] = self._intern_key(get_control_set(member.cell))
            elif member.bel_type == CARRY:
                self.free_flip_flops[list(find_bypass_slots(cluster, member)), site_index] = False
        return self._fabric.slices.positions[site_indices[0]]

    def _allocate_slices(self, cluster: Cluster, distances: np.ndarray) -> list[int]:
        """Reserve `cluster.height` vertically adjacent slices, and return their indices, lowest first."""
        next_slice = self._fabric.next_carry_slice
        is_empty = self.free_luts[0]
        is_legal = is_empty & self._fabric.is_slicem if cluster.kind == ClusterKind.LUT_RAM else is_empty
        for _ in range(cluster.height - 1):
            is_legal = is_empty & (next_slice >= 0) & is_legal[next_slice]
        site_indices = [_find_nearest_site(distances, is_legal)]
        while len(site_indices) < cluster.height:
            site_indices.append(int(next_slice[site_indices[-1]]))
        self.free_luts[:, site_indices] = False
        if cluster.kind == ClusterKind.LUT_RAM:
            self.free_flip_flops[:, site_indices] = False  # the write data uses their bypass pins
        return site_indices

    def _allocate_slot(self, cluster: Cluster, distances: np.ndarray) -> tuple[int, int]:
        """Reserve one slot, and return (slice index, slot)."""
        cells = {member.bel_type: member.cell for member in cluster.members}
        is_shift_register = cluster.kind == ClusterKind.SHIFT_REGISTER
        free_slots = self.free_luts if LUT6 in cells else self.free_flip_flops
        if LUT6 in cells and (FF in cells or is_shift_register):
            free_slots = free_slots & self.free_flip_flops
        is_legal = np.logical_or.reduce(free_slots)
        if FF in cells:
            has_no_control_set = self._control_set_ids == _UNASSIGNED
            control_set_id = self._intern_key(get_control_set(cells[FF]))
            is_legal &= (self._control_set_ids == control_set_id) | has_no_control_set
            distances = distances + np.float32(_NEW_CONTROL_SET_PENALTY) * has_no_control_set
        if is_shift_register:
            write_enable_id = self._intern_key(get_net(cells[LUT6], "WE"))
            is_legal &= self._fabric.is_slicem & (
                (self._write_enable_ids == write_enable_id) | (self._write_enable_ids == _UNASSIGNED)
            )

        site_index = _find_nearest_site(distances, is_legal)
        slot = int(free_slots[:, site_index].argmax())
        if LUT6 in cells:
            self.free_luts[slot, site_index] = False
        if is_shift_register:
            self.free_flip_flops[slot, site_index] = False
            self._write_enable_ids[site_index] = write_enable_id
        return site_index, slot

    def _intern_key(self, key: Hashable) -> int:
        """Return a unique integer ID for a control set or net."""
        return self._ids_by_key.setdefault(key, len(self._ids_by_key))


def _find_nearest_site(distances: np.ndarray, is_legal: np.ndarray) -> int:
    site_index = int(np.where(is_legal, distances, np.inf).argmin())
    if not is_legal[site_index]:
        raise ToolError(
            "legalisation found no free site: the design does not fit this part with the open toolchain. "
            "Use a smaller configuration"
        )
    return site_index

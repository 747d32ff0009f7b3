"""Fan-out replication: duplicate the driver of a high-fan-out net for each spatial partition of its sinks.

nextpnr routes each sink from the nearest wire that the net already uses. With hundreds of sinks, the route
becomes one long daisy chain, which is the design's critical path.
"""

import copy
import itertools
from collections import defaultdict

import numpy as np

from hdloom_hw.flow.netlist import Cell, list_pins
from hdloom_hw.flow.placer.clusters import FF, LUT6, Cluster, ClusterKind, ClusterMember, get_net

MAX_FAN_OUT = 24  # in sink clusters


def replicate_drivers(clusters: list[Cluster], positions: np.ndarray, cells: dict[str, Cell]) -> np.ndarray:
    """Replicate LUTs and flip-flops whose fan-out exceeds `MAX_FAN_OUT`, adding to `clusters` and `cells`.

    Returns `positions`, shape `(cluster_count, 2)`, with a row appended for each replica.
    """
    sinks_by_net: dict[int | str, set[int]] = defaultdict(set)
    for index, cluster in enumerate(clusters):
        for member in cluster.members:
            for _, net in list_pins(member.cell, "input"):
                sinks_by_net[net].add(index)
    used_nets = (net for cell in cells.values() for nets in cell["connections"].values() for net in nets)
    unused_nets = itertools.count(max(net for net in used_nets if isinstance(net, int)) + 1)
    all_positions = list(positions)

    drivers = [
        (index, member, output_pin)
        for index, cluster in enumerate(clusters)
        for member in cluster.members
        if (output_pin := _find_replicable_output(cluster, member))
    ]
    # Flip-flops are replicated last, because LUT replicas increase their fan-out.
    for index, driver, output_pin in sorted(drivers, key=lambda entry: entry[1].bel_type):
        (net,) = driver.cell["connections"][output_pin]
        if len(sinks_by_net[net]) <= MAX_FAN_OUT:
            continue
        partitions = _partition_sinks(sorted(sinks_by_net[net] - {index}), all_positions)
        centroids = [np.mean([all_positions[sink] for sink in sinks], axis=0) for sinks in partitions]
        # The original cell drives the nearest partition.
        nearest_index = np.abs(centroids - all_positions[index]).sum(axis=1).argmin()
        del partitions[nearest_index], centroids[nearest_index]
        for sinks, centroid in zip(partitions, centroids, strict=True):
            new_net = next(unused_nets)
            cells[f"copy${new_net}"] = replica = _clone_cell(driver.cell, output_pin, new_net)
            for member in (member for sink in sinks for member in clusters[sink].members):
                for input_pin, _ in list_pins(member.cell, "input"):
                    input_nets = member.cell["connections"][input_pin]
                    input_nets[:] = [new_net if input_net == net else input_net for input_net in input_nets]
            for _, input_net in list_pins(replica, "input"):
                sinks_by_net[input_net].add(len(clusters))
            is_shift_register = clusters[index].kind == ClusterKind.SHIFT_REGISTER
            kind = ClusterKind.SHIFT_REGISTER if is_shift_register else ClusterKind.LOGIC
            bel_type = FF if output_pin == "Q" else LUT6
            clusters.append(Cluster(kind, [ClusterMember(replica, bel_type=bel_type)]))
            all_positions.append(centroid)
    return np.array(all_positions)


def _find_replicable_output(cluster: Cluster, member: ClusterMember) -> str | None:
    """Return the name of the cell's output pin, or None if the cell cannot be replicated."""
    cell = member.cell
    if cell["type"] == "SLICE_FFX":
        return None if cluster.kind == ClusterKind.SHIFT_REGISTER or get_net(cell, "Q") is None else "Q"
    is_lut = cell["type"] == "SLICE_LUTX" and cluster.kind in (ClusterKind.LOGIC, ClusterKind.SHIFT_REGISTER)
    return "O6" if is_lut and get_net(cell, "O6") is not None else None


def _partition_sinks(sinks: list[int], positions: list[np.ndarray]) -> list[list[int]]:
    """Bisect `sinks` recursively along their bounding box's longer axis, down to `MAX_FAN_OUT` or fewer."""
    if len(sinks) <= MAX_FAN_OUT:
        return [sinks]
    points = np.array([positions[sink] for sink in sinks])
    order = points[:, np.ptp(points, axis=0).argmax()].argsort(kind="stable")
    return [
        partition
        for half in np.array_split(np.array(sinks)[order], 2)
        for partition in _partition_sinks(half.tolist(), positions)
    ]


def _clone_cell(cell: Cell, output_pin: str, output_net: int) -> Cell:
    """Return a copy of `cell` with no placement constraints, which drives only `output_net`."""
    replica = copy.deepcopy(cell)
    for pin, _ in list_pins(replica, "output"):
        replica["connections"][pin] = [output_net] if pin == output_pin else []
    replica["attributes"] = {
        name: value
        for name, value in replica["attributes"].items()
        if not name.startswith(("CONSTR_", "BEL"))
    }
    return replica

"""Extract the nets between clusters as flat arrays, for the wirelength model."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from hdloom_hw.flow.placer.clusters import Cluster

# Nets with at least this many pins are clocks and constants. They span the device and are ignored.
_GLOBAL_NET_PIN_COUNT = 2000


@dataclass(frozen=True)
class Nets:
    """A hypergraph in compressed sparse row form: pins are sorted by net."""

    pin_clusters: np.ndarray  # int (pin_count,): cluster index
    pin_rows: np.ndarray  # int (pin_count,): rows above the cluster's position
    first_pins: np.ndarray  # int (net_count,): index of the net's first pin
    weights: np.ndarray  # float64 (net_count,)


def extract_nets(clusters: list[Cluster]) -> Nets:
    """Return the non-global nets that connect two or more clusters, with one pin for each cluster row."""
    pins_by_net: dict[int | str, set[tuple[int, int]]] = defaultdict(set)
    for cluster_index, cluster in enumerate(clusters):
        for member in cluster.members:
            for port_nets in member.cell["connections"].values():
                for net in port_nets:
                    pins_by_net[net].add((cluster_index, member.row_offset))
    pin_lists = [
        sorted(pins)
        for pins in pins_by_net.values()
        if len(pins) < _GLOBAL_NET_PIN_COUNT and len({cluster_index for cluster_index, _ in pins}) > 1
    ]
    all_pins = np.array([pin for pins in pin_lists for pin in pins])
    pin_counts = np.array([len(pins) for pins in pin_lists])
    # Half-perimeter wirelength underestimates the routed length of a high-fan-out net.
    weights = np.maximum(np.sqrt(pin_counts) / 2.5, 1)
    return Nets(all_pins[:, 0], all_pins[:, 1], np.cumsum(pin_counts) - pin_counts, weights)

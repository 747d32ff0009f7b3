"""Group the cells of nextpnr's packed netlist into clusters, whose relative placement is fixed."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from hdloom_hw.flow.netlist import Cell, list_pins

# A slot is one of a slice's four groups of LUTs and flip-flops, A to D.
SLOTS_PER_SLICE = 4
# BEL (basic element of logic) types. nextpnr's z coordinate of a BEL is 16 * slot + BEL type.
LUT6, LUT5, FF, FF5, CARRY = 0, 1, 2, 3, 15
_BEL_NAME_FORMATS = {LUT6: "{}6LUT", LUT5: "{}5LUT", FF: "{}FF", FF5: "{}5FF", CARRY: "CARRY4"}
# A `BEL` attribute would bind with STRENGTH_USER, for which nextpnr-xilinx 0.9 skips its legality checks and
# does not merge the input pins of LUTs that share a slot. The design is then unroutable.
_STRENGTH_LOCKED = 4


class ClusterKind(Enum):
    """The resource that a cluster occupies. Clusters are legalised in this order."""

    BRAM = auto()
    LUT_RAM = auto()
    CARRY_CHAIN = auto()
    SHIFT_REGISTER = auto()
    LOGIC = auto()  # a LUT, a flip-flop, or a LUT with its flip-flop
    PS7 = auto()


@dataclass
class ClusterMember:
    """A cell and its location relative to its cluster's origin."""

    cell: Cell
    row_offset: int = 0  # in slices above the cluster's first slice
    slot: int = 0
    bel_type: int = LUT6

    def assign_bel(self, site_name: str, first_slot: int = 0) -> None:
        """Constrain the cell to its BEL in `site_name`, with the cluster starting at `first_slot`."""
        bel_name = _BEL_NAME_FORMATS[self.bel_type].format("ABCD"[first_slot + self.slot])
        attributes = self.cell["attributes"]
        attributes["NEXTPNR_BEL"] = (
            f"{site_name}/{'RAMB18E1' if site_name.startswith('RAMB18') else bel_name}"
        )
        attributes["BEL_STRENGTH"] = f"{_STRENGTH_LOCKED:032b}"
        # nextpnr's placer crashes on a fixed cell's other constraints, but its slice legality check
        # needs CONSTR_PARENT.
        for name in [name for name in attributes if name.startswith("CONSTR_") and name != "CONSTR_PARENT"]:
            del attributes[name]


@dataclass
class Cluster:
    """Cells that the placer moves as one object."""

    kind: ClusterKind
    members: list[ClusterMember] = field(default_factory=list)

    @property
    def height(self) -> int:
        """The number of slice rows that the cluster spans."""
        return 1 + max(member.row_offset for member in self.members)


def get_control_set(flip_flop: Cell) -> tuple[Any, ...]:
    """Return the clock, enable and reset nets, which all flip-flops in a slice must have in common."""
    return tuple(get_net(flip_flop, pin) for pin in ("CK", "CE", "SR"))


def get_net(cell: Cell, pin: str) -> int | None:
    """Return the ID of the net on `pin`, or None if the pin is unconnected."""
    return next(iter(cell["connections"].get(pin, ())), None)


def build_clusters(cells: dict[str, Cell]) -> list[Cluster]:
    """Return nextpnr's clusters, adding to each carry chain or LUT RAM the flip-flops it drives directly."""
    members_by_root: dict[str, list[ClusterMember]] = defaultdict(list)
    sinks_by_net: dict[int | str | None, list[tuple[str, str]]] = defaultdict(list)
    for name, cell in cells.items():
        attributes = cell["attributes"]
        slot, bel_type = divmod(_parse_signed_attribute(attributes, "CONSTR_Z"), 16)
        row_offset = -_parse_signed_attribute(attributes, "CONSTR_Y")
        member = ClusterMember(cell, row_offset, slot, FF if cell["type"] == "SLICE_FFX" else bel_type)
        members_by_root[attributes.get("CONSTR_PARENT", name)].append(member)
        for pin, net in list_pins(cell, "input"):
            sinks_by_net[net].append((name, pin))

    clusters = {
        root: Cluster(kind, members)
        for root, members in members_by_root.items()
        if (kind := _classify_cluster(cells[root]))
    }
    for cluster in list(clusters.values()):
        if cluster.kind not in (ClusterKind.CARRY_CHAIN, ClusterKind.LUT_RAM):
            continue
        # nextpnr-xilinx 0.9 has already clustered most of a carry chain's flip-flops.
        row_control_sets = {
            member.row_offset: get_control_set(member.cell)
            for member in cluster.members
            if member.bel_type == FF
        }
        for row_offset, slot, bel_type, output_net in _list_direct_outputs(cluster):
            sinks = sinks_by_net[output_net]
            # A LUT RAM output with a second sink needs the slot's other output pin.
            if cluster.kind == ClusterKind.LUT_RAM and len(sinks) != 1:
                continue
            for name, pin in sinks:
                cell = cells[name]
                if pin != "D" or cell["type"] != "SLICE_FFX" or name not in clusters:
                    continue
                control_set = get_control_set(cell)
                if row_control_sets.setdefault(row_offset, control_set) == control_set:
                    cluster.members.append(ClusterMember(cell, row_offset, slot, bel_type))
                    del clusters[name]
                    break
    return list(clusters.values())


def _list_direct_outputs(cluster: Cluster) -> list[tuple[int, int, int, int | None]]:
    """Return (row offset, slot, BEL type, net) for each flip-flop BEL that can register an output."""
    if cluster.kind == ClusterKind.LUT_RAM:
        return [
            (0, lut.slot, FF, get_net(lut.cell, "O6"))
            if lut.bel_type == LUT6
            else (0, lut.slot, FF5, get_net(lut.cell, "O5"))
            for lut in cluster.members
        ]
    return [
        (carry.row_offset, slot, FF, get_net(carry.cell, f"O{slot}"))
        for carry in cluster.members
        if carry.bel_type == CARRY
        for slot in range(SLOTS_PER_SLICE)
        if slot not in find_bypass_slots(cluster, carry)
    ]


def find_bypass_slots(cluster: Cluster, carry: ClusterMember) -> set[int]:
    """Return the slots whose bypass pin `carry` uses. nextpnr expects a flip-flop's data on that pin.

    CYINIT uses the bypass pin of slot 0. DI uses that of its own slot, unless the slot's LUT5 drives it.
    """
    lut5_slots = {
        member.slot
        for member in cluster.members
        if (member.row_offset, member.bel_type) == (carry.row_offset, LUT5)
    }
    di_slots = {slot for slot in range(SLOTS_PER_SLICE) if get_net(carry.cell, f"DI{slot}") is not None}
    slots = di_slots - lut5_slots
    return slots if get_net(carry.cell, "CYINIT") is None else slots | {0}


def _classify_cluster(root_cell: Cell) -> ClusterKind | None:
    """Return the cluster's kind, or None for pads, clock buffers and constants, which nextpnr places."""
    if "X_LUT_AS_DRAM" in root_cell["attributes"]:
        return ClusterKind.LUT_RAM
    if "X_LUT_AS_SRL" in root_cell["attributes"]:
        return ClusterKind.SHIFT_REGISTER
    return {
        "CARRY4": ClusterKind.CARRY_CHAIN,
        "SLICE_LUTX": ClusterKind.LOGIC,
        "SLICE_FFX": ClusterKind.LOGIC,
        "RAMB18E1_RAMB18E1": ClusterKind.BRAM,
        "PS7_PS7": ClusterKind.PS7,
    }.get(root_cell["type"])


def _parse_signed_attribute(attributes: dict[str, str], name: str) -> int:
    """Parse a two's-complement bit string. An absent attribute is 0."""
    bits = attributes.get(name, "0")
    return int(bits, 2) - (int(bits[0]) << len(bits))

"""Layouts of the systolic bus, which advances by one block per cycle."""

from amaranth import signed, unsigned
from amaranth.lib import data

from hdloom.core.config import (
    BEAT_BYTES,
    BLOCK_LANES,
    READ_PORT_COUNT,
    SUM_BITS,
    TABLE_ENTRIES,
    TABLE_FEATURES,
    Config,
)
from hdloom.core.weight_packing import TABLE_ADDRESS_BITS
from hdloom_hw.gateware.layouts import BEAT_BITS, MAX_BLOCKS

# The sum of five int8 with any signs, in offset binary.
ENTRY = unsigned(11)


def make_row_write_layout(config: Config) -> data.StructLayout:
    """Return the layout of a sample beat. `address` and `block` together form its `buffer_address`."""
    address_range = range(config.row_beats * 2 * BLOCK_LANES // READ_PORT_COUNT)
    return data.StructLayout(
        {"valid": 1, "address": address_range, "block": range(MAX_BLOCKS), "data": BEAT_BITS}
    )


def make_build_step_layout(config: Config) -> data.StructLayout:
    """Return the layout of one of a table's 16 build cycles. Phases 0 to 7 each read one lane's features."""
    return data.StructLayout(
        {
            "valid": 1,
            "phase": range(TABLE_ENTRIES),
            "row_bank": 1,
            "position": range(config.row_beats * BEAT_BYTES),  # byte offset of the first feature
            "feature_mask": TABLE_FEATURES,  # a clear bit marks padding, which reads as zero
            "table_bank": 1,
            "table": range(config.tables),
        }
    )


def make_plane_step_layout(config: Config) -> data.StructLayout:
    """Return the layout of the lane controls for one bit plane."""
    return data.StructLayout(
        {
            "feature_sum": 1,  # not a plane: all signs are +, and the lanes store the result as Σx
            "narrow_weights": 1,  # the weights are odd integers, so Σx is not added
            "subtract": 1,
            "first_plane": 1,
            "last_plane": 1,
            "first_tile": 1,
            "emit_code": 1,
            "dim": range(config.slice_dims),
            "read_out": 1,  # not a plane: output the final sum of `lane` at `dim`
            "lane": range(MAX_BLOCKS * BLOCK_LANES),
            "last_sum": 1,
        }
    )


def make_systolic_layout(config: Config) -> data.StructLayout:
    """Return the layout of the systolic bus.

    Each field is delayed, once for the whole array, to the cycle in which a block uses it.
    """
    return data.StructLayout(
        {
            "rows": data.ArrayLayout(make_row_write_layout(config), READ_PORT_COUNT),
            "build": make_build_step_layout(config),
            "table_enables": config.tables,
            # Each address has its own copy of the bank bit, which would otherwise drive every table.
            "addresses": data.ArrayLayout(TABLE_ADDRESS_BITS + 1, config.tables),
            "signs": config.tables - 1,
            "step": make_plane_step_layout(config),
            "initial_sum": signed(SUM_BITS),
        }
    )

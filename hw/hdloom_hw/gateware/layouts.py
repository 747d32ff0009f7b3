"""Data layouts and stream signatures that the accelerator's components share."""

from amaranth import ShapeLike, signed
from amaranth.lib import data, stream

from hdloom.core.config import BEAT_BYTES, BLOCK_LANES, BURST_BYTES, DIM_GROUP
from hdloom.core.model_image import HEADER_FIELDS
from hdloom.core.registers import (
    ACTIVITY_COUNTERS,
    COMMAND_FIELDS,
    JOB_REGISTERS,
    OUTSTANDING_FIELDS,
    PORT_LEVEL_FIELDS,
    STATUS_FIELDS,
)

BEAT_BITS = 8 * BEAT_BYTES
BEAT_SHIFT = BEAT_BYTES.bit_length() - 1
BURST_SHIFT = BURST_BYTES.bit_length() - 1
BEAT_ADDRESS_BITS = 32 - BEAT_SHIFT
BURST_ADDRESS_BITS = 32 - BURST_SHIFT
MAX_BLOCKS = DIM_GROUP


def make_always_ready_stream(payload: ShapeLike) -> stream.Signature:
    """Return a stream signature without backpressure. The source must check for free space beforehand."""
    return stream.Signature(payload, always_ready=True)


HEADER = data.StructLayout(HEADER_FIELDS)
COMMAND = data.StructLayout(COMMAND_FIELDS)
STATUS = data.StructLayout(STATUS_FIELDS)
OUTSTANDING = data.StructLayout(OUTSTANDING_FIELDS)
PORT_LEVELS = data.StructLayout(PORT_LEVEL_FIELDS)
JOB = data.StructLayout({register.name.lower(): 32 for register in JOB_REGISTERS})
# The register offset of the performance counter that a cycle increments.
ACTIVITY = range(max(ACTIVITY_COUNTERS) + 1)

# The engine's parameters, constant for the duration of a pass.
PASS_DESCRIPTOR = data.StructLayout(
    {
        "command": COMMAND,
        "slice_address": BEAT_ADDRESS_BITS,
        "samples_address": 32,
        "sample_count": 32,
        "output_base": BURST_ADDRESS_BITS,
        "output_capacity": BURST_ADDRESS_BITS,
        "partial_score_bursts": BURST_ADDRESS_BITS,  # written by the previous slice; 0 for the first slice
    }
)

# A memory read request. Its beats return with consecutive addresses from `buffer_address`. If `notify` is
# set, the last beat has `notify` set too.
TRANSFER = data.StructLayout(
    {
        "address": BEAT_ADDRESS_BITS,
        "beat_count": HEADER_FIELDS["body_beats"],
        "buffer_address": 15,
        "notify": 1,
    }
)
BEAT = data.StructLayout({"data": BEAT_BITS, "buffer_address": 15, "notify": 1})

# An output word. `last` marks the end of the slice's output.
WORD = data.StructLayout({"value": signed(32), "last": 1})

# Metadata of a double-buffer bank. Only the sample source counts samples and features. `final` marks the last
# batch of a pass; `first` and `last` mark a batch's first and last chunk or tile.
BATCH = data.StructLayout({"last_lane": range(MAX_BLOCKS * BLOCK_LANES), "final": 1})
CHUNK = data.StructLayout({"batch": BATCH, "feature_count": 12, "first": 1, "last": 1})
TILE = data.StructLayout({"batch": BATCH, "first": 1, "last": 1})

# One block's hypervector bits for one group of dimensions, indexed by lane.
CODE_GROUP = data.StructLayout(
    {
        "codes": data.ArrayLayout(DIM_GROUP, BLOCK_LANES),
        "block": range(MAX_BLOCKS),
        "group": HEADER_FIELDS["last_dim"] - (DIM_GROUP.bit_length() - 1),
    }
)


def make_memory_write_signature(data_width: int) -> stream.Signature:
    """Return the signature of a stream of writes to an on-chip model memory, `data_width` bits wide."""
    return make_always_ready_stream(
        data.StructLayout({"address": HEADER_FIELDS["last_weight_word"], "data": data_width})
    )

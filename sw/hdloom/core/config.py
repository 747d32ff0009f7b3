"""Hardware configurations. Every size in the design and in the memory layout derives from a `Config`."""

from __future__ import annotations

import math
import zlib
from dataclasses import astuple, dataclass, field

from hdloom.core.limits import MAX_CLASSES, MAX_FEATURES
from hdloom.support.errors import InputError

# Every published throughput is a simulated cycle count converted at this clock frequency.
CLOCK_MHZ = 100
# Default number of samples in the single call whose throughput is estimated.
DEFAULT_ESTIMATE_SAMPLE_COUNT = 10_000

# A lookup table stores the 16 sums x0 ± x1 ± x2 ± x3 ± x4 of five features.
TABLE_FEATURES = 5
TABLE_ENTRIES = 16
# Lanes per block. They run in lockstep on one copy of the weights. Also the samples scored in parallel.
BLOCK_LANES = 8
# Dimensions per group. A slice is padded to whole groups, and a block outputs one group per transfer.
DIM_GROUP = 8
# A DSP48E1 splits into four 12-bit adders.
DSP_LANES = 4

# Width of an encoder sum minus its threshold, for a model with MAX_FEATURES features.
SUM_BITS = 30

# Parameters of the AXI masters.
READ_PORT_COUNT = 2
BEAT_BYTES = 8
BURST_BEATS = 16
BURST_BYTES = BEAT_BYTES * BURST_BEATS
OUTSTANDING_BURSTS = 8


def ceil_div(value: int, divisor: int) -> int:
    """Return `value / divisor`, rounded up to an integer."""
    return -(-value // divisor)


def round_up(value: int, multiple: int) -> int:
    """Return the smallest multiple of `multiple` that is at least `value`."""
    return ceil_div(value, multiple) * multiple


@dataclass(frozen=True)
class Config:
    """Size parameters of one accelerator build. Invalid combinations raise `InputError`."""

    name: str = field(compare=False)
    lanes: int  # samples encoded in parallel
    tables: int  # lookup tables per lane
    dsp_adders: int  # first-level adders per adder tree that are mapped to DSPs, each shared by four lanes
    weight_words: int  # depth of the weight memory; a word is one bit plane of one tile of one dimension
    slice_dims: int  # depth of the partial-sum memories
    row_beats: int  # beats per lane in one bank of the row buffer
    score_dims: int  # dimensions scored per sample per cycle
    class_words: int  # depth of the class memory; a word is `score_dims` weights of one class

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.isprintable():
            raise InputError(f"a configuration's name must be one line of text, not {self.name!r}")
        for size_name, size in vars(self).items():
            # An equal value of another type has a different repr, which would change the fingerprint.
            if size_name != "name" and type(size) is not int:
                raise InputError(f"{size_name} must be an integer, not {size!r}")
        constraints = {
            # One block outputs its group per cycle, and a group takes at least DIM_GROUP cycles to encode.
            f"lanes is 1 to {DIM_GROUP} blocks of {BLOCK_LANES}": (
                self.lanes % BLOCK_LANES == 0 and 1 <= self.block_count <= DIM_GROUP
            ),
            "tables is 4, 8, 16 or 32": self.tables in (4, 8, 16, 32),
            "dsp_adders is at most half of tables": 0 <= self.dsp_adders <= self.tables // 2,
            "score_dims is 8, 16 or 32": self.score_dims in (8, 16, 32),
            "slice_dims is a power of two from 32 to 1,024": self.slice_dims in (32, 64, 128, 256, 512, 1024),
            "row_beats is a power of two from 8 to 512 with capacity for one tile": (
                self.row_beats in (8, 16, 32, 64, 128, 256, 512)
                and self.tables > 0
                and self.chunk_features > 0
            ),
            f"weight_words is below 65,536 and fits {DIM_GROUP} dimensions of {MAX_FEATURES:,} features": (
                self.tables > 0
                and self.count_tiles(MAX_FEATURES) * 8 * DIM_GROUP <= self.weight_words < 1 << 16
            ),
            f"class_words is {MAX_CLASSES} (one word per class) to 4,096": (
                MAX_CLASSES <= self.class_words <= 1 << 12
            ),
        }
        for constraint, is_satisfied in constraints.items():
            if not is_satisfied:
                raise InputError(f"configuration {self.name!r} violates the constraint that {constraint}")

    @property
    def block_count(self) -> int:
        """Number of blocks of `BLOCK_LANES` lanes."""
        return self.lanes // BLOCK_LANES

    @property
    def tile_features(self) -> int:
        """Features per tile, the inputs of one lane's tables. Also the width of a weight word in bits."""
        return self.tables * TABLE_FEATURES

    @property
    def chunk_features(self) -> int:
        """Features per row fetch: whole tiles and beats, with one beat reserved for an unaligned start."""
        alignment = self.tile_features * BEAT_BYTES // math.gcd(self.tile_features, BEAT_BYTES)
        return (self.row_beats - 1) * BEAT_BYTES // alignment * alignment

    @property
    def fingerprint(self) -> int:
        """Value of the CONFIG register: a CRC-32 of every field except `name`."""
        return zlib.crc32(repr(astuple(self)[1:]).encode())

    def count_tiles(self, feature_count: int) -> int:
        """Return the number of tiles that cover `feature_count` features."""
        return ceil_div(feature_count, self.tile_features)


CONFIGS = {
    config.name: config
    for config in (
        Config(
            name="z7020",
            lanes=56,
            tables=32,
            dsp_adders=15,
            weight_words=12_288,
            slice_dims=512,
            row_beats=128,
            score_dims=32,
            class_words=1024,
        ),
        Config(
            name="z7020-open",
            lanes=40,
            tables=32,
            dsp_adders=0,
            weight_words=10_240,
            slice_dims=512,
            row_beats=128,
            score_dims=32,
            class_words=1024,
        ),
        Config(
            name="z7020-small",
            lanes=16,
            tables=32,
            dsp_adders=0,
            weight_words=8192,
            slice_dims=512,
            row_beats=128,
            score_dims=8,
            class_words=1024,
        ),
        Config(
            name="z7010",
            lanes=16,
            tables=32,
            dsp_adders=16,
            weight_words=8192,
            slice_dims=512,
            row_beats=64,
            score_dims=8,
            class_words=1024,
        ),
        Config(
            name="z7010-open",
            lanes=8,
            tables=32,
            dsp_adders=0,
            weight_words=7168,
            slice_dims=512,
            row_beats=128,
            score_dims=8,
            class_words=1024,
        ),
        Config(
            name="tiny",
            lanes=16,
            tables=4,
            dsp_adders=1,
            weight_words=53_248,
            slice_dims=64,
            row_beats=8,
            score_dims=8,
            class_words=256,
        ),
    )
}

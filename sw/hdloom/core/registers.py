"""The register map, from which both the hardware and the driver are derived."""

from __future__ import annotations

from enum import IntEnum

from hdloom.core.bitfields import BitFields

# ASCII "HDL", then the version of this map and of the memory layout.
HARDWARE_ID = 0x48444C01
ADDRESS_BITS = 12


class Register(IntEnum):
    """Byte offsets of the 32-bit registers."""

    ID = 0x00
    CONFIG = 0x04
    COMMAND = 0x08
    STATUS = 0x0C
    MODEL_ADDRESS = 0x10
    SAMPLES_ADDRESS = 0x14
    SAMPLE_COUNT = 0x18
    OUTPUT_ADDRESS = 0x1C
    OUTPUT_BYTES = 0x20
    OUTSTANDING = 0x24
    PORT0_LEVELS = 0x28
    PORT1_LEVELS = 0x2C
    CYCLES = 0x40
    ENCODING = 0x44
    STALL_WEIGHTS = 0x48
    STALL_SAMPLES = 0x4C
    STALL_TABLES = 0x50
    STALL_SCORING = 0x54
    STALL_OUTPUT = 0x58


# Latched when a job starts, so the next job's values can be written while a job runs.
JOB_REGISTERS = (
    Register.MODEL_ADDRESS,
    Register.SAMPLES_ADDRESS,
    Register.SAMPLE_COUNT,
    Register.OUTPUT_ADDRESS,
    Register.OUTPUT_BYTES,
)
# Each cycle of a job increments exactly one of these: the encoder is either active or stalled.
ACTIVITY_COUNTERS = (
    Register.ENCODING,
    Register.STALL_WEIGHTS,
    Register.STALL_SAMPLES,
    Register.STALL_TABLES,
    Register.STALL_SCORING,
    Register.STALL_OUTPUT,
)
COUNTERS = (Register.CYCLES, *ACTIVITY_COUNTERS)


class OutputKind(IntEnum):
    """Values of COMMAND's `output` field: the stage whose results a job writes."""

    LABELS = 0
    SCORES = 1
    CODES = 2
    SUMS = 3


COMMAND_FIELDS: BitFields = {"start": 1, "abort": 1, "output": 2, "unsigned": 1, "keep_model": 1}

FAULT_MESSAGES = {
    "aborted": "the job was aborted",
    "read_error": "the memory returned an error response to a read",
    "write_error": "the memory returned an error response to a write",
    "output_overflow": "the results do not fit in the output buffer",
    "bad_model": "the model in memory was not packed for this hardware",
    "bad_job": "the job has no samples, a misaligned address, or an output buffer that wraps around",
}
STATUS_FIELDS: BitFields = {"busy": 1, **dict.fromkeys(FAULT_MESSAGES, 1)}

OUTSTANDING_FIELDS: BitFields = {"read0": 8, "read1": 8, "write": 8}
# FIFO fill levels of a Zynq HP port, named after the PS7's signals.
PORT_LEVEL_FIELDS: BitFields = {"rcount": 8, "wcount": 8, "racount": 8, "wacount": 8}

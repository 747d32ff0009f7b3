"""Write docs/registers.md from the definitions that also make the hardware and the driver."""

from collections.abc import Iterable
from pathlib import Path

from hdloom.core import registers
from hdloom.core.bitfields import Fields, field_shifts
from hdloom.core.config import BEAT_BYTES, BURST_BYTES, CONFIGS
from hdloom.core.model_image import HEADER_BEATS, HEADER_FIELDS
from hdloom.core.registers import Output, Register
from hdloom.support.atomic_write import write_atomically

PAGE = Path(__file__).parents[1] / "docs" / "registers.md"

_REGISTERS = {
    Register.ID: f"`0x{registers.HARDWARE_ID:08X}`: the version of this map and of the memory layout.",
    Register.CONFIG: ", ".join(
        f"`0x{config.fingerprint:08X}` for {name}" for name, config in CONFIGS.items()
    ),
    Register.COMMAND: "Starts or aborts a job. Reads as zero.",
    Register.STATUS: "Whether a job runs, and the last job's faults.",
    Register.MODEL_ADDRESS: f"The packed model. A multiple of {BEAT_BYTES}.",
    Register.SAMPLES_ADDRESS: f"Rows of one byte a feature, with no padding. A multiple of {BEAT_BYTES}.",
    Register.SAMPLE_COUNT: "How many rows.",
    Register.OUTPUT_ADDRESS: f"The results. A multiple of {BURST_BYTES}.",
    Register.OUTPUT_BYTES: f"Their room, in whole bursts of {BURST_BYTES}. Nothing is written outside it.",
    Register.OUTSTANDING: "Bursts in flight on each master.",
    Register.PORT0_LEVELS: "The FIFO levels of the Zynq's HP0. Zero in a core.",
    Register.PORT1_LEVELS: "The same for HP2.",
    Register.CYCLES: "The job's length, which is the sum of the six counters below.",
    Register.ENCODING: "Cycles in which the array took a bit plane.",
    Register.STALL_WEIGHTS: "Cycles waiting for the model to load.",
    Register.STALL_SAMPLES: "Cycles waiting for samples from memory.",
    Register.STALL_TABLES: "Cycles waiting for tables to be built.",
    Register.STALL_SCORING: "Cycles waiting for the scorer, or for the pipeline to empty.",
    Register.STALL_OUTPUT: "Cycles reading out sums, or waiting for results to be written.",
}
_OUTPUTS = {
    Output.LABELS: "The class index. A sliced model needs room for scores, which add up in place first.",
    Output.SCORES: "Every score, then the class index.",
    Output.CODES: "`score_dims` codes a word, from bit 0, where 1 is +1. Each slice has a region.",
    Output.SUMS: "A sum for each dimension. Each slice has a region.",
}
_FIELDS = {
    "start": "Start a job. Ignored while one runs.",
    "abort": "Stop the job, once its bursts have finished.",
    "output": "What to return: see [Results](#results).",
    "unsigned": "The samples are uint8, and stand for their value less 128.",
    "keep_model": "The model is unchanged, so do not read it again if it is all on the chip.",
    "busy": "A job runs, or is stopping.",
    **{fault: f"{message.capitalize()}." for fault, message in registers.FAULTS.items()},
}


def _table(titles: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> str:
    lines = [titles, ("---",) * len(titles), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _spans(fields: Fields) -> dict[str, str]:
    return {
        name: f"{low + fields[name] - 1}:{low}" if fields[name] > 1 else str(low)
        for name, low in field_shifts(fields).items()
    }


def _described(fields: Fields) -> str:
    rows = ((span, f"`{name}`", _FIELDS[name]) for name, span in _spans(fields).items())
    return _table(("Bits", "Field", "Meaning"), rows)


def _listed(fields: Fields) -> str:
    return ", ".join(f"`{name}` {span}" for name, span in _spans(fields).items())


def _access(register: Register) -> str:
    if register == Register.COMMAND:
        return "write"
    return "read, write" if register in registers.JOB_REGISTERS else "read"


def page() -> str:
    rows = ((f"`0x{r.value:02X}`", f"`{r.name}`", _access(r), _REGISTERS[r]) for r in Register)
    outputs = ((output.value, output.name.lower(), _OUTPUTS[output]) for output in Output)
    return f"""\
# Registers and memory layout

<!-- Written by scripts/register_map.py. -->

For writing a driver of your own. `hdloom build --core` writes the same constants as a C header.

Registers are 32 bits wide, in a window of {1 << registers.ADDRESS_BITS:,} bytes. Any other address reads as \
zero and ignores writes.

{_table(("Offset", "Register", "Access", "Meaning"), rows)}

To run a job, write the five job registers and `COMMAND`, then poll `STATUS`. The five are copied at the
start, so the next job's can be written while one runs. The counters restart with each job.

## COMMAND

{_described(registers.COMMAND_FIELDS)}

## STATUS

{_described(registers.STATUS_FIELDS)}

`OUTSTANDING` holds {_listed(registers.OUTSTANDING_FIELDS)}.
The port levels hold {_listed(registers.PORT_LEVEL_FIELDS)}.

## Results

A row of little-endian 32-bit words for each sample. A region is padded to whole bursts.

{_table(("`output`", "Name", "A row holds"), outputs)}

## The packed model

`hdloom.core.model_image.pack_model(model.integer, config)` gives the bytes, which depend on the
configuration. They are the slices, one after another.

Each has a header of {HEADER_BEATS * BEAT_BYTES} bytes, then thresholds, class biases, class weights and
encoder weights, with every word padded to {BEAT_BYTES} bytes. The header's bits:

{_table(("Bits", "Field"), ((span, f"`{name}`") for name, span in _spans(HEADER_FIELDS).items()))}
"""


if __name__ == "__main__":
    write_atomically(PAGE, page().encode())

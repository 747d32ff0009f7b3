"""A build's parameters, its implementation result, and the names of the files that its stages exchange."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from hdloom.core.config import Config
from hdloom.core.registers import HARDWARE_ID
from hdloom.support.errors import InputError
from hdloom_hw.flow.board import Board
from hdloom_hw.flow.netlist import Resources

TOP_MODULE_NAME = "hdloom_top"
CONSTRAINTS_FILE_NAME = "hdloom.xdc"
PLAN_FILE_NAME = "plan.json"
# The toolchain's output. It is copied to BITSTREAM_FILE_NAME only when the manifest is written.
RAW_BITSTREAM_FILE_NAME = "routed.bit"
BITSTREAM_FILE_NAME = "hdloom.bit"


@dataclass(frozen=True)
class BuildPlan:
    """The parameters of a build. The field names are keys of `plan.json`."""

    config: Config
    board: Board
    toolchain: str  # "vivado" or "openxc7"
    clock_mhz: float

    def to_json(self) -> str:
        """Return the text of `plan.json`, which also records `HARDWARE_ID`."""
        return json.dumps(asdict(self) | {"hardware_id": HARDWARE_ID}, indent=2) + "\n"

    @classmethod
    def from_directory(cls, output_directory: Path) -> BuildPlan:
        """Read `plan.json`. Raise `InputError` if it is missing, invalid or for another `HARDWARE_ID`."""
        try:
            document = json.loads((output_directory / PLAN_FILE_NAME).read_bytes())
            if (hardware_id := document.pop("hardware_id")) != HARDWARE_ID:
                raise ValueError(f"hardware_id is {hardware_id!r}, expected {HARDWARE_ID}")
            return cls(
                Config(**document["config"]),
                Board(**document["board"]),
                document["toolchain"],
                float(document["clock_mhz"]),
            )
        except (FileNotFoundError, AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{output_directory} is not an output directory of this version of `hdloom build`: "
                f"{PLAN_FILE_NAME} is missing or incompatible"
            ) from error


@dataclass(frozen=True)
class ImplementationResult:
    """The resource usage and timing of a placed and routed design."""

    resources: Resources
    fmax_mhz: float  # as the toolchain reports it
    safe_clock_mhz: float  # derated for delays that the toolchain's timing analysis omits

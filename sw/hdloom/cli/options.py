"""Arguments and options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hdloom.core.config import CONFIGS
from hdloom.core.config_file import resolve_config
from hdloom.core.limits import WEIGHT_BITS
from hdloom.driver.board.options import DEFAULT_BITSTREAM, GP0_ADDRESS

Command = Callable[..., Any]

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
DEVICE_BACKENDS = ("verilator", "icarus", "pynq")

model_argument = click.argument("model_path", metavar="MODEL", type=EXISTING_FILE)
data_argument = click.argument("data_path", metavar="DATA", type=EXISTING_FILE)
label_option = click.option(
    "--label",
    metavar="COLUMN",
    help="The label column: a name, a 1-based position, first or last. In an .npz file, the label array.",
)
weight_bits_option = click.option(
    "--weight-bits",
    type=click.Choice([str(bits) for bits in WEIGHT_BITS]),
    default="8",
    show_default=True,
    callback=lambda context, parameter, value: int(value),
    help="The bit width of the encoder weights. Narrower weights run faster on the accelerator.",
)
backend_option = click.option(
    "--backend",
    type=click.Choice(("reference", *DEVICE_BACKENDS)),
    default="reference",
    show_default=True,
    help="The inference back end: NumPy (reference), the simulated accelerator (verilator, icarus), "
    "or the FPGA of this board (pynq).",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def make_config_option(default_help: str, default: str | None = None) -> Callable[[Command], Command]:
    """Return `--config`, which passes a `Config`, or None if it is absent and there is no `default`."""
    return click.option(
        "--config",
        metavar="NAME|FILE",
        default=default,
        callback=lambda context, parameter, value: None if value is None else resolve_config(value),
        help=f"The hardware configuration: {', '.join(CONFIGS)}, or a TOML file.  [default: {default_help}]",
    )


# For commands that open a back end, which selects the default.
config_option = make_config_option("z7020; tiny on icarus; the manifest's on pynq")
# For commands that always need a `Config`.
hardware_option = make_config_option("z7020", default="z7020")


def compose_decorators(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Return one decorator that is equivalent to stacking `decorators`, the first outermost."""

    def apply_decorators(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply_decorators


def _parse_address(text: str | int) -> int:
    return int(str(text), 0)


# A command collects these as keyword arguments, and passes them to `Accelerator` or `open_driver`.
board_options = compose_decorators(
    click.option(
        "--bitstream",
        type=EXISTING_FILE,
        help=f"(pynq) The bitstream, with its manifest in the same directory.  "
        f"[default: {DEFAULT_BITSTREAM}]",
    ),
    click.option(
        "--clock",
        "clock_mhz",
        type=float,
        metavar="MHZ",
        help="(pynq) The clock frequency, at most the manifest's.  [default: the manifest's]",
    ),
    click.option(
        "--base-address",
        type=_parse_address,
        metavar="ADDRESS",
        default=hex(GP0_ADDRESS),
        show_default=True,
        help="(pynq) The physical base address of the accelerator's registers.",
    ),
    click.option(
        "--download/--no-download",
        default=True,
        help="(pynq) Program the FPGA with the bitstream, or use the design that is already loaded.  "
        "[default: download]",
    ),
)

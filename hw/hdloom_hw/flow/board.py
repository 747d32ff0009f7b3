"""Board definitions, and the XDC constraints generated from them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amaranth_boards.arty_z7 import ArtyZ720Platform

from hdloom.support.errors import InputError
from hdloom.support.toml_file import normalise_keys, read_toml
from hdloom_hw.flow.parts import get_device
from hdloom_hw.zynq.top import CLOCK_NET

_STATUS_LED_COUNT = 3


class PynqZ1Platform(ArtyZ720Platform):
    """The PYNQ-Z1: the Arty Z7-20's part and pins, without the 125 MHz clock from the Ethernet PHY."""

    default_clk = None
    resources = tuple(resource for resource in ArtyZ720Platform.resources if resource.name != "clk125")


class PynqZ2Platform(PynqZ1Platform):
    """The PYNQ-Z2: the PYNQ-Z1's part. Only the LED, button and switch pins are known to match."""

    resources = tuple(
        resource
        for resource in PynqZ1Platform.resources
        if resource.name in ("led", "rgb_led", "button", "switch")
    )
    connectors = ()


PLATFORMS = {"pynq-z1": PynqZ1Platform, "pynq-z2": PynqZ2Platform}


@dataclass(frozen=True)
class Board:
    """An FPGA part and its status LED pins. The field names are keys of `plan.json`."""

    name: str
    part: str
    leds: tuple[str, ...] = ()
    io_standard: str = "LVCMOS33"

    def __post_init__(self) -> None:
        # These values are interpolated into Tcl and command lines, so validate them to prevent injection.
        get_device(self.part)
        for description, pattern, values, example in (
            ("pin", r"[A-Z]{1,2}\d{1,2}", self.leds, "R14"),
            ("io_standard", r"[A-Z][A-Z0-9_]*", [self.io_standard], "LVCMOS33"),
        ):
            for value in values:
                if not isinstance(value, str) or not re.fullmatch(pattern, value, re.ASCII):
                    raise InputError(f"{value!r} is not a Zynq-7000 {description}, such as {example}")
        if len(self.leds) > _STATUS_LED_COUNT or len(set(self.leds)) < len(self.leds):
            raise InputError(
                f"leds must list at most {_STATUS_LED_COUNT} distinct pins, got {list(self.leds)}"
            )

    def generate_constraints(self, clock_mhz: float) -> str:
        """Return the XDC text that constrains the clock period and the LED pins."""
        lines = [
            "# With no block design, nothing else constrains FCLK0.",
            f"create_clock -name {CLOCK_NET} -period {1000 / clock_mhz:.3f} [get_nets {CLOCK_NET}]",
        ]
        for index, pin in enumerate(self.leds):
            lines += [
                f"set_property PACKAGE_PIN {pin} [get_ports led{index}]",
                f"set_property IOSTANDARD {self.io_standard} [get_ports led{index}]",
            ]
        return "\n".join(lines) + "\n"


def _make_board(name: str, platform: type[ArtyZ720Platform]) -> Board:
    leds = [resource.ios[0].names[0] for resource in platform.resources if resource.name == "led"]
    return Board(
        name, f"{platform.device}{platform.package}-{platform.speed}", tuple(leds[:_STATUS_LED_COUNT])
    )


BOARDS = {
    **{name: _make_board(name, platform) for name, platform in PLATFORMS.items()},
    # amaranth-boards has no Zybo. The pins are from Digilent's Zybo-Z7-Master.xdc.
    "zybo-z7-10": Board("zybo-z7-10", "xc7z010clg400-1", ("M14", "M15", "G14")),
}


def resolve_board(name: str) -> Board:
    """Return the built-in board called `name`, or else read the TOML file at the path `name`."""
    if name.lower() in BOARDS:
        return BOARDS[name.lower()]
    path = Path(name)
    if not path.is_file():
        raise InputError(
            f"unknown board {name!r}: expected one of {', '.join(BOARDS)}, or the path of a TOML file"
        )
    return read_toml(path, lambda table: _parse_board(normalise_keys(table), path.stem))


def _parse_board(settings: dict[str, Any], name: str) -> Board:
    part, leds = settings.pop("part", None), settings.pop("leds", [])
    io_standard = settings.pop("io_standard", Board.io_standard)
    if part is None or settings or not isinstance(leds, list):
        raise InputError(
            "a board file requires `part`; its only optional keys are `leds` (a pin list) and `io_standard`"
        )
    part = re.sub(r"^[^-]*", lambda device_match: device_match[0].lower(), str(part).strip())
    return Board(name, part, tuple(str(pin).strip().upper() for pin in leds), str(io_standard).upper())

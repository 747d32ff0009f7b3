"""The Zynq-7000 devices, with their capacities from AMD's data sheet DS190."""

import re
from dataclasses import dataclass

from hdloom.support.errors import InputError


@dataclass(frozen=True)
class Device:
    """The resource capacity of a Zynq-7000 device."""

    luts: int
    bram36: int
    dsps: int
    die: str  # the device whose chip database describes this one


_DEVICES = {
    "7z007s": Device(14_400, 50, 66, "xc7z010"),
    "7z012s": Device(34_400, 72, 120, "xc7z015"),
    "7z014s": Device(40_600, 107, 170, "xc7z020"),
    "7z010": Device(17_600, 60, 80, "xc7z010"),
    "7z015": Device(46_200, 95, 160, "xc7z015"),
    "7z020": Device(53_200, 140, 220, "xc7z020"),
    "7z030": Device(78_600, 265, 400, "xc7z030"),
    "7z035": Device(171_900, 500, 900, "xc7z045"),
    "7z045": Device(218_600, 545, 900, "xc7z045"),
    "7z100": Device(277_400, 755, 2020, "xc7z100"),
}
_PART_PATTERN = re.compile(rf"x[caq]({'|'.join(_DEVICES)})[a-z]{{2,4}}\d{{3,4}}-\d[A-Za-z]?", re.ASCII)


def get_device(part: str) -> Device:
    """Return the device of `part`, a name with package and speed grade such as `xc7z020clg400-1`."""
    match = _PART_PATTERN.fullmatch(part)
    if match is None:
        raise InputError(f"{part!r} is not a Zynq-7000 part, such as xc7z020clg484-1")
    return _DEVICES[match[1]]

"""The Python version required by code that does not run on the board."""

import sys

from hdloom.support.errors import MissingExtraError

MIN_HOST_PYTHON = (3, 14)


def check_host_python(feature: str) -> None:
    """Raise `MissingExtraError`, naming `feature`, if the interpreter is older than `MIN_HOST_PYTHON`."""
    if sys.version_info < MIN_HOST_PYTHON:
        required, actual = (
            ".".join(map(str, version[:2])) for version in (MIN_HOST_PYTHON, sys.version_info)
        )
        raise MissingExtraError(
            f"{feature} needs Python {required} or newer, and this is Python {actual}. It does not run on "
            "the board. In a clone of hdloom, `scripts/run hdloom` installs the required Python"
        )

"""Open a back end by name. The simulators register in the entry point group "hdloom.backends"."""

from __future__ import annotations

from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from hdloom.core.config import Config
from hdloom.core.config_file import resolve_config
from hdloom.driver.board.options import BoardOptions
from hdloom.driver.device import Device
from hdloom.driver.driver import Driver
from hdloom.support.errors import DeviceError, InputError
from hdloom.support.interpreter import check_host_python
from hdloom.support.optional_dependencies import explain_missing_extras

_ENTRY_POINT_GROUP = "hdloom.backends"
_DEFAULT_CONFIG_BY_SIMULATOR = {"verilator": "z7020", "icarus": "tiny"}


def open_driver(
    backend: str,
    config: str | Config | None = None,
    *,
    progress: bool = False,
    waveform_path: Path | None = None,
    **board: Any,
) -> Driver:
    """Open a driver on `backend`: "verilator", "icarus" or "pynq".

    `board` holds fields of `BoardOptions`. A simulator records every cycle in the VCD file `waveform_path`.
    """
    options = BoardOptions(**board)
    options.check_backend(backend)
    if backend == "pynq":
        if waveform_path:
            raise InputError("only a simulator can write waveforms: use verilator or icarus")
        # Deferred because it imports filelock, which is slow to import and which no other back end needs.
        from hdloom.driver.board.pynq_device import open_pynq

        return open_pynq(config, options, progress)
    if backend not in _DEFAULT_CONFIG_BY_SIMULATOR:
        raise InputError(f"unknown backend {backend!r}: choose from reference, verilator, icarus, pynq")
    check_host_python(f"the {backend} back end")
    with explain_missing_extras():
        open_device = _load_entry_point(backend)
        resolved_config = resolve_config(config or _DEFAULT_CONFIG_BY_SIMULATOR[backend])
        if waveform_path:
            _create_waveform_file(waveform_path)
        return Driver(open_device(resolved_config, waveform_path), resolved_config, progress=progress)


def _load_entry_point(backend: str) -> Callable[[Config, Path | None], Device]:
    for entry_point in entry_points(group=_ENTRY_POINT_GROUP, name=backend):
        return entry_point.load()
    raise DeviceError(f"entry point group {_ENTRY_POINT_GROUP!r} has no {backend!r}: reinstall hdloom")


def _create_waveform_file(path: Path) -> None:
    """Create an empty file to check that `path` is writable: the simulators ignore write failures."""
    if path.suffix.lower() != ".vcd":
        raise InputError(f"{path}: a waveform file's name must end in .vcd")
    path.write_bytes(b"")

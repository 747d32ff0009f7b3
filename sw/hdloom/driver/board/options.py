"""Options of the `pynq` back end."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from hdloom.core.config import Config
from hdloom.core.config_file import resolve_config
from hdloom.core.manifest import Manifest
from hdloom.core.registers import ADDRESS_BITS
from hdloom.support.errors import InputError

DEFAULT_BITSTREAM = "hdloom.bit"
REGISTER_BYTES = 1 << ADDRESS_BITS
# Aligned base addresses within the Zynq's two general-purpose AXI master ports.
_GP0_BASE_ADDRESSES = range(0x4000_0000, 0x8000_0000, REGISTER_BYTES)
_GP0_AND_GP1_BASE_ADDRESSES = range(_GP0_BASE_ADDRESSES.start, 0xC000_0000, REGISTER_BYTES)
GP0_ADDRESS = _GP0_BASE_ADDRESSES.start


@dataclass(frozen=True)
class BoardOptions:
    """The bitstream, clock and register address with which to open the accelerator on a board."""

    bitstream: str | os.PathLike[str] | None = None  # default: hdloom.bit in the working directory
    clock_mhz: float | None = None  # upper limit on the clock; default: the manifest's frequency
    base_address: int = GP0_ADDRESS
    download: bool = True  # False leaves the FPGA and its clock unchanged
    count_cycles: bool = False  # see `Driver`

    def check_backend(self, backend: str) -> None:
        """Raise `InputError` if an option that only "pynq" supports is set for another `backend`."""
        if backend != "pynq" and self != BoardOptions(count_cycles=self.count_cycles):
            raise InputError(
                f"bitstream, clock_mhz, base_address and download are options of pynq, not of {backend}"
            )

    @property
    def bitstream_path(self) -> Path:
        """The path in `bitstream`, or the default."""
        return Path(self.bitstream or DEFAULT_BITSTREAM)

    def read_manifest(self) -> Manifest | None:
        """Return the bitstream's manifest, or None for a custom design that the user has already loaded."""
        if self.bitstream is None:
            if not self.download:
                return None
            if not self.bitstream_path.exists():
                raise InputError(
                    f"there is no {DEFAULT_BITSTREAM} in the working directory: "
                    "give the bitstream's path with --bitstream. `hdloom build` creates one"
                )
        return Manifest.read_sidecar(self.bitstream_path)

    def select_config(self, config: str | Config | None, manifest: Manifest | None) -> Config:
        """Validate the options against `config` and `manifest`, and return the expected configuration."""
        # An access that gets no response hangs the board, and hdloom's own top level responds only on GP0.
        addresses = _GP0_BASE_ADDRESSES if manifest else _GP0_AND_GP1_BASE_ADDRESSES
        if self.base_address not in addresses:
            raise InputError(
                f"base_address must be a multiple of {addresses.step:#x} "
                f"from {addresses[0]:#x} to {addresses[-1]:#x}"
            )
        if self.clock_mhz is not None and not self.download:
            raise InputError(f"clock_mhz={self.clock_mhz} can only be set with a download")
        if manifest is None:
            if config is None:
                raise InputError("without a download, specify the IP core's configuration with --config")
            return resolve_config(config)
        if config is not None and resolve_config(config) != manifest.config:
            raise InputError(
                f"{self.bitstream_path} was built as {manifest.config.name!r}, "
                f"not {resolve_config(config).name!r}. Omit config: the manifest supplies it"
            )
        if self.clock_mhz is not None and not 0 < round(self.clock_mhz, 2) <= round(manifest.clock_mhz, 2):
            raise InputError(
                f"clock_mhz={self.clock_mhz:g} is out of range: "
                f"the bitstream runs at up to {manifest.clock_mhz:.2f} MHz"
            )
        return manifest.config

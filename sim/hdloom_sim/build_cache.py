"""Generated Verilog and compiled simulators, cached by a hash of their sources."""

import hashlib
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path

import hdloom.core
import hdloom_hw
from hdloom.core.config import Config
from hdloom.support.progress import show_elapsed_time
from hdloom_hw.flow.cache import ensure_cache_directory

MONITORED_TOP_NAME = "hdloom_monitored_top"

_HARDWARE_DIRECTORY = Path(hdloom_hw.__file__).parent
_GATEWARE_DIRECTORY = _HARDWARE_DIRECTORY / "gateware"
_VERILOG_WRITER_PATH = _HARDWARE_DIRECTORY / "flow" / "verilog.py"


def get_cached_build(
    kind: str, source_paths: Iterable[Path], settings: str, build: Callable[[Path], None]
) -> Path:
    """Return the cache directory for these sources and `settings`. On a cache miss, `build` populates it."""
    digest = hashlib.sha256(settings.encode())
    for source_path in source_paths:
        digest.update(source_path.read_bytes())
    return ensure_cache_directory(f"{kind}-{digest.hexdigest()[:16]}", build)


def generate_accelerator_verilog(config: Config) -> list[Path]:
    """Return the paths of the accelerator's Verilog for `config`, generating it on a cache miss."""

    def convert_design() -> dict[str, str]:
        # Deferred so that a cache hit does not import Amaranth.
        from hdloom_hw.flow.verilog import generate_simulation_verilog

        return generate_simulation_verilog(config)

    source_paths = [
        *sorted(Path(hdloom.core.__file__).parent.glob("*.py")),
        *sorted(_GATEWARE_DIRECTORY.rglob("*.py")),
    ]
    return _get_cached_verilog(config.name, source_paths, str(config.fingerprint), convert_design)


def generate_monitor_verilog() -> list[Path]:
    """Return the paths of `MonitoredTop`'s Verilog, which wraps any configuration or its netlist."""

    def convert_design() -> dict[str, str]:
        # Deferred so that a cache hit does not import Amaranth.
        from hdloom_hw.flow.verilog import generate_portable_verilog
        from hdloom_sim.monitors.monitored_top import MonitoredTop

        return generate_portable_verilog(MonitoredTop(), MONITORED_TOP_NAME)

    source_paths = [
        *sorted(Path(__file__).with_name("monitors").glob("*.py")),
        *sorted(_GATEWARE_DIRECTORY.rglob("*.py")),
        Path(hdloom.core.__file__).with_name("config.py"),
    ]
    return _get_cached_verilog("the bus monitors", source_paths, MONITORED_TOP_NAME, convert_design)


def _get_cached_verilog(
    description: str, source_paths: list[Path], settings: str, convert_design: Callable[[], dict[str, str]]
) -> list[Path]:
    def write_files(build_directory: Path) -> None:
        with show_elapsed_time(f"Generating Verilog for {description} (once)"):
            for file_name, text in convert_design().items():
                (build_directory / file_name).write_text(text)

    cache_directory = get_cached_build(
        "verilog", [*source_paths, _VERILOG_WRITER_PATH], f"{settings} {version('amaranth')}", write_files
    )
    return sorted(cache_directory.glob("*.v"))

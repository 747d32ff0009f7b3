"""Build and download the wheels that install hdloom on a PYNQ image."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from importlib import metadata, util
from pathlib import Path

from distlib.wheel import Wheel

from hdloom.support.errors import ToolError
from hdloom.support.progress import show_elapsed_time

INSTALLER_FILE_NAME = "install.sh"
_INSTALLER_SCRIPT = """\
#!/bin/sh
# Installs hdloom on a PYNQ board, without network access. As root: sh install.sh [PYTHON]
set -eu
cd "$(dirname "$0")"
install="-m pip install --disable-pip-version-check --no-index --find-links wheels"
"${1:-python3}" $install wheels/hdloom-*.whl
# pip keeps an installed hdloom that has the same version, even if its code differs.
"${1:-python3}" $install --quiet --no-deps --force-reinstall wheels/hdloom-*.whl
"""

_PACKAGES = ("hdloom", "hdloom_hw", "hdloom_sim")
_METADATA_FILE_NAMES = ("METADATA", "entry_points.txt", "licenses/LICENSE")
_BOARD_PIP_OPTIONS = (
    "--python-version",
    "3.10",
    "--implementation",
    "cp",
    "--platform",
    "manylinux2014_armv7l",
)


def write_wheels(bundle_directory: Path) -> None:
    """Write the install script and the `wheels` subdirectory into `bundle_directory`."""
    (bundle_directory / INSTALLER_FILE_NAME).write_bytes(_INSTALLER_SCRIPT.encode())
    wheel_directory = bundle_directory / "wheels"
    wheel_directory.mkdir()
    _build_hdloom_wheel(wheel_directory)
    _download_dependencies(wheel_directory)


def _build_hdloom_wheel(wheel_directory: Path) -> None:
    """Package the running code, so that the board gets the version that created the model."""
    distribution = metadata.distribution("hdloom")
    with tempfile.TemporaryDirectory() as staging_directory:
        for package in _PACKAGES:
            spec = util.find_spec(package)
            assert spec and spec.origin
            shutil.copytree(
                Path(spec.origin).parent,
                Path(staging_directory, package),
                ignore=shutil.ignore_patterns(".*", "__pycache__"),
                # Do not copy modification times: the ZIP format cannot store those before 1980.
                copy_function=shutil.copyfile,
            )
        for file_name in _METADATA_FILE_NAMES:
            path = Path(staging_directory, f"hdloom-{distribution.version}.dist-info", file_name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes((distribution.read_text(file_name) or "").encode())
        wheel = Wheel()
        wheel.name, wheel.version, wheel.dirname = "hdloom", distribution.version, str(wheel_directory)
        wheel.build({"purelib": staging_directory}, tags={"pyver": ["py3"]}, wheel_version=(1, 0))


def _download_dependencies(wheel_directory: Path) -> None:
    """Download the base dependencies except NumPy, which every image has and which has no armv7l wheel."""
    requirements = [
        requirement
        for requirement in metadata.requires("hdloom") or ()
        if "extra" not in requirement and "numpy" not in requirement
    ]
    pip_command = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--no-deps",
        "--only-binary",
        ":all:",
        "--no-input",
    ]
    with show_elapsed_time("Downloading the board's wheels"):
        completed_process = subprocess.run(
            [*pip_command, *_BOARD_PIP_OPTIONS, "--dest", str(wheel_directory), *requirements],
            capture_output=True,
        )
    if completed_process.returncode:
        stderr_lines = completed_process.stderr.decode(errors="replace").strip().splitlines()[-3:]
        raise ToolError(
            "\n".join(["pip could not download the board's wheels. Check the network.", *stderr_lines])
        )

import subprocess
import sys
from importlib import metadata

from hdloom.bundle import wheels


def test_wheel_installs_console_script_entry_points_and_data_files(tmp_path, monkeypatch):
    monkeypatch.setattr(wheels, "_download_dependencies", lambda wheel_directory: None)
    wheels.write_wheels(tmp_path)
    (wheel_path,) = (tmp_path / "wheels").iterdir()
    assert wheel_path.name == f"hdloom-{metadata.version('hdloom')}-py3-none-any.whl"

    target_directory = tmp_path / "target"
    pip_options = ["--no-index", "--no-deps", "--no-compile", "--target", target_directory]
    subprocess.run([sys.executable, "-m", "pip", "install", *pip_options, wheel_path], check=True)

    (distribution,) = metadata.distributions(path=[str(target_directory)])
    assert distribution.entry_points.select(group="hdloom.backends").names == {"icarus", "verilator"}
    assert distribution.read_text("licenses/LICENSE")
    for relative_path in (
        "bin/hdloom",
        "hdloom/py.typed",
        "hdloom/taste/example/teas.csv",
        "hdloom_hw/__init__.py",
        "hdloom_sim/verilator_harness.cpp",
    ):
        assert (target_directory / relative_path).is_file()
    assert not list(target_directory.rglob("__pycache__"))

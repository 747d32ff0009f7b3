"""The openXC7 flow, with fake tools in the directory layout of each distribution."""

import json
import os
from types import SimpleNamespace

import pytest

from hdloom.core.manifest import Manifest
from hdloom_hw.flow import openxc7
from hdloom_hw.flow.netlist import Resources

OPENXC7_OPTION = ("--toolchain", "openxc7")
HIMBAECHEL_HELP = "--json arg\n--device arg\n--chipdb arg\n-o [ --vopt ] arg"
XILINX_HELP = "--json arg\n--chipdb arg name of device database\n--xdc arg\n--fasm arg"
NIX_SHIM = "sys.exit('shim: --chipdb is required')"
XRAY_DATABASE = "share/nextpnr/external/prjxray-db"


def make_nextpnr_script(help_text, fmax_mhz=130):
    """Return the source of a fake nextpnr that reports `fmax_mhz` after routing."""
    return f"""
if sys.argv[-1] in ("--help", "help"):
    print({help_text!r}, file=sys.stderr)
    sys.exit()
for mhz in (150, {fmax_mhz}):
    print(f"Info: Max frequency for clock 'clk': {{mhz}} MHz", file=sys.stderr)
"""


def create_file(path):
    """Create an empty file and its parent directories."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()


@pytest.fixture(autouse=True)
def fake_synthesis(monkeypatch, stub_verilog):
    """Replace Yosys and the placer. Tests set `luts` and read `placer_calls`."""
    state = SimpleNamespace(luts=17_000, placer_calls=[])
    netlist = SimpleNamespace(count_resources=lambda: Resources(state.luts, 2, 3, 0))
    monkeypatch.setattr(openxc7, "find_tool", lambda name: None)
    monkeypatch.setattr(openxc7, "place_netlist", lambda *arguments: state.placer_calls.append(arguments))
    monkeypatch.setattr(openxc7, "run_synthesis", lambda *arguments: netlist)
    return state


@pytest.fixture
def install_toolchain(fake_program, tmp_path):
    """Return a function that installs fake programs and empty databases under `prefix`."""

    def install_files(programs, chip_database, prefix=tmp_path):
        assemblers = {
            "fasm2frames": "print('frames')",
            "xc7frames2bit": "open(sys.argv[6], 'w').write(open(sys.argv[4]).read().upper())",
            "fpga-as": "print('corrupt')",
        }
        for name, body in (programs | assemblers).items():
            fake_program(name, body, prefix / "bin")
        for part in ("xc7z020clg400-1", "xc7z010clg400-1"):
            create_file(prefix / XRAY_DATABASE / "zynq7" / part / "part.yaml")
        create_file(prefix / chip_database)

    return install_files


@pytest.mark.parametrize(
    ("prefix", "chip_database"),
    [
        (".", "share/nextpnr/himbaechel/xilinx/chipdb-xc7z020.bin"),
        (".", "chipdb/chipdb-xc7z020.bin"),
        (".apio/packages/openxc7", "share/nextpnr/himbaechel/xilinx/chipdb-xc7z020.bin"),
    ],
    ids=["release", "older release", "apio"],
)
def test_himbaechel_is_detected_under_other_name(
    run_build, install_toolchain, fake_synthesis, tmp_path, output_directory, prefix, chip_database
):
    install_toolchain(
        {"nextpnr-xilinx": make_nextpnr_script(HIMBAECHEL_HELP)}, chip_database, tmp_path / prefix
    )
    report = run_build(*OPENXC7_OPTION, config=None)
    assert (report["fmax_mhz"], report["clock_mhz"], report["timing_met"]) == (130, 100, True)
    assert (output_directory / "hdloom.bit").read_text() == "FRAMES\n"
    assert Manifest.read_sidecar(output_directory / "hdloom.bit").config.name == "z7020-small"
    arguments = (output_directory / "nextpnr-xilinx.arguments").read_text()
    assert f"--chipdb {tmp_path / prefix / chip_database} --freq 125 " in arguments
    assert arguments.endswith(
        "--placer static --device xc7z020clg400-1 --json netlist.json -o xdc=hdloom.xdc -o fasm=hdloom.fasm\n"
    )
    assert fake_synthesis.placer_calls == []
    assert not (output_directory / "fpga-as.arguments").exists()


def test_carry_chains_use_both_slices_if_supported(run_build, install_toolchain, output_directory):
    nextpnr = make_nextpnr_script(f"{HIMBAECHEL_HELP}\n--vopt carry-both-slices=<arg>")
    install_toolchain({"nextpnr-xilinx": nextpnr}, "chipdb/chipdb-xc7z020.bin")
    run_build(*OPENXC7_OPTION, config=None)
    assert (output_directory / "nextpnr-xilinx.arguments").read_text().endswith("-o carry-both-slices=1\n")


@pytest.mark.parametrize("command", ["nix build", "nix shell", "docker"])
def test_nix_shim_is_bypassed_and_separate_chip_database_is_found(
    run_build,
    run_failing_build,
    install_toolchain,
    fake_program,
    monkeypatch,
    tmp_path,
    output_directory,
    command,
):
    package = tmp_path / "store" / "chipdb"
    programs = {"nextpnr-xilinx": NIX_SHIM, "nextpnr-himbaechel": make_nextpnr_script(HIMBAECHEL_HELP)}
    install_toolchain(programs, package / "chipdb-xc7z020.bin", tmp_path / "store" / "nextpnr")
    for program in (tmp_path / "store" / "nextpnr" / "bin").iterdir():
        (tmp_path / "bin" / program.name).symlink_to(program)
    assert "nix build FLAKE#nextpnr-xilinx-chipdb.zynq7" in run_failing_build(*OPENXC7_OPTION, config=None)

    if command == "nix build":
        (tmp_path / "result").symlink_to(package)
    elif command == "nix shell":
        fake_program("get_chipdb_zynq7.sh", directory=package / "bin")
        monkeypatch.setenv("PATH", str(package / "bin"), prepend=os.pathsep)
    else:
        monkeypatch.setenv("ZYNQ7_CHIPDB", str(package))
    run_build(*OPENXC7_OPTION, config=None)
    arguments = (output_directory / "nextpnr-himbaechel.arguments").read_text().split()
    assert (package / "chipdb-xc7z020.bin").samefile(arguments[arguments.index("--chipdb") + 1])


def test_nextpnr_xilinx_receives_placed_design_and_clock_is_derated(
    run_build, install_toolchain, fake_program, fake_synthesis, tmp_path, output_directory
):
    prefix = tmp_path / ".apio" / "packages" / "openxc7"
    install_toolchain(
        {"nextpnr-xilinx": make_nextpnr_script(XILINX_HELP, 110)}, "chipdb/xc7z020clg400.bin", prefix
    )
    # Another toolchain's build, for other FPGA families.
    fake_program("nextpnr-himbaechel", make_nextpnr_script(HIMBAECHEL_HELP))
    fake_synthesis.luts = 40_000
    assert not run_build(*OPENXC7_OPTION, config=None)["timing_met"]
    manifest = Manifest.read_sidecar(output_directory / "hdloom.bit")
    assert (manifest.config.name, manifest.clock_mhz) == ("z7020-open", pytest.approx(1000 / 12))
    packing, routing = (output_directory / "nextpnr-xilinx.arguments").read_text().splitlines()
    assert "--pack-only" in packing and "--no-pack" in routing
    assert len(fake_synthesis.placer_calls) == 1


def test_nextpnr_xilinx_places_small_design_itself(
    run_build, install_toolchain, fake_synthesis, output_directory
):
    install_toolchain({"nextpnr-xilinx": make_nextpnr_script(XILINX_HELP)}, "chipdb/xc7z020clg400.bin")
    run_build(*OPENXC7_OPTION, config="z7020-small")
    arguments = (output_directory / "nextpnr-xilinx.arguments").read_text()
    assert arguments.endswith("--json netlist.json --xdc hdloom.xdc --fasm hdloom.fasm\n")
    assert fake_synthesis.placer_calls == []


def test_zybo_build_selects_xc7z010_chip_database_and_config(
    run_build, run_failing_build, install_toolchain, fake_synthesis, output_directory
):
    install_toolchain(
        {"nextpnr-himbaechel": make_nextpnr_script(HIMBAECHEL_HELP)}, "chipdb/chipdb-xc7z010.bin"
    )
    run_build(*OPENXC7_OPTION, "--board", "zybo-z7-10", config=None)
    assert Manifest.read_sidecar(output_directory / "hdloom.bit").config.name == "z7010-open"

    fake_synthesis.luts = 17_601
    message = run_failing_build(*OPENXC7_OPTION, "--board", "zybo-z7-10", config=None)
    assert "17,601 LUTs of 17,600 (synthesised)" in message


def test_missing_dependency_is_reported_before_writing_output(
    run_failing_build, fake_program, tmp_path, output_directory
):
    fake_program("fpga-as")
    for program in ("nextpnr-xilinx", "fasm2frames", "xc7frames2bit"):
        assert program in run_failing_build(*OPENXC7_OPTION, config=None)
        fake_program(program, make_nextpnr_script(XILINX_HELP))
    assert "PRJXRAY_DB_DIR" in run_failing_build(*OPENXC7_OPTION, config=None)
    create_file(tmp_path / XRAY_DATABASE / "zynq7" / "xc7z020clg400-1" / "part.yaml")
    assert "ZYNQ7_CHIPDB" in run_failing_build(*OPENXC7_OPTION, config=None)
    assert not output_directory.exists()


@pytest.mark.parametrize("variable", ["PRJXRAY_DB_DIR", "ZYNQ7_CHIPDB"])
def test_invalid_database_environment_variable_is_rejected(
    run_failing_build, install_toolchain, monkeypatch, variable
):
    install_toolchain({"nextpnr-xilinx": make_nextpnr_script(XILINX_HELP)}, "chipdb/xc7z020clg400.bin")
    monkeypatch.setenv(variable, "absent")
    assert f"in absent. Set {variable}" in run_failing_build(*OPENXC7_OPTION, config=None)


def test_config_with_dsp_adders_is_rejected(run_failing_build, fake_program):
    assert "Use --config z7020-open" in run_failing_build(*OPENXC7_OPTION, config="z7020")


def test_verilog_stage_runs_without_toolchain(run_build, fake_program, output_directory):
    run_build(*OPENXC7_OPTION, "--until", "verilog", config=None)
    assert json.loads((output_directory / "plan.json").read_text())["config"]["name"] == "z7020-open"

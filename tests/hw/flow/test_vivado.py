"""The Vivado flow, with a fake executable that writes reports in Vivado's format."""

import json

import pytest
from click.testing import CliRunner

from hdloom.cli.main import main
from hdloom.core.manifest import Manifest

pytestmark = pytest.mark.usefixtures("stub_verilog")

UTILISATION_REPORT = """
|          Site Type         |  Used | Fixed | Prohibited | Available | Util% |
| Slice LUTs                 | 38123 |     0 |          0 |     53200 | 71.66 |
|   LUT as Logic             | 24000 |     0 |          0 |     53200 | 45.11 |
| Slice Registers            | 40001 |     0 |          0 |    106400 | 37.59 |
| Block RAM Tile    | 122.5 |     0 |          0 |       140 | 87.50 |
| DSPs           |  210 |     0 |          0 |       220 | 95.45 |
"""
TIMING_REPORT_TEMPLATE = """
------------------------------------------------
| Design Timing Summary
| ---------------------
------------------------------------------------

    WNS(ns)      TNS(ns)  TNS Failing Endpoints  TNS Total Endpoints      WHS(ns)      THS(ns)
    -------      -------  ---------------------  -------------------      -------      -------
     {setup}        0.000                      0                93621       {hold}        0.000
"""


def make_output_files(setup_slack="2.000", hold_slack="0.018"):
    """Return Vivado's output files as text by file name, for these slacks in nanoseconds."""
    timing = TIMING_REPORT_TEMPLATE.format(setup=setup_slack, hold=hold_slack)
    return {"utilization.rpt": UTILISATION_REPORT, "timing.rpt": timing, "routed.bit": "bits"}


def make_vivado_script(files):
    """Return the source of a fake Vivado that writes `files`."""
    return f"for name, text in {files!r}.items(): open(name, 'w').write(text)"


def test_manifest_records_reported_resources_and_clock(run_build, fake_program, output_directory):
    fake_program("vivado", make_vivado_script(make_output_files()))
    report = run_build()
    expected_resources = {"luts": 38123, "flip_flops": 40001, "bram36": 122.5, "dsps": 210}
    assert report.items() >= (expected_resources | {"fmax_mhz": 125, "timing_met": True}).items()
    manifest = Manifest.read_sidecar(output_directory / "hdloom.bit")
    assert (manifest.config.name, manifest.part, manifest.clock_mhz) == ("tiny", "xc7z020clg400-1", 100)
    assert manifest.resources == expected_resources


def test_clock_is_rounded_down_and_setup_violation_records_safe_clock(fake_program, output_directory):
    fake_program("vivado", make_vivado_script(make_output_files(setup_slack="-1.100")))
    # `run_cli` discards stderr, which holds the warning.
    arguments = ["build", "-o", str(output_directory), "--config", "tiny", "--json", "--clock", "150"]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert json.loads(result.stdout)["timing_met"] is False
    assert "-period 7.000" in (output_directory / "hdloom.xdc").read_text()
    assert "Timing was missed" in result.stderr
    assert Manifest.read_sidecar(output_directory / "hdloom.bit").clock_mhz == pytest.approx(1000 / 9)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (make_vivado_script(make_output_files(hold_slack="-0.050")), "hold time violation"),
        (make_vivado_script(make_output_files(setup_slack="NA")), "timing.rpt"),
        (make_vivado_script(make_output_files() | {"routed.bit": ""}), "empty"),
        ("print('ERROR: no licence'); sys.exit(1)", "no licence"),
    ],
    ids=["hold", "unconstrained", "empty", "crash"],
)
def test_failed_build_reports_cause_and_preserves_previous_bitstream(
    run_build, run_failing_build, fake_program, output_directory, script, message
):
    fake_program("vivado", make_vivado_script(make_output_files()))
    run_build()
    fake_program("vivado", script)
    assert message in run_failing_build("--clock", "50")
    assert Manifest.read_sidecar(output_directory / "hdloom.bit").clock_mhz == 100


def test_missing_vivado_is_reported_before_writing_output(run_failing_build, fake_program, output_directory):
    assert "vivado is not on PATH" in run_failing_build()
    assert not output_directory.exists()


def test_finish_uses_saved_plan_of_external_build(run_build, run_failing_build, output_directory):
    assert "not an output directory of" in run_failing_build("--finish")
    run_build("--until", "verilog", "--clock", "125", "--board", "pynq-z1")
    assert "vivado -mode batch" in run_failing_build("--finish")
    for name, text in make_output_files().items():
        (output_directory / name).write_text(text)
    run_build("--finish")
    manifest = Manifest.read_sidecar(output_directory / "hdloom.bit")
    assert (manifest.board, manifest.clock_mhz) == ("pynq-z1", 125)

    run_build("--until", "verilog", "--clock", "200")
    assert "has no routed.bit" in run_failing_build("--finish")

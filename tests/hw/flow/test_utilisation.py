import json
import re
from collections import Counter
from dataclasses import replace

import pytest

from hdloom.core.config import CONFIGS
from hdloom_hw.flow.utilisation import count_vivado_bram36, estimate_utilisation
from hdloom_hw.flow.verilog import generate_synthesis_verilog
from hdloom_hw.gateware.accelerator import Accelerator

IRREGULAR_CONFIG = replace(CONFIGS["tiny"], name="irregular", weight_words=55_555, class_words=1100)


@pytest.mark.parametrize("config", [*CONFIGS.values(), IRREGULAR_CONFIG], ids=lambda config: config.name)
def test_emitted_memory_depths_are_powers_of_two(config):
    bram36 = 0
    for file_name, verilog in generate_synthesis_verilog(Accelerator(config), "top").items():
        shapes = Counter(re.findall(r"^ *reg \[(\d+):0\] \S+ +\[(\d+):0\];", verilog, re.M))
        for (last_bit, last_address), count in shapes.items():
            depth, width = int(last_address) + 1, int(last_bit) + 1
            assert depth.bit_count() == 1, f"{file_name} has a {depth} × {width} memory"
            if depth > 32:
                instance_count = config.block_count if file_name == "hdloom_block.v" else 1
                bram36 += instance_count * count * count_vivado_bram36(depth, width)
    assert bram36 == estimate_utilisation(config).bram36


@pytest.mark.parametrize(
    ("depth", "width", "expected"),
    [
        (40 * 1024, 36, 72),  # the examples in AMD's UG906
        (1_146_880, 3, 192),  # and in AR 61995
        (12_288, 160, 80),
        (4096, 160, 18),
        (512, 240, 3.5),
        (256, 32, 0.5),
        (1024, 64, 2),
    ],
)
def test_bram_count_follows_vivado_rules(depth, width, expected):
    assert count_vivado_bram36(depth, width) == expected


def test_default_config_fits_xc7z020_bram_by_vivado_rules():
    assert estimate_utilisation(CONFIGS["z7020"]).bram36 == 123


def test_z7010_synthesises_within_budget_and_matches_estimate(run_build):
    report = run_build("--board", "zybo-z7-10", "--until", "synth", config=None)
    assert report["luts"] <= 0.85 * 17_600 and report["bram36"] <= 60 and report["dsps"] <= 80
    estimate = estimate_utilisation(CONFIGS["z7010"])
    assert estimate.luts == pytest.approx(report["luts"], rel=0.03)
    assert (estimate.bram36, estimate.dsps) == (report["bram36"], report["dsps"])


@pytest.mark.parametrize("stage", ["verilog", "synth", "bitstream"])
def test_oversized_config_is_rejected_before_writing_output(run_failing_build, output_directory, stage):
    message = run_failing_build("--board", "zybo-z7-10", "--until", stage, config="z7020")
    assert re.search(r"'z7020' does not fit xc7z010clg400-1: it needs 4\d,\d{3} LUTs of 17,600, ", message)
    assert "123 BRAM36 of 60, 210 DSPs of 80 (estimated). Use --config z7010" in message
    assert not output_directory.exists()


def test_config_file_is_rejected_when_one_resource_overflows(run_failing_build, tmp_path):
    (tmp_path / "deep.toml").write_text('base = "z7020"\nweight_words = 16384\n')
    message = run_failing_build("--until", "verilog", config=str(tmp_path / "deep.toml"))
    assert "'deep.toml' does not fit xc7z020clg400-1: it needs 141 BRAM36 of 140 (estimated)" in message


@pytest.mark.parametrize(
    ("part", "expected"),
    [("xc7z020clg484-1", "z7020"), ("xc7z030sbg485-1", "z7020"), ("xc7z015clg485-1", "z7010")],
)
def test_default_config_is_fastest_that_fits(
    run_build, stub_verilog, tmp_path, output_directory, part, expected
):
    (tmp_path / "board.toml").write_text(f'part = "{part}"')
    run_build("--board", str(tmp_path / "board.toml"), "--until", "verilog", config=None)
    assert json.loads((output_directory / "plan.json").read_text())["config"]["name"] == expected


def test_part_with_no_builtin_config_is_rejected(run_failing_build, tmp_path):
    (tmp_path / "board.toml").write_text('part = "xc7z007sclg400-1"')
    message = run_failing_build("--board", str(tmp_path / "board.toml"), config=None)
    assert "56 BRAM36 of 50 (estimated). Pass --config a TOML file" in message

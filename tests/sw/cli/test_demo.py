import re

from support.cli_runner import run_cli


def test_demo_reports_high_accuracy_without_mismatches():
    stdout = run_cli("demo", "--config", "tiny")
    assert float(re.search(r"Accuracy: +([\d.]+)%", stdout)[1]) > 95
    assert "Mismatches:  0\n" in stdout
    assert re.search(r"Cycles: +[\d,]+", stdout) and "samples per second" in stdout

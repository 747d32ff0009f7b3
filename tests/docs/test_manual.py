"""Run the manual's examples, and check its links."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hdloom
from hdloom.core.config_file import resolve_config
from hdloom.taste import read_schema
from hdloom_hw.flow.board import resolve_board
from support.cli_runner import run_cli
from support.machine_table import write_csv
from support.paths import REPOSITORY_ROOT

PAGES = sorted([*REPOSITORY_ROOT.glob("*.md"), *REPOSITORY_ROOT.glob("docs/*.md")])
CODE_BLOCK = re.compile(
    r"^(?P<exemption><!-- not run by the tests: [^\n]+ -->\n)?```(?P<language>\w+)\n(?P<code>.*?)^```",
    re.M | re.S,
)
STATES = ("ok", "worn", "broken", "cavitation")
FEATURE_NAMES = ["temperature", "pressure", "flow"]


def list_examples(page):
    """Return the language and code of each block of `page` that must run."""
    blocks = CODE_BLOCK.finditer(page.read_text("utf-8"))
    return [
        (block["language"], block["code"])
        for block in blocks
        if block["language"] in ("sh", "python", "toml") and not block["exemption"]
    ]


def generate_samples(row_count, class_count=3, feature_count=3):
    class_indices = np.arange(row_count) % class_count
    rng = np.random.default_rng(row_count)
    centres = 6 * np.sin(np.outer(1 + class_indices, 1 + np.arange(feature_count)))
    return rng.normal(centres).round(3), np.array(STATES)[class_indices]


def write_table(path, header, x, y):
    write_csv(path, [["id", *header], *([index + 1, *x[index], y[index]] for index in range(len(x)))])


@pytest.fixture(scope="module")
def example_directory(tmp_path_factory):
    """The files that the examples name."""
    directory = tmp_path_factory.mktemp("examples")
    row_counts = {"pumps": 150, "new": 12, "today": 15, "march": 60, "corrections": 18}
    for name, row_count in row_counts.items():
        write_table(directory / f"{name}.csv", [*FEATURE_NAMES, "state"], *generate_samples(row_count))
    write_table(directory / "cavitation.csv", [*FEATURE_NAMES, "state"], *generate_samples(80, class_count=4))
    windows = generate_samples(90, feature_count=32)
    write_table(directory / "windows.csv", [*(f"t{index}" for index in range(32)), "fault"], *windows)
    write_csv(directory / "calibration.csv", [FEATURE_NAMES, *generate_samples(40)[0]])
    rng = np.random.default_rng(0)
    np.savez(directory / "weights.npz", bases=rng.normal(size=(3, 64)), classes=rng.normal(size=(2, 64)))
    run_cli("train", directory / "pumps.csv", "--label", "state", "-o", directory / "pumps.safetensors")
    return directory


def make_namespace():
    """Return the variables that the Python examples assume."""
    x, y = generate_samples(150)
    with np.load("weights.npz") as weights:
        namespace = {"hdloom": hdloom, "B": weights["bases"], "K": weights["classes"]}
    namespace |= dict.fromkeys(("x", "x_train", "x_test", "rows", "calibration_rows"), x)
    return namespace | dict.fromkeys(("y", "y_train", "labels"), y)


def run_shell_example(code):
    """Run `code` in a shell, then change to the working directory in which it ended."""
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    }
    completed_process = subprocess.run(
        ["sh", "-ec", f"{code}\necho && pwd"], env=environment, stdout=subprocess.PIPE, text=True, check=True
    )
    os.chdir(completed_process.stdout.splitlines()[-1])


def load_toml_example(code):
    Path("example.toml").write_text(code, "utf-8")
    first_key = code.split()[0]
    return {"part": resolve_board, "base": resolve_config, "name": read_schema}[first_key]("example.toml")


@pytest.mark.parametrize("page", [page for page in PAGES if list_examples(page)], ids=lambda page: page.name)
def test_examples_run_without_error(page, example_directory, tmp_path, monkeypatch):
    shutil.copytree(example_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    namespace = make_namespace()
    for language, code in list_examples(page):
        if language == "sh":
            run_shell_example(code)
        elif language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            assert load_toml_example(code).name


def list_anchors(page):
    headings = re.findall(r"^#+ (.+)", CODE_BLOCK.sub("", page.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    text = CODE_BLOCK.sub("", page.read_text("utf-8"))
    for file_name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file_name if file_name else page
        assert target.exists(), file_name
        assert not anchor or anchor in list_anchors(target), f"{file_name}#{anchor}"

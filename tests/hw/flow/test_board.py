import pytest

from hdloom.core.config import CLOCK_MHZ
from hdloom.support.errors import InputError
from hdloom_hw.flow.board import BOARDS, PLATFORMS, Board, resolve_board
from support.paths import REPOSITORY_ROOT


@pytest.mark.parametrize("name", PLATFORMS)
def test_pynq_board_has_expected_part_and_leds(name):
    board = resolve_board(name)
    assert board == Board(name, "xc7z020clg400-1", ("R14", "P14", "N16"))
    assert PLATFORMS[name]().default_clk is None


def test_zybo_board_has_expected_part_and_leds():
    assert resolve_board("Zybo-Z7-10") == Board("zybo-z7-10", "xc7z010clg400-1", ("M14", "M15", "G14"))


@pytest.mark.parametrize("name", BOARDS)
def test_constraint_file_matches_board(name):
    constraint_file = REPOSITORY_ROOT / "constraints" / f"{name}.xdc"
    assert constraint_file.read_text() == resolve_board(name).generate_constraints(CLOCK_MHZ)


def test_board_file_is_case_insensitive(tmp_path):
    (tmp_path / "zed.toml").write_text('\ufeffPart = "XC7Z020CLG484-1"\r\nleds = ["t22", "T21"]\r\n', "utf-8")
    assert resolve_board(str(tmp_path / "zed.toml")) == Board("zed", "xc7z020clg484-1", ("T22", "T21"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('part = "xc7z020clg484-1; exec date"', "not a Zynq-7000 part"),
        ('part = "xc7z011clg400-1"', "not a Zynq-7000 part"),
        ('part = "xc7a35tcsg324-1"', "not a Zynq-7000 part"),
        ('part = "xc7z020clg484-1"\nleds = ["[exit]"]', "not a Zynq-7000 pin"),
        ('part = "xc7z020clg484-1"\nleds = ["A1", "A1"]', "distinct pins"),
        ('part = "xc7z020clg484-1"\nled = ["A1"]', "optional keys are `leds`"),
        ("part = ", "board.toml"),
    ],
)
def test_invalid_board_file_is_rejected_with_cause(tmp_path, text, message):
    (tmp_path / "board.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        resolve_board(str(tmp_path / "board.toml"))

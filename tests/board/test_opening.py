from dataclasses import replace
from pathlib import Path

import pynq
import pytest

from board.fake_board import (
    FCLK0_CONTROL_ADDRESS,
    FPGA_RESET_ADDRESS,
    HP_CONTROL_ADDRESSES,
    IO_PLL_ADDRESS,
    write_bitstream,
    write_bitstream_with_manifest,
)
from hdloom import Accelerator, HdloomError
from hdloom.core.config import CONFIGS
from hdloom.core.manifest import Manifest, compute_file_sha256

BITSTREAM_PATH = Path("hdloom.bit")


@pytest.mark.parametrize(
    ("manifest_mhz", "requested_mhz", "expected_mhz"),
    [
        (125, None, 125),
        (160, None, 142.857143),  # pynq would select 166.67
        (1000 / 7, None, 142.857143),
        (1000 / 7, 142.86, 142.857143),
        (99, None, 90.909091),
        (125, 80, 76.923077),
        (125, 83.33, 83.333333),
    ],
)
def test_clock_is_set_within_limit_before_download(board, manifest_mhz, requested_mhz, expected_mhz):
    write_bitstream_with_manifest(BITSTREAM_PATH, clock_mhz=manifest_mhz)
    Accelerator("pynq", clock_mhz=requested_mhz).close()
    assert board.events[0] == ("download", expected_mhz)


@pytest.mark.filterwarnings("ignore:Setting frequency")
def test_excessive_clock_readback_prevents_download(board):
    board.ps_registers[IO_PLL_ADDRESS] = 21 << 12
    with pytest.raises(HdloomError, match=r"131\.25 MHz, above the limit of 125"):
        Accelerator("pynq")
    assert board.events == []


def test_hp_ports_are_set_to_64_bit_mode(board):
    board.ps_registers.update(dict.fromkeys(HP_CONTROL_ADDRESSES, 0xF01))
    Accelerator("pynq").close()
    assert [board.ps_registers[address] for address in HP_CONTROL_ADDRESSES] == [0xF00] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clock_mhz": 126}, "up to 125.00 MHz"),
        ({"clock_mhz": 0}, "up to 125.00 MHz"),
        ({"clock_mhz": float("nan")}, "up to 125.00 MHz"),
        ({"clock_mhz": 0.1}, "cannot generate a clock"),
        ({"config": "z7020"}, "built as 'tiny'"),
        ({"bitstream": "other.bit"}, "no bitstream other.bit"),
        ({"base_address": 0x8000_0000}, "base_address must be"),
        ({"base_address": 0x4000_0004}, "base_address must be"),
        ({"download": False, "config": "tiny", "base_address": 0x1000}, "base_address must be"),
        ({"download": False}, "--config"),
        ({"download": False, "config": "tiny", "clock_mhz": 50}, "only be set with a download"),
        ({"download": False, "config": "tiny"}, "FPGA is not configured"),
    ],
)
def test_invalid_options_leave_board_unchanged(board, options, message):
    with pytest.raises(HdloomError, match=message):
        Accelerator("pynq", **options)
    assert (board.events, board.clock_mhz) == ([], 100)
    Accelerator("pynq").close()


def test_open_fails_when_fpga_is_in_reset(board):
    board.ps_registers[FPGA_RESET_ADDRESS] = 1
    with pytest.raises(HdloomError, match="held in reset"):
        Accelerator("pynq")


def test_open_rejects_hardware_that_differs_from_manifest(board):
    write_bitstream_with_manifest(BITSTREAM_PATH, config=CONFIGS["z7020"])
    with pytest.raises(
        HdloomError, match=f"expected 0x{CONFIGS['z7020'].fingerprint:08X} for config='z7020'"
    ):
        Accelerator("pynq")
    assert not any(kind in ("write", "allocate") for kind, _ in board.events)


def test_open_reports_unparsable_bitstream(board):
    manifest = Manifest.read_sidecar(BITSTREAM_PATH)
    BITSTREAM_PATH.write_bytes(BITSTREAM_PATH.read_bytes()[:-1])
    replace(manifest, sha256=compute_file_sha256(BITSTREAM_PATH)).write_sidecar(BITSTREAM_PATH)
    with pytest.raises(HdloomError, match=r"could not load hdloom\.bit: Invalid length"):
        Accelerator("pynq")


def test_download_succeeds_after_previous_bitstream_is_deleted(board, model, make_samples):
    pynq.Bitstream(str(write_bitstream(Path("old.bit").resolve(), b"another."))).download()
    Path("old.bit").unlink()
    with Accelerator("pynq") as accelerator:
        assert (accelerator.load(model).scores(make_samples(3)) == model.scores(make_samples(3))).all()


def test_open_attaches_to_ip_core_in_custom_design(board, model, make_samples):
    board.base_address = 0x83C1_0000
    board.ps_registers[HP_CONTROL_ADDRESSES[0]] = 1
    pynq.Bitstream(str(BITSTREAM_PATH.resolve())).download()
    board.events.clear()
    original_registers = dict(board.ps_registers)
    with Accelerator("pynq", "tiny", base_address=0x83C1_0000, download=False) as accelerator:
        assert (accelerator.load(model).scores(make_samples(3)) == model.scores(make_samples(3))).all()
    assert board.ps_registers == original_registers
    assert "download" not in dict(board.events)


def test_open_enforces_manifest_clock_without_download(board):
    Accelerator("pynq").close()
    board.ps_registers[FCLK0_CONTROL_ADDRESS] = 1 << 20 | 5 << 8
    with pytest.raises(HdloomError, match=r"200\.00 MHz, above"):
        Accelerator("pynq", bitstream=BITSTREAM_PATH, download=False)


def test_open_without_root_suggests_sudo(board, monkeypatch):
    def raise_permission_error(*_):
        raise OSError("Root permissions required.")

    monkeypatch.setattr(board, "mmap", raise_permission_error)
    with pytest.raises(HdloomError, match="sudo -i"):
        Accelerator("pynq")


def test_open_rejects_other_architectures(board, monkeypatch):
    monkeypatch.setattr(pynq.ps, "CPU_ARCH", "aarch64")
    with pytest.raises(HdloomError, match="Zynq-7000"):
        Accelerator("pynq")


def test_second_open_replaces_first_in_same_process(accelerator, model, make_samples):
    with Accelerator("pynq") as new_accelerator:
        with pytest.raises(HdloomError, match="a newer one"):
            accelerator.predict(make_samples(3))
        assert (new_accelerator.load(model).scores(make_samples(3)) == model.scores(make_samples(3))).all()

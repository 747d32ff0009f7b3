"""Access every address of the register slave, in every burst type. The monitors check IDs, RLAST and OKAY."""

from typing import Any

from cocotb.task import resume
from cocotbext.axi import AxiBurstType

from hdloom.core.config import BURST_BEATS, CONFIGS
from hdloom.core.registers import COUNTERS, HARDWARE_ID, JOB_REGISTERS, Register
from hdloom.driver.board.options import GP0_ADDRESS, REGISTER_BYTES
from testbenches.stalling import StallingDevice, run_with_stalls

_JOB_RANGE = slice(min(JOB_REGISTERS), max(JOB_REGISTERS) + 4)
# The slave is the only one on GP0, so it must respond throughout that port's address range.
_LAST_PAGE_ADDRESS = 2 * GP0_ADDRESS - REGISTER_BYTES


def _read_bytes(device: StallingDevice, address: int, length: int, **options: Any) -> bytes:
    return resume(device.control.read)(address, length, **options).data


def _write_bytes(device: StallingDevice, address: int, content: bytes, **options: Any) -> None:
    resume(device.control.write)(address, content, **options)


def _check_all_addresses(device: StallingDevice, base_address: int, burst_length: int) -> None:
    device.control.write_if.max_burst_len = device.control.read_if.max_burst_len = burst_length
    content = bytearray(device.rng.bytes(REGISTER_BYTES))
    content[Register.COMMAND] = 0
    expected = bytearray(REGISTER_BYTES)
    expected[_JOB_RANGE] = content[_JOB_RANGE]
    constants = {Register.ID: HARDWARE_ID, Register.CONFIG: CONFIGS["tiny"].fingerprint}
    # The counters may be non-zero: a start command clears them, but a reset does not.
    counters = {counter: device.read_register(counter) for counter in COUNTERS}
    for register, value in (constants | counters).items():
        expected[register : register + 4] = value.to_bytes(4, "little")
    _write_bytes(device, base_address, bytes(content))
    assert _read_bytes(device, base_address, REGISTER_BYTES) == expected


@run_with_stalls(seed="single_beats")
def test_slave_serves_every_address_in_single_beats(device: StallingDevice) -> None:
    _check_all_addresses(device, GP0_ADDRESS, 1)


@run_with_stalls(seed="every_address_in_bursts")
def test_slave_serves_every_address_in_bursts(device: StallingDevice) -> None:
    _check_all_addresses(device, _LAST_PAGE_ADDRESS, BURST_BEATS)


@run_with_stalls(seed="narrow_and_unaligned_bursts")
def test_slave_serves_narrow_and_unaligned_bursts(device: StallingDevice) -> None:
    expected = bytearray(_JOB_RANGE.stop - _JOB_RANGE.start)
    for iteration in range(18):
        first_byte, last_byte = sorted(device.rng.integers(0, len(expected), 2).tolist())
        expected[first_byte : last_byte + 1] = content = device.rng.bytes(last_byte + 1 - first_byte)
        _write_bytes(device, GP0_ADDRESS + _JOB_RANGE.start + first_byte, content, size=iteration % 3)
        assert _read_bytes(device, _JOB_RANGE.start, len(expected), size=iteration // 3 % 3) == expected


@run_with_stalls(seed="fixed_and_wrapping_bursts")
def test_slave_serves_fixed_and_wrapping_bursts(device: StallingDevice) -> None:
    address, content = _JOB_RANGE.start, device.rng.bytes(16)
    _write_bytes(device, address + 8, content, burst=AxiBurstType.WRAP)
    assert _read_bytes(device, address, 16) == content[8:] + content[:8]
    assert _read_bytes(device, address + 4, 16, burst=AxiBurstType.WRAP) == content[12:] + content[:12]
    _write_bytes(device, address, content, burst=AxiBurstType.FIXED)
    assert _read_bytes(device, address, 8) == content[12:] * 2
    assert _read_bytes(device, address + 8, 16, burst=AxiBurstType.FIXED) == content[:4] * 4

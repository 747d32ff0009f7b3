"""Poll the accelerator's status, with a timeout."""

from __future__ import annotations

from collections.abc import Callable

from hdloom.core.bitfields import pack_fields, unpack_fields
from hdloom.core.registers import COMMAND_FIELDS, OUTSTANDING_FIELDS, STATUS_FIELDS, Register
from hdloom.driver.device import Device
from hdloom.support.errors import DeviceError

DRAIN_TIMEOUT_CYCLES = 100_000
_MIN_POLL_INTERVAL_CYCLES = 64
_MAX_POLL_INTERVAL_CYCLES = 8192


def wait_until_idle(
    device: Device, timeout_cycles: int, on_poll: Callable[[], None] | None = None
) -> dict[str, int]:
    """Poll until the accelerator is idle, and return the STATUS register's fields.

    Call `on_poll` after each poll. Raise `DeviceError` if it is still busy after `timeout_cycles`.
    """
    elapsed_cycles = 0
    while elapsed_cycles <= timeout_cycles:
        interval = min(max(elapsed_cycles // 16, _MIN_POLL_INTERVAL_CYCLES), _MAX_POLL_INTERVAL_CYCLES)
        device.wait_cycles(interval)
        elapsed_cycles += interval
        status = unpack_fields(STATUS_FIELDS, device.read_register(Register.STATUS))
        if on_poll:
            on_poll()
        if not status["busy"]:
            return status
    burst_counts = unpack_fields(OUTSTANDING_FIELDS, device.read_register(Register.OUTSTANDING))
    port_levels = (
        f"{device.read_register(register):#010x}"
        for register in (Register.PORT0_LEVELS, Register.PORT1_LEVELS)
    )
    raise DeviceError(
        f"the accelerator was still busy after {elapsed_cycles:,} cycles "
        f"(bursts outstanding: {', '.join(f'{port} {count}' for port, count in burst_counts.items())}; "
        f"port levels: {', '.join(port_levels)})"
    )


def abort_job(device: Device) -> None:
    """Abort any running job, and wait for its outstanding bursts to drain.

    No buffer may be freed and no bitstream downloaded until this has returned.
    """
    device.write_register(Register.COMMAND, pack_fields(COMMAND_FIELDS, abort=True))
    try:
        wait_until_idle(device, DRAIN_TIMEOUT_CYCLES)
    except DeviceError as error:
        raise DeviceError(f"cannot abort the job: {error}. On a board, power-cycle it") from error

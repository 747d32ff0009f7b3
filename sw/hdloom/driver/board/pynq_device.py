"""The `Device` for an accelerator on a PYNQ board."""

from __future__ import annotations

import math
import os
import signal
import threading
import time
import weakref
from contextlib import suppress

from hdloom.core.bitfields import pack_fields
from hdloom.core.config import Config
from hdloom.core.manifest import Manifest
from hdloom.core.registers import COMMAND_FIELDS, Register
from hdloom.driver.board.lock import DeviceLock
from hdloom.driver.board.options import REGISTER_BYTES, BoardOptions
from hdloom.driver.board.processing_system import ProcessingSystem, PynqBuffer
from hdloom.driver.driver import Driver
from hdloom.driver.polling import abort_job
from hdloom.support.errors import DeviceError

_START_MASK = pack_fields(COMMAND_FIELDS, start=True)
# Linux extends a sleep by about this much, so shorter delays use busy-waiting.
_MIN_SLEEP_SECONDS = 50e-6

_current_device: PynqDevice | None = None


def open_pynq(config: str | Config | None, options: BoardOptions, progress: bool) -> Driver:
    """Open a driver on the board, closing any that this process opened before.

    Garbage collection, exit, and SIGTERM or SIGHUP with no other handler all abort a running job.
    """
    global _current_device
    manifest = options.read_manifest()
    expected_config = options.select_config(config, manifest)
    processing_system = ProcessingSystem()
    if _current_device is None:
        os.register_at_fork(after_in_child=_detach_after_fork)
    else:
        _current_device.close()  # a re-executed notebook cell still references its previous device
    if threading.current_thread() is threading.main_thread():
        for signal_number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(signal_number) == signal.SIG_DFL:
                signal.signal(signal_number, _handle_termination_signal)
    _current_device = device = PynqDevice(processing_system, options, manifest)
    driver = Driver(
        device,
        expected_config,
        progress=progress,
        clock_mhz=device.clock_mhz,
        count_cycles=options.count_cycles,
    )
    weakref.finalize(driver, device.close)  # also runs at exit
    return driver


def _detach_after_fork() -> None:
    if _current_device:
        _current_device.detach_from_board()


def _handle_termination_signal(signal_number: int, frame: object) -> None:
    """Close the device, then send the signal again with its default action."""
    try:
        if _current_device:
            _current_device.close()
    finally:
        signal.signal(signal_number, signal.SIG_DFL)
        os.kill(os.getpid(), signal_number)


class PynqDevice:
    """A `Device` that holds the `DeviceLock` until it is closed.

    Once another bitstream has been downloaded, every register access raises `DeviceError` instead.
    """

    def __init__(
        self, processing_system: ProcessingSystem, options: BoardOptions, manifest: Manifest | None
    ) -> None:
        self._processing_system = processing_system
        self._mutex = threading.RLock()
        self._device_lock = DeviceLock()
        self._is_open, self._has_started_job = True, False
        try:
            self._abort_orphaned_job()
            limit_mhz = math.inf
            if manifest:
                limit_mhz = min(manifest.clock_mhz, options.clock_mhz or math.inf)
            if options.download:
                processing_system.set_clock(limit_mhz)
                processing_system.read_clock(limit_mhz)
                processing_system.download_bitstream(options.bitstream_path)
            self._map_registers(options.base_address, limit_mhz)
            if manifest:
                processing_system.enable_64_bit_ports()
            self._device_lock.write_record(
                base_address=options.base_address, download_timestamp=self._download_timestamp
            )
        except BaseException:
            self._device_lock.release_lock()
            raise

    def read_register(self, offset: int) -> int:
        """Return the 32-bit register at byte `offset`."""
        with self._mutex:
            self._check_ownership()
            return int(self._registers.read(int(offset)))

    def write_register(self, offset: int, value: int) -> None:
        """Write the 32-bit register at byte `offset`. Reject a start command if the clock has changed."""
        with self._mutex:
            self._check_ownership()
            if offset == Register.COMMAND and value & _START_MASK:
                if self._processing_system.read_clock_control() != self._clock_control:
                    raise DeviceError("the FPGA's clock has been changed: open the accelerator again")
                self._has_started_job = True
            self._registers.write(int(offset), int(value))

    def allocate_buffer(self, size: int) -> PynqBuffer:
        """Allocate at least `size` bytes, or raise `AllocationError`."""
        self._check_ownership()
        return PynqBuffer(self._processing_system, size)

    def wait_cycles(self, cycle_count: int) -> None:
        """Block for about `cycle_count` cycles of the FPGA's clock."""
        seconds = cycle_count / self.clock_mhz / 1e6
        if seconds >= _MIN_SLEEP_SECONDS:
            time.sleep(seconds)
            return
        deadline = time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            pass

    def close(self) -> None:
        """Abort any running job and release the lock."""
        with self._mutex:
            if not self._is_open:
                return
            # If the abort fails, the record remains, so that the next process retries it.
            with suppress(DeviceError):
                if self._has_started_job:
                    abort_job(self)
                self._device_lock.delete_record()
            self.detach_from_board()

    def detach_from_board(self) -> None:
        """Close without any register access, as a forked child must: a running job belongs to its parent."""
        self._is_open = False
        self._mutex = threading.RLock()
        self._device_lock.release_lock()

    def _abort_orphaned_job(self) -> None:
        """Abort a killed process's job. A download during a burst hangs the HP port until a power cycle."""
        record = self._device_lock.read_record()
        if record and record["download_timestamp"] == self._processing_system.read_download_timestamp():
            self._map_registers(record["base_address"], math.inf)
            abort_job(self)

    def _map_registers(self, base_address: int, limit_mhz: float) -> None:
        self._download_timestamp = self._processing_system.read_download_timestamp()
        self._processing_system.check_fpga_running()
        self.clock_mhz = self._processing_system.read_clock(limit_mhz)
        self._clock_control = self._processing_system.read_clock_control()
        self._registers = self._processing_system.pynq.MMIO(base_address, REGISTER_BYTES)

    def _check_ownership(self) -> None:
        if not self._is_open:
            raise DeviceError("this accelerator has been closed, or a newer one has replaced it on the board")
        if self._processing_system.read_download_timestamp() != self._download_timestamp:
            raise DeviceError("another overlay has been loaded: open the accelerator again")

"""Mutual exclusion between the processes that drive the accelerator."""

from __future__ import annotations

import json
import os
from pathlib import Path

from filelock import FileLock, Timeout

from hdloom.support.errors import DeviceError

# Only root can write to /run, and a reboot clears it.
LOCK_PATH = Path("/run/hdloom.lock")


class DeviceLock:
    """An exclusive lock, acquired on construction, and a record of its holder.

    The kernel releases the lock of a killed process, but the record remains for the next holder to read.
    """

    def __init__(self) -> None:
        # filelock truncates the lock file on acquisition, so the record needs a separate file.
        self._record_path = LOCK_PATH.with_suffix(".json")
        # A finaliser or a signal handler may release the lock from another thread.
        self._file_lock = FileLock(LOCK_PATH, thread_local=False)
        try:
            self._file_lock.acquire(blocking=False)
        except Timeout:
            process_id = self.read_record().get("process", "unknown")
            raise DeviceError(
                f"the accelerator is in use by another process (id {process_id}). "
                "Close it there, or shut down that notebook"
            ) from None

    def read_record(self) -> dict[str, int]:
        """Return the last holder's record, which is empty if that holder left the accelerator idle."""
        try:
            return dict(json.loads(self._record_path.read_bytes() or b"{}"))
        except FileNotFoundError:
            return {}

    def write_record(self, **fields: int) -> None:
        """Replace the record with `fields` and this process's ID."""
        self._record_path.write_text(json.dumps({"process": os.getpid(), **fields}))

    def delete_record(self) -> None:
        """Delete the record, to indicate that the accelerator is idle."""
        self._record_path.unlink(missing_ok=True)

    def release_lock(self) -> None:
        """Release the lock. In a forked child this does nothing: filelock leaves it with the parent."""
        self._file_lock.release()

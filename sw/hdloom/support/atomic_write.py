"""Write a file so that a crash leaves either the old content or the new content."""

from __future__ import annotations

import errno
import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write `content` to `path` through a temporary file. Preserves permissions and symbolic links."""
    target_path = Path(path).resolve()
    temporary_path = target_path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with temporary_path.open("xb") as file:
            if target_path.exists():
                _copy_permissions(target_path, temporary_path)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target_path)
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    finally:
        temporary_path.unlink(missing_ok=True)


def _copy_permissions(target_path: Path, temporary_path: Path) -> None:
    if not os.access(target_path, os.W_OK):  # a rename would replace even a read-only file
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    with suppress(OSError):  # an SD card's FAT file system has no permission bits
        shutil.copymode(target_path, temporary_path)

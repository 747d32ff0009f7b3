"""The per-user cache of installed tools and build products."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def ensure_cache_directory(name: str, populate: Callable[[Path], None]) -> Path:
    """Return the cache's subdirectory `name`, first calling `populate` on it unless a call has completed.

    A file lock serialises concurrent processes. The output of an interrupted call is deleted.
    The environment variable `HDLOOM_CACHE` overrides the cache's location.
    """
    cache_root = Path(os.environ.get("HDLOOM_CACHE") or user_cache_path("hdloom")).resolve()
    cache_directory = cache_root / name
    completion_marker = cache_directory / ".complete"
    cache_root.mkdir(parents=True, exist_ok=True)
    with FileLock(cache_root / f"{name}.lock"):
        if not completion_marker.exists():
            shutil.rmtree(cache_directory, ignore_errors=True)
            cache_directory.mkdir()
            populate(cache_directory)
            completion_marker.touch()
    return cache_directory

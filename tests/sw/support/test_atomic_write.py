import errno
import os
import signal
import stat
import subprocess
import sys

import pytest

from hdloom.support.atomic_write import write_atomically
from support.paths import FILES_DIRECTORY

SETUP_CODE = f"""
import resource, signal
from pathlib import Path
from hdloom import Model, taste
from hdloom.core.config import CONFIGS
from hdloom.core.manifest import Manifest
model = Model.load({str(FILES_DIRECTORY / "machines-v1.safetensors")!r})
teas = taste.open_catalogue({str(FILES_DIRECTORY / "teas-v1.safetensors")!r})
manifest = Manifest(CONFIGS['tiny'], '', '', '', 100, None, {{}}, '')
# The kernel sends SIGXFSZ when the process writes the 41st byte of a file.
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40))
"""
SAVE_STATEMENTS = {
    "model.safetensors": "model.save(path)",
    "teas.safetensors": "taste.save_catalogue(teas, path)",
    "hdloom.json": "manifest.write_sidecar(path.with_suffix('.bit'))",
    "tastings.csv": (
        "taste.HistoryEditor(path, teas.records, teas.schema).add_tasting('g03', 'liked', notes='x' * 50)"
    ),
}
ORIGINAL_CONTENT = b"id,verdict\ng01,liked\n"


@pytest.fixture
def original_path(tmp_path):
    (tmp_path / "original").write_bytes(ORIGINAL_CONTENT)
    return tmp_path / "original"


@pytest.mark.parametrize("file_name", SAVE_STATEMENTS)
def test_save_preserves_original_file_when_killed_mid_write(tmp_path, file_name):
    (tmp_path / file_name).write_bytes(ORIGINAL_CONTENT)
    script = f"{SETUP_CODE}\npath = Path({file_name!r})\n{SAVE_STATEMENTS[file_name]}"
    assert subprocess.run([sys.executable, "-Bc", script], cwd=tmp_path).returncode == -signal.SIGXFSZ
    assert [temporary_path.stat().st_size for temporary_path in tmp_path.glob(".*.part")] == [40]
    assert (tmp_path / file_name).read_bytes() == ORIGINAL_CONTENT


def test_write_reports_path_and_removes_temporary_file_when_disk_is_full(original_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match=r"No space left.*original"):
        write_atomically(original_path, b"new")
    assert list(original_path.parent.iterdir()) == [original_path]
    assert original_path.read_bytes() == ORIGINAL_CONTENT


def test_write_preserves_permissions_and_symbolic_link(original_path):
    original_path.chmod(0o600)
    link = original_path.with_name("link")
    link.symlink_to(original_path)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert original_path.read_bytes() == b"new"
    assert stat.S_IMODE(original_path.stat().st_mode) == 0o600


def test_write_rejects_read_only_file(original_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # root bypasses permission checks
    with pytest.raises(PermissionError):
        write_atomically(original_path, b"new")
    assert original_path.read_bytes() == ORIGINAL_CONTENT

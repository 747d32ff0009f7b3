"""Run the script against a loopback server with small files in the publishers' paths and formats."""

import gzip
import io
import runpy
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from click.testing import CliRunner

from support.paths import REPOSITORY_ROOT

SCRIPT_GLOBALS = runpy.run_path(str(REPOSITORY_ROOT / "scripts" / "download_data.py"))
PIXELS = np.arange(8, dtype=np.uint8).reshape(2, 4)


def make_zip_archive(files):
    """Return a ZIP archive of `files`, which maps member names to contents."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def compress_lzw(text):
    """Return `text` in .Z (LZW) format. Below 256 bytes, each byte can be stored as a literal 9-bit code."""
    codes = sum(byte << 9 * index for index, byte in enumerate(text))
    return b"\x1f\x9d\x90" + codes.to_bytes((9 * len(text) + 7) // 8, "little")


def make_server_files():
    """Return the content of each file on the server, by URL path."""
    isolet = compress_lzw(b"-0.5, 0.25, 1.\n0.75, 1.0000, 26.\n")
    files = {"54/isolet.zip": make_zip_archive({"isolet1+2+3+4.data.Z": isolet, "isolet5.data.Z": isolet})}
    for prefix in ("train", "t10k"):
        files[f"{prefix}-images-idx3-ubyte.gz"] = gzip.compress(bytes(16) + PIXELS.tobytes())
        files[f"{prefix}-labels-idx1-ubyte.gz"] = gzip.compress(bytes(8) + bytes([7, 2]))
    tables = {"X": "  2.5e-001 -1.0e+000\n  5.0e-001  0.0e+000\n", "y": "6\n1\n", "subject": "3\n30\n"}
    tables |= {
        f"Inertial Signals/{name}": f" {index} {index}\n 0 0\n"
        for index, name in enumerate(SCRIPT_GLOBALS["SIGNAL_NAMES"])
    }
    inner_members = {
        f"UCI HAR Dataset/{split}/{name}_{split}.txt": text
        for split in ("train", "test")
        for name, text in tables.items()
    }
    files["240/human+activity+recognition+using+smartphones.zip"] = make_zip_archive(
        {"UCI HAR Dataset.zip": make_zip_archive(inner_members)}
    )
    return files


@pytest.fixture
def download(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, feature_count in {"isolet": 2, "mnist": 4, "ucihar": 2, "hact": 18}.items():
        monkeypatch.setitem(SCRIPT_GLOBALS["PUBLISHED_SIZES"], name, (2, 2, feature_count))
    for name, content in make_server_files().items():
        (tmp_path / "server_root" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "server_root" / name).write_bytes(content)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "server_root")
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        arguments = [str(tmp_path / "data"), "--uci-url", url, "--mnist-url", url]
        yield lambda *names: CliRunner().invoke(
            SCRIPT_GLOBALS["main"], [*arguments, *names], catch_exceptions=False
        )
        server.shutdown()


def test_download_saves_npz_file_for_every_data_set(download, tmp_path):
    assert download().exit_code == 0
    saved = {path.stem: dict(np.load(path)) for path in (tmp_path / "data").iterdir()}
    assert saved["isolet"]["x_train"].tolist() == [[-0.5, 0.25], [0.75, 1]]
    assert saved["isolet"]["y_test"].tolist() == [0, 25]
    assert saved["mnist"]["x_test"].dtype == np.uint8 and np.array_equal(saved["mnist"]["x_test"], PIXELS)
    assert saved["ucihar"]["y_train"].tolist() == [5, 0]
    assert saved["ucihar"]["subject_test"].tolist() == [3, 30]
    assert saved["hact"]["x_train"][0].tolist() == np.repeat(range(9), 2).tolist()
    assert download().output.count("already") == 3


@pytest.mark.parametrize(
    "content", [None, b"<html>Moved</html>", gzip.compress(bytes(24))[:-9], gzip.compress(bytes(18))]
)
def test_download_saves_nothing_when_file_is_missing_or_corrupt(download, tmp_path, content):
    path = tmp_path / "server_root" / "t10k-images-idx3-ubyte.gz"
    path.write_bytes(content) if content else path.unlink()
    result = download("mnist")
    assert result.exit_code == 1 and "could not download mnist" in result.output
    assert not list((tmp_path / "data").iterdir())

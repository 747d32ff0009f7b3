import json
from copy import copy
from dataclasses import replace

import pytest

from hdloom.core import manifest as manifest_module
from hdloom.core.config import CONFIGS
from hdloom.core.manifest import Manifest, compute_file_sha256
from hdloom.support.errors import InputError
from support.paths import FILES_DIRECTORY


@pytest.fixture
def bitstream(tmp_path):
    path = tmp_path / "hdloom.bit"
    path.write_bytes(b"frames")
    return path


@pytest.fixture
def saved_manifest(bitstream):
    manifest = Manifest(
        CONFIGS["tiny"],
        "pynq-z2",
        "xc7z020",
        "vivado",
        1000 / 7,
        None,
        {"luts": 9},
        compute_file_sha256(bitstream),
    )
    manifest.write_sidecar(bitstream)
    return manifest


def test_manifest_round_trips(bitstream, saved_manifest):
    assert Manifest.read_sidecar(bitstream) == saved_manifest
    assert Manifest.read_sidecar(bitstream).config.name == "tiny"


@pytest.mark.parametrize(
    ("suffix", "corrupt_content", "expected_message"),
    [
        (".bit", lambda content: content[:-1], "truncated, modified or from another build"),
        (".json", lambda content: content[:100], "is truncated, or is not"),
        (".json", lambda content: content + b" " * (1 << 20), "more than 1,048,576 bytes"),
        (".json", lambda content: b"[" * 100_000, "not an hdloom manifest"),
        (".json", lambda content: b"[]", "not an hdloom manifest"),
        (".json", lambda content: b"\xff\xfe\xfa", "not an hdloom manifest"),
        (".json", lambda content: content.replace(b"142.", b"242."), "checksum mismatch"),
        (".json", lambda content: json.dumps({"format_version": 2}).encode(), "newer hdloom"),
    ],
)
def test_corrupted_file_is_rejected_with_cause(
    bitstream, saved_manifest, suffix, corrupt_content, expected_message
):
    path = bitstream.with_suffix(suffix)
    path.write_bytes(corrupt_content(path.read_bytes()))
    with pytest.raises(InputError, match=expected_message):
        Manifest.read_sidecar(bitstream)


def test_version_1_manifest_is_readable(bitstream, monkeypatch):
    content = (FILES_DIRECTORY / "manifest-v1.json").read_bytes()
    bitstream.with_suffix(".json").write_bytes(content)
    # HARDWARE_ID is versioned independently of the manifest format.
    monkeypatch.setattr(manifest_module, "HARDWARE_ID", json.loads(content)["hardware_id"])
    manifest = Manifest.read_sidecar(bitstream)
    assert (manifest.config.name, manifest.config.lanes, manifest.clock_mhz) == ("tiny", 16, 125)


def test_invalid_config_is_rejected_despite_valid_checksum(bitstream, saved_manifest):
    object.__setattr__(config := copy(saved_manifest.config), "lanes", 1 << 40)
    replace(saved_manifest, config=config).write_sidecar(bitstream)
    with pytest.raises(InputError, match=r"hdloom\.json.*lanes is"):
        Manifest.read_sidecar(bitstream)


def test_bitstream_is_rejected_without_manifest(bitstream):
    with pytest.raises(InputError, match=r"copy hdloom\.json"):
        Manifest.read_sidecar(bitstream)


def test_manifest_is_rejected_for_different_hardware_id(bitstream, saved_manifest, monkeypatch):
    monkeypatch.setattr(manifest_module, "HARDWARE_ID", manifest_module.HARDWARE_ID + 1)
    with pytest.raises(InputError, match="another version"):
        Manifest.read_sidecar(bitstream)

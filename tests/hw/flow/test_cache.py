import pytest

from hdloom_hw.flow.cache import ensure_cache_directory


def test_cache_directory_is_cleared_after_interrupted_population(tmp_path, monkeypatch):
    monkeypatch.setenv("HDLOOM_CACHE", str(tmp_path / "cache"))

    def write_file_and_interrupt(directory):
        (directory / "partial").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ensure_cache_directory("entry", write_file_and_interrupt)
    cache_directory = ensure_cache_directory("entry", lambda directory: (directory / "complete").touch())
    assert (cache_directory / "complete").exists() and not (cache_directory / "partial").exists()

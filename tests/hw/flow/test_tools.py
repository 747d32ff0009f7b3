import pytest

from hdloom_hw.flow import tools

find_tool_uncached = tools.find_tool.__wrapped__


@pytest.fixture
def installed_programs(tmp_path, monkeypatch):
    """Replace the conda-forge installer with a fake, and return the list of programs that it installs."""
    programs = []

    def install_fake_package(requirement, prefix):
        programs.append(requirement.program)
        (prefix / "bin").mkdir()
        (prefix / "bin" / requirement.program).write_text("#!/bin/sh\necho Yosys 0.69\n")
        (prefix / "bin" / requirement.program).chmod(0o755)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HDLOOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tools, "_install_package", install_fake_package)
    return programs


def test_find_tool_uses_path_when_version_meets_minimum(fake_program, installed_programs, tmp_path):
    fake_program("yosys", "print('Yosys 0.101+12 (git sha1 abc)')")
    assert find_tool_uncached("yosys") == tools.Tool(tmp_path / "bin" / "yosys", "0.101")
    assert installed_programs == []


def test_find_tool_installs_once_when_version_is_below_minimum(fake_program, installed_programs, tmp_path):
    fake_program("yosys", "print('Yosys 0.9')")
    assert find_tool_uncached("yosys") == find_tool_uncached("yosys")
    assert find_tool_uncached("yosys").path.is_relative_to(tmp_path / "cache")
    assert installed_programs == ["yosys"]

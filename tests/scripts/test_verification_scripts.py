from runpy import run_path

from click.testing import CliRunner

from hdloom.driver.driver import Driver
from support.paths import REPOSITORY_ROOT


def load_script(name):
    """Return the global variables of scripts/`name`.py."""
    return run_path(str(REPOSITORY_ROOT / "scripts" / f"{name}.py"))


def test_every_mutation_applies_to_current_source():
    mutations = load_script("plant_faults")["read_mutations"]()
    assert len(mutations) >= 20
    for mutation in mutations:
        source = (REPOSITORY_ROOT / mutation.file).read_text()
        assert mutation.mutate_source(source) != source


def test_soak_fails_only_on_corrupted_output(monkeypatch):
    main, command_line = load_script("soak")["main"], "--config tiny --jobs 3 --seed 5"
    result = CliRunner().invoke(main, command_line)
    assert (result.exit_code, result.stdout.endswith(" 0 mismatches\n")) == (0, True)
    original = Driver.run_inference
    monkeypatch.setattr(Driver, "run_inference", lambda *arguments: original(*arguments) + 1)
    result = CliRunner().invoke(main, command_line)
    assert (result.exit_code, result.stdout.endswith(" 3 mismatches\n")) == (1, True)
    assert "seed 7" in result.stdout

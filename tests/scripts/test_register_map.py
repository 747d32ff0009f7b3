import runpy

from support.paths import REPOSITORY_ROOT

SCRIPT_GLOBALS = runpy.run_path(str(REPOSITORY_ROOT / "scripts" / "register_map.py"))


def test_register_documentation_matches_generator_output():
    assert SCRIPT_GLOBALS["PAGE_PATH"].read_text() == SCRIPT_GLOBALS["render_page"](), (
        "run scripts/register_map.py"
    )

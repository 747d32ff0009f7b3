import runpy

from support.paths import REPOSITORY_ROOT


def test_reference_pages_are_current():
    pages = runpy.run_path(str(REPOSITORY_ROOT / "scripts" / "generate_reference.py"))["render_pages"]()
    assert len(pages) == 2
    for path, text in pages.items():
        assert path.read_text("utf-8") == text, "run scripts/generate_reference.py"

import ast
from pathlib import Path

import hdloom

PACKAGE_DIRECTORY = Path(hdloom.__file__).parent


def test_board_modules_have_python_3_10_syntax():
    source_paths = [
        path
        for path in PACKAGE_DIRECTORY.rglob("*.py")
        if not path.is_relative_to(PACKAGE_DIRECTORY / "training")
    ]
    assert source_paths
    for source_path in [*source_paths, PACKAGE_DIRECTORY / "training" / "settings.py"]:
        ast.parse(source_path.read_bytes(), source_path, feature_version=(3, 10))

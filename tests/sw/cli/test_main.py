import subprocess
import sys

from support.paths import FILES_DIRECTORY

MODEL_PATH = FILES_DIRECTORY / "machines-v1.safetensors"


def test_help_does_not_import_numpy():
    script = """
import sys
from hdloom.cli.main import main
main(["--help"], standalone_mode=False)
assert "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_board_commands_import_no_optional_dependencies(unseen_table_path, output_path):
    script = f"""
import sys
from hdloom.cli.main import main
for command, *flags in (["predict"], ["evaluate"], ["update", "-o", {str(output_path)!r}]):
    main([command, {str(MODEL_PATH)!r}, {str(unseen_table_path)!r}, *flags], standalone_mode=False)
assert not set(sys.modules) & {{"torch", "sklearn", "scipy", "pandas", "matplotlib", "pyarrow"}}
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)

"""Run the command line under the board's click 8.0, whose `CliRunner` needs `mix_stderr=False`."""

from click.testing import CliRunner

from hdloom.cli.main import main


def invoke_cli(arguments, exit_code=0):
    """Run `arguments`, a string or a list, assert its exit code, and return click's `Result`."""
    result = CliRunner(mix_stderr=False).invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == exit_code, result.stderr
    return result

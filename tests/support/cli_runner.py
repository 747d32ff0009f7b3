"""Run the command line in the test process."""

from click.testing import CliRunner

from hdloom.cli.main import main


def run_cli(*arguments):
    """Run `hdloom` with `arguments`, assert that it succeeds, and return its stdout."""
    result = _invoke_main(arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def run_cli_expecting_error(*arguments):
    """Run `hdloom` with `arguments`, assert that it fails, and return its stderr."""
    result = _invoke_main(arguments)
    assert result.exit_code != 0, result.output
    return result.stderr


def _invoke_main(arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)

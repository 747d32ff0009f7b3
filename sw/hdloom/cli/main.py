"""The `hdloom` command group."""

from __future__ import annotations

from typing import Any

import click

from hdloom.cli.build import build_hardware
from hdloom.cli.bundle import create_bundle
from hdloom.cli.compare import compare_backend
from hdloom.cli.demo import run_digits_demo
from hdloom.cli.estimate import print_estimate
from hdloom.cli.evaluate import evaluate_model
from hdloom.cli.explore import explore_models
from hdloom.cli.import_model import import_model
from hdloom.cli.predict import predict_labels
from hdloom.cli.selftest import run_selftest
from hdloom.cli.taste import run_recommender
from hdloom.cli.tools import manage_tools
from hdloom.cli.train import train_model
from hdloom.cli.update import update_model
from hdloom.support.errors import HdloomError
from hdloom.support.optional_dependencies import explain_missing_extras


class _ErrorReportingGroup(click.Group):
    """A command group that reports expected errors as a message, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command, converting `HdloomError`, `OSError` and `MemoryError` to `ClickException`."""
        try:
            with explain_missing_extras():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click exits silently when stdout's reader has closed the pipe
        except HdloomError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(message) from error
        except MemoryError as error:
            raise click.ClickException(f"out of memory. {error}") from error


@click.group(cls=_ErrorReportingGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hdloom")
def main() -> None:
    """Train hyperdimensional classifiers and run them bit-exactly on an FPGA accelerator."""


main.add_command(train_model)
main.add_command(predict_labels)
main.add_command(evaluate_model)
main.add_command(update_model)
main.add_command(import_model)
main.add_command(run_digits_demo)
main.add_command(compare_backend)
main.add_command(print_estimate)
main.add_command(explore_models)
main.add_command(build_hardware)
main.add_command(create_bundle)
main.add_command(run_selftest)
main.add_command(run_recommender)
main.add_command(manage_tools)

"""Run the named benchmarks, or all, and print their tables. DATA_DIRECTORY holds the data sets."""

import subprocess
import sys
from pathlib import Path

import click
from data_sets import data_directory_argument

REAL_DATA_BENCHMARKS = (
    "accelerator",
    "accuracy",
    "training_speed",
    "paper_recipe",
    "taste_quality",
    "taste_speed",
)
SYNTHETIC_BENCHMARKS = ("estimates", "host", "commands")


@click.command(help=__doc__)
@data_directory_argument
@click.argument("names", nargs=-1, type=click.Choice(REAL_DATA_BENCHMARKS + SYNTHETIC_BENCHMARKS))
def main(data_directory: Path, names: tuple[str, ...]) -> None:
    """Run each benchmark in a subprocess, continuing after a failure."""
    failed_names = []
    for name in names or SYNTHETIC_BENCHMARKS + REAL_DATA_BENCHMARKS:
        click.echo(f"\n## {name}")
        script_path = Path(__file__).with_name(f"{name}.py")
        arguments = [data_directory] if name in REAL_DATA_BENCHMARKS else []
        if subprocess.run([sys.executable, script_path, *arguments]).returncode:
            failed_names.append(name)
    if failed_names:
        raise click.ClickException(f"these benchmarks failed: {', '.join(failed_names)}")


if __name__ == "__main__":
    main(prog_name="scripts/run benchmark")

"""Time each command from start-up to exit, on small and large tables."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import numpy as np
from markdown_table import format_duration, print_table_header, print_table_row
from measurement import run_hdloom

_COLUMNS = ("Command", "Input", "Time", "CPU time", "Memory")
_FEATURE_COUNT = 21


def report_command(description: str, *arguments: object, **environment: str) -> None:
    """Run one `hdloom` command, and print its wall-clock time, CPU time and peak memory."""
    result = run_hdloom(*arguments, **environment)
    shown_arguments = [
        str(argument) for argument in arguments if not isinstance(argument, Path) and argument != "-o"
    ]
    usage_cells = (
        format_duration(result.wall_seconds),
        format_duration(result.cpu_seconds),
        f"{result.peak_megabytes:,.0f} MB",
    )
    print_table_row(f"`{' '.join(shown_arguments)}`", description, *usage_cells)


def write_tables(work_directory: Path) -> None:
    """Write synthetic tables, each named by its row count, and float weights for `hdloom import`."""
    # Imported here so that only the worker process loads them.
    import pandas as pd
    from sklearn.datasets import make_classification

    x, y = make_classification(1_000_000, _FEATURE_COUNT, n_informative=10, n_classes=3, random_state=0)
    table = pd.DataFrame(x.round(4)).add_prefix("sensor_").assign(label=np.array(["ok", "worn", "broken"])[y])
    for row_count in (1000, 100_000, 1_000_000):
        table[:row_count].to_csv(work_directory / f"{row_count}.csv", index=False)
    table.to_parquet(work_directory / "1000000.parquet")
    table[:10_000].to_excel(work_directory / "10000.xlsx", index=False)
    rng = np.random.default_rng(0)
    np.savez(
        work_directory / "weights.npz", B=rng.normal(size=(_FEATURE_COUNT, 256)), K=rng.normal(size=(3, 256))
    )


def benchmark_software(work_directory: Path) -> None:
    """Time the commands that train and use models, on the files from `write_tables`."""

    def describe_table(filename: str) -> tuple[str, Path]:
        row_count, suffix = filename.split(".")
        return f"{int(row_count):,} rows, {suffix}", work_directory / filename

    print_table_header(f"Tables of {_FEATURE_COUNT} features", *_COLUMNS)
    model_path, output_path = work_directory / "model.safetensors", work_directory / "output.safetensors"
    weights_path = work_directory / "weights.npz"
    report_command("", "--help")
    for description, table_path in map(describe_table, ("1000.csv", "100000.csv")):
        report_command(description, "train", table_path, "-o", model_path)
        report_command(description, "update", model_path, table_path, "-o", output_path)
        report_command(description, "import", weights_path, table_path, "-o", output_path, "--label", "label")
    for description, table_path in map(
        describe_table, ("1000.csv", "100000.csv", "1000000.csv", "1000000.parquet", "10000.xlsx")
    ):
        report_command(description, "predict", model_path, table_path)
    description, table_path = describe_table("1000000.csv")
    report_command(description, "evaluate", model_path, table_path)
    description, table_path = describe_table("1000.csv")
    report_command(description, "explore", table_path)
    report_command("", "estimate", model_path)
    # This untimed run compiles the simulator if it is not cached.
    run_hdloom("predict", model_path, table_path, "--backend", "verilator")
    report_command(description, "predict", model_path, table_path, "--backend", "verilator")
    report_command("", "selftest")
    report_command("", "demo")
    report_command("", "taste", "demo")


def benchmark_hardware(work_directory: Path) -> None:
    """Time Verilog generation, synthesis, and the demo with an empty simulator cache."""
    print_table_header("Building", *_COLUMNS)
    for config in ("tiny", "z7020"):
        for stage in ("verilog", "synth"):
            report_command("", "build", "-o", work_directory / config, "--config", config, "--until", stage)
    report_command("an empty cache", "demo", HDLOOM_CACHE=str(work_directory / "cache"))


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(("software", "hardware")))
def main(sections: tuple[str, ...]) -> None:
    """Run the named sections, or both, in a temporary directory."""
    with tempfile.TemporaryDirectory() as directory_name:
        if "software" in sections or not sections:
            # A subprocess inherits its parent's peak memory, so a separate process writes the tables.
            with ProcessPoolExecutor(1) as executor:
                executor.submit(write_tables, Path(directory_name)).result()
            benchmark_software(Path(directory_name))
        if "hardware" in sections or not sections:
            benchmark_hardware(Path(directory_name))


if __name__ == "__main__":
    main()

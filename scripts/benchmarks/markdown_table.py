"""Print benchmark results as Markdown tables, one row at a time."""

import click


def print_table_header(title: str, *column_names: str) -> None:
    """Print `title`, and the header of a table whose rows `print_table_row` then prints."""
    click.echo(f"\n{title}\n")
    print_table_row(*column_names)
    print_table_row(*["---"] * len(column_names))


def print_table_row(*cells: object) -> None:
    """Print one table row, converting each cell with `str`."""
    click.echo(f"| {' | '.join(map(str, cells))} |")


def format_duration(seconds: float) -> str:
    """Format `seconds` to three significant figures, in s, ms or µs."""
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"

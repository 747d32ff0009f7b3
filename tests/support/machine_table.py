"""A small synthetic table of machine sensor readings."""

import numpy as np

STATES = ("ok", "worn", "broken")
HEADER = ["id", "date", "temp_c", "pressure", "site", "state"]


def generate_machine_rows(row_count=90, seed=0):
    """Return rows of strings under `HEADER`. `temp_c` and `pressure` predict `state`; `site` is random."""
    rng = np.random.default_rng(seed)
    return [
        [
            str(row_index + 1),
            f"2024-{1 + row_index // 28 % 12:02}-{1 + row_index % 28:02}",
            f"{rng.normal(row_index % 3 * 8 - 4, 1):.2f}",
            f"{rng.normal(1500 + row_index % 3 * 300, 90):.1f}",
            ("Zürich", "Oslo", "New York")[rng.integers(3)],
            STATES[row_index % 3],
        ]
        for row_index in range(row_count)
    ]


def format_csv(rows, separator=","):
    """Return `rows` as CSV text, without quoting any cell."""
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def write_csv(path, rows):
    """Write `rows` to `path` as UTF-8 CSV, and return `path`."""
    path.write_text(format_csv(rows), encoding="utf-8")
    return path

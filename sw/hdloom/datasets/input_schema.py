"""The description of the columns that a model takes as input."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from hdloom.tables.block import make_default_column_name


@dataclass(frozen=True)
class InputSchema:
    """Maps a table's columns to the values in a preprocessor's input row.

    Attributes:
        input_count: Number of values in an input row, after one-hot encoding.
        feature_names: Names of the feature columns, or None if the training data had none.
        label_name: Name of the label column, or None.
        categories: The values of each categorical feature, by name, in one-hot order.
    """

    input_count: int
    feature_names: tuple[str, ...] | None = None
    label_name: str | None = None
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def input_names(self) -> list[str]:
        """The column name of each value in an input row. A categorical feature's repeats per category."""
        names = self.feature_names or map(make_default_column_name, range(self.input_count))
        return [name for name in names for _ in self.categories.get(name, (name,))]

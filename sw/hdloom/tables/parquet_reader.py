"""Read a Parquet file block by block. Requires the optional pyarrow."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hdloom.support.errors import InputError
from hdloom.tables.block import Block, Header, TypedBlock, compute_block_row_count

PARQUET_SUFFIXES = (".parquet", ".pq")


def read_parquet_blocks(path: Path) -> Iterator[Block]:
    """Yield one block per record batch, with rows numbered from 1."""
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            header = Header(str(path), tuple(file.schema_arrow.names))
            next_row_number = 1
            for batch in file.iter_batches(8 * compute_block_row_count(len(header.names))):
                row_numbers = range(next_row_number, next_row_number + len(batch))
                yield TypedBlock(header, row_numbers, partial(_convert_column, batch))
                next_row_number = row_numbers.stop
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} is corrupt or is not a Parquet file ({error})") from error


def _convert_column(batch: Any, column_index: int) -> np.ndarray:
    return batch[column_index].to_numpy(zero_copy_only=False)

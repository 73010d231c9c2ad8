"""Reading a whole table of (row, packed) quickly."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clew.store.sql import Sql

BLOCK_ROWS = 4096


def blocks(sql: Sql, table: str, layout: np.dtype[Any]) -> Iterator[NDArray[Any]]:
    """Arrays of `layout`, the highest rows first. SQLite joins a block faster than Python, and without the GIL."""
    within, last = f"FROM {table} WHERE row BETWEEN ?1 - {BLOCK_ROWS - 1} AND ?1", 2**62
    while last := sql.value(f"SELECT max(row) FROM {table} WHERE row <= ?", last):
        [(count, joined)] = sql.all(f"SELECT count(*), CAST(group_concat(packed, '') AS BLOB) {within}", last)
        if len(joined or b"") != count * layout.itemsize:  # an older SQLite may stop at the first zero byte
            joined = b"".join(sql.column(f"SELECT packed {within}", last))
        yield np.frombuffer(joined, layout)
        last -= BLOCK_ROWS

"""Which rows can go in COPY's binary format.

psycopg encodes it some seven times faster than text, but takes each value to be of its column's class. Other values,
such as a date given as a string, are for PostgreSQL to parse.
"""

from __future__ import annotations

import datetime
import decimal
import functools
import re
import uuid
from collections.abc import Callable, Sequence
from typing import Any

# For each SQL type without its size: psycopg's name for it, and the class of its values.
_TYPES: dict[str, tuple[str, type]] = {
    "boolean": ("bool", bool),
    "smallint": ("int2", int),
    "integer": ("int4", int),
    "bigint": ("int8", int),
    "double precision": ("float8", float),
    "numeric": ("numeric", decimal.Decimal),
    "text": ("text", str),
    "character varying": ("varchar", str),
    "bytea": ("bytea", bytes),
    "uuid": ("uuid", uuid.UUID),
    "date": ("date", datetime.date),
    "timestamp without time zone": ("timestamp", datetime.datetime),
    "timestamp with time zone": ("timestamptz", datetime.datetime),
}

RowTest = Callable[[Sequence[Any]], bool]


def layout(sql_types: Sequence[str]) -> tuple[list[str], RowTest] | None:
    """psycopg's names for these types, and a test of whether a row has just them. None if one is not listed above."""
    plain = [re.sub(r"\([-\d,]+\)", "", sql_type) for sql_type in sql_types]
    if not _TYPES.keys() >= set(plain):
        return None
    names, classes = zip(*(_TYPES[sql_type] for sql_type in plain))
    times = [(position, name == "timestamp") for position, name in enumerate(names) if name.startswith("timestamp")]

    @functools.lru_cache(1024)
    def are_expected(*found: type) -> bool:
        return all(one in (expected, type(None)) for one, expected in zip(found, classes))

    def fits(values: Sequence[Any]) -> bool:
        if not are_expected(*map(type, values)):
            return False
        for position, is_naive in times:
            if (value := values[position]) is not None and (value.tzinfo is None) != is_naive:
                return False
        return True

    return list(names), fits

"""The PostgreSQL type for a type of Arrow's or a Python value."""

from __future__ import annotations

import datetime
import decimal
import uuid
from collections.abc import Collection
from typing import Any

import pyarrow as pa

_BY_ARROW_NAME = {
    "null": "text",
    "bool": "boolean",
    "int8": "smallint",
    "int16": "smallint",
    "int32": "integer",
    "int64": "bigint",
    "uint8": "smallint",
    "uint16": "integer",
    "uint32": "bigint",
    "uint64": "numeric(20)",
    "halffloat": "real",
    "float": "real",
    "double": "double precision",
    "string": "text",
    "large_string": "text",
    "binary": "bytea",
    "large_binary": "bytea",
    "date32": "date",
    "date64": "date",
    "time32": "time",
    "time64": "time",
    "duration": "interval",
}

# A subclass comes before its base.
_BY_CLASS = {
    str: "text",
    bool: "boolean",
    int: "bigint",
    float: "double precision",
    decimal.Decimal: "numeric",
    bytes: "bytea",
    datetime.datetime: "timestamp",
    datetime.date: "date",
    datetime.time: "time",
    datetime.timedelta: "interval",
    uuid.UUID: "uuid",
    dict: "jsonb",
}
_EMPTY_ARRAY = "[]"


def sql_type(kind: pa.DataType) -> str:
    """The type that holds every value of an Arrow type."""
    if pa.types.is_dictionary(kind):
        return sql_type(kind.value_type)
    if pa.types.is_timestamp(kind):
        return "timestamptz" if kind.tz else "timestamp"
    if pa.types.is_decimal(kind):
        return f"numeric({kind.precision}, {kind.scale})"
    if pa.types.is_list(kind) and not pa.types.is_nested(kind.value_type):
        return f"{sql_type(kind.value_type)}[]"
    if pa.types.is_nested(kind):
        return "jsonb"
    if found := _BY_ARROW_NAME.get(str(kind).partition("[")[0]):
        return found
    raise TypeError(str(kind))


def sql_type_of_value(value: Any) -> str | None:
    """The type that holds a Python value, or None for None."""
    if value is None:
        return None
    if isinstance(value, list):
        elements = set(map(sql_type_of_value, value)) - {None}
        common = common_type(elements) if elements else ""
        return "jsonb" if common is None or common == "jsonb" or common.endswith("[]") else f"{common}[]"
    for python_class, name in _BY_CLASS.items():
        if isinstance(value, python_class):
            is_huge = name == "bigint" and not -(2**63) <= value < 2**63  # type: ignore[operator]
            return "numeric" if is_huge else f"{name}tz" if getattr(value, "tzinfo", None) else name
    raise TypeError(type(value).__name__)


def common_type(kinds: Collection[Any]) -> str | None:
    """The type that holds values of all these types, if there is one."""
    if "jsonb" in kinds:
        return "jsonb"
    if kinds and all(kind.endswith("[]") for kind in kinds):
        element = common_type({kind.removesuffix("[]") for kind in kinds if kind != _EMPTY_ARRAY})
        return f"{element}[]" if element else "jsonb"
    if len(kinds) <= 1:
        return next(iter(kinds), "text")
    return "numeric" if set(kinds) <= {"bigint", "double precision", "numeric"} else None

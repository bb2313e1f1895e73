"""Column functions that PySpark lacks."""

from __future__ import annotations

import functools

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType

from firesteel.exceptions import IllegalArgumentException
from firesteel.utils import quote, str_to_col


def empty_array(element_type: DataType | str) -> Column:
    """An empty array of a type."""
    return F.array().cast(f"array<{element_type}>" if isinstance(element_type, str) else ArrayType(element_type))


def generic_struct(*columns: str, col_name_alias: str = "name", col_value_alias: str = "value") -> Column:
    """An array with one struct for each column: its name, and its value as a string. Names are taken literally."""
    return F.array(
        *(
            F.struct(F.lit(name).alias(col_name_alias), F.col(quote(name)).cast("string").alias(col_value_alias))
            for name in columns
        )
    )


def nullable(col: Column | str) -> Column:
    """The same value, with a schema that says it can be NULL."""
    return F.when(str_to_col(col).isNotNull(), str_to_col(col))


def array_union(*cols: Column | str) -> Column:
    """The distinct elements of any number of arrays, in the order first seen. NULL if any array is."""
    if not cols:
        raise IllegalArgumentException("array_union needs at least one array")
    return functools.reduce(F.array_union, map(str_to_col, cols))

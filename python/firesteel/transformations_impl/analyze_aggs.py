"""The statistics of ``analyze`` as Spark aggregates, to combine with your own in its ``_aggs``.

Each takes a field's name in backticks, the field, and its number.
"""

from __future__ import annotations

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql.types import StructField


def column_number(col: str, struct_field: StructField, col_num: int) -> Column:
    """The field's position among all leaves."""
    return F.lit(col_num).alias("column_number")


def column_name(col: str, struct_field: StructField, col_num: int) -> Column:
    """The field's path."""
    return F.lit(struct_field.name).alias("column_name")


def column_type(col: str, struct_field: StructField, col_num: int) -> Column:
    """The name of the field's type, in upper case and without parameters."""
    return F.lit(struct_field.dataType.typeName().upper()).alias("column_type")


def count(col: str, struct_field: StructField, col_num: int) -> Column:
    """How many values there are, NULLs included."""
    return F.count(F.lit(1)).alias("count")


def count_distinct(col: str, struct_field: StructField, col_num: int) -> Column:
    """How many different values there are, NULL aside."""
    return F.count_distinct(col).alias("count_distinct")


def count_null(col: str, struct_field: StructField, col_num: int) -> Column:
    """How many values are NULL."""
    return (F.count(F.lit(1)) - F.count(col)).alias("count_null")


def min(col: str, struct_field: StructField, col_num: int) -> Column:
    """The least value, as text."""
    return F.min(col).cast("string").alias("min")


def max(col: str, struct_field: StructField, col_num: int) -> Column:
    """The greatest value, as text."""
    return F.max(col).cast("string").alias("max")

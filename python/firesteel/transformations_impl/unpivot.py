"""Columns to rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from firesteel._nested import as_list, is_case_sensitive
from firesteel.utils import assert_true, quote, unquote


def unpivot(
    df: DataFrame, pivot_columns: Iterable[str], key_alias: str = "key", value_alias: str = "value"
) -> DataFrame:
    """One row for each column outside ``pivot_columns``: those columns, the other's name, and its value, even NULL."""
    kept = [quote(name if name in df.columns else unquote(name)) for name in as_list(pivot_columns)]
    identifiers = df.select(*kept).columns
    fold: Callable[[str], str] = str if is_case_sensitive(df) else str.lower
    folded = set(map(fold, identifiers))
    values = [field for field in df.schema if fold(field.name) not in folded]
    if not values:
        raise ValueError("There is no column to unpivot: all of them are in pivot_columns")
    types = {field.dataType.simpleString(): field.name for field in reversed(values)}
    examples = ", ".join(f"{quote(name)} is {data_type}" for data_type, name in types.items())
    assert_true(len(types) == 1, f"The columns to unpivot must have one type, but {examples}")
    pairs = (F.struct(F.lit(field.name).alias("key"), F.col(quote(field.name)).alias("value")) for field in values)
    return df.select(*kept, F.inline(F.array(*pairs))).toDF(*identifiers, key_alias, value_alias)

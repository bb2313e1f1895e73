"""The union of any number of DataFrames."""

from __future__ import annotations

from pyspark.sql import DataFrame


def union_dataframes(*dfs: DataFrame, by_name: bool = False, allow_missing_columns: bool = False) -> DataFrame:
    """All the rows of the DataFrames, duplicates too. Columns match by position, unless ``by_name``.

    ``allow_missing_columns`` matches by name, and fills what a DataFrame lacks with NULL.
    """
    if not dfs:
        raise ValueError("union_dataframes needs at least one DataFrame")
    if len(dfs) == 1:
        return dfs[0]
    # In halves, since Spark analyses all that it has so far at each step.
    first, second = (
        union_dataframes(*half, by_name=by_name, allow_missing_columns=allow_missing_columns)
        for half in (dfs[: len(dfs) // 2], dfs[len(dfs) // 2 :])
    )
    return first.unionByName(second, allow_missing_columns) if by_name or allow_missing_columns else first.union(second)

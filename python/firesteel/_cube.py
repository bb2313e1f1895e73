"""Aggregates a table by every combination of some dimensions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from firesteel import _aggregates
from firesteel._aggregates import Expression, FunctionsByColumn
from firesteel._job import Job
from firesteel._native import Json

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame


def cube(
    df: DataFrame,
    dimensions: Expression | Iterable[Expression],
    aggs: Expression | Iterable[Expression] | FunctionsByColumn,
    partition_columns: Expression | Iterable[Expression] = (),
    sets: Iterable[str | Iterable[str]] | None = None,
    max_dimensions: int | None = None,
    all_label: str | None = None,
) -> DataFrame:
    """Aggregates ``df`` by every combination of the dimensions, reading it once.

    Args:
        df: The table.
        dimensions: The columns that are switched on and off: names, ``a.b`` for a struct member, or Columns.
        aggs: SQL strings, Columns, or Spark's ``{"column": "function"}``, in which a list gives several functions.
        partition_columns: Columns that every grouping has.
        sets: The groupings, each a list of dimensions. By default there are all 2^n.
        max_dimensions: Keeps only the groupings by at most this many dimensions.
        all_label: Makes the dimensions strings, which hold this label where they are switched off.

    Returns:
        A lazy DataFrame of the dimensions (NULL where switched off), the partition columns, ``grouping_id`` as Spark
        numbers it over the dimensions, and the aggregates under Spark's names and types.

    Raises:
        IllegalArgumentException: An option has a bad value, or there would be too many groupings.
    """
    host, columns = Job(df=df).host, df.columns
    switched = _aggregates.expressions("dimensions", dimensions)
    given = switched + _aggregates.expressions("partition_columns", partition_columns)
    aggregates = _aggregates.aggregates(aggs, columns)
    if isinstance(max_dimensions, bool) or not isinstance(max_dimensions, (int, type(None))):
        raise TypeError(f"max_dimensions takes an integer, not {max_dimensions!r}")
    if not isinstance(all_label, (str, type(None))):
        raise TypeError(f"all_label takes a string, not {all_label!r}")
    keys = [_aggregates.reference(key, columns) if isinstance(key, str) else key for key in given]
    calls = host.aggregate_calls(keys, aggregates)
    described = calls.describe()
    names = [key if isinstance(key, str) else name for key, name in zip(given, described["key_names"])]
    options = {
        "dimensions": names[: len(switched)],
        "partition_columns": names[len(switched) :],
        "sets": None if sets is None else _sets(sets),
        "max_dimensions": max_dimensions,
        "all_label": all_label,
    }
    job = Job(df=calls.input)
    reply = job.start("cube", "start", options | described)
    if reply["frames"]:
        return calls.complete(job.frames(reply)[0])
    return _by_spark(df, keys, [_aggregates.as_column(aggregate) for aggregate in aggregates], reply["value"])


def _sets(sets: Iterable[str | Iterable[str]]) -> list[list[Expression]]:
    if isinstance(sets, Iterable) and not isinstance(sets, str):
        listed = [_aggregates.expressions("sets", names) for names in sets]
        if all(isinstance(name, str) for names in listed for name in names):
            return listed
    raise TypeError(f"sets takes lists of the names of dimensions, not {sets!r}")


def _by_spark(df: DataFrame, keys: list[Expression], aggregates: list[Column], plan: Json) -> DataFrame:
    """See ``BySpark`` in ``cube/start.rs``."""
    from pyspark.sql import functions as F

    added = [(F.col(key) if isinstance(key, str) else key).alias(alias) for key, alias in zip(keys, plan["aliases"])]
    copies = df.select("*", *added).select("*", *map(F.expr, plan["expansion"]))
    grouped = copies.groupBy(*map(F.expr, plan["keys"])).agg(*aggregates)
    if plan["empty_total"]:
        total = df.agg(*aggregates).selectExpr(*plan["empty_total"], "*")
        grouped = grouped.union(total.join(df.select(F.lit(1)).limit(1), F.lit(True), "left_anti"))
    if plan["labelled"]:
        grouped = grouped.withColumns({name: F.expr(text) for name, text in plan["labelled"].items()})
    return grouped.toDF(*plan["names"], *grouped.columns[len(plan["names"]) :])

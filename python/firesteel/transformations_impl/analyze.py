"""Describes every field of a table."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, MapType, StructField, UserDefinedType

from firesteel._frames import backticked
from firesteel._job import Job
from firesteel._native import Json
from firesteel.data_diff._options import paths
from firesteel.exceptions import IllegalArgumentException
from firesteel.transformations_impl import analyze_aggs

Statistic = Callable[[str, StructField, int], Column]

default_aggs: list[Statistic] = [
    analyze_aggs.column_number,
    analyze_aggs.column_name,
    analyze_aggs.column_type,
    analyze_aggs.count,
    analyze_aggs.count_distinct,
    analyze_aggs.count_null,
    analyze_aggs.min,
    analyze_aggs.max,
]
_NATIVE_STATISTICS = tuple(default_aggs)

_GROUP, _VALUE = "_firesteel_group", "_firesteel_value"


def analyze(
    df: DataFrame,
    group_by: str | Iterable[str] | None = None,
    group_alias: str = "group",
    _aggs: Sequence[Statistic] | None = None,
) -> DataFrame:
    """Describes every leaf of ``df``, through structs, arrays and maps, in one scan. Prints how many there are.

    Args:
        df: The table.
        group_by: Fields outside arrays and maps. Each of their groups is described on its own, and they are not.
        group_alias: The name of the struct that holds the group.
        _aggs: Other statistics, like those in ``analyze_aggs`` and with its ``column_number`` among them. Spark
            computes these, with a scan for each array and map.

    Returns:
        A lazy DataFrame with a row for each leaf and group, in the order of ``column_number``, and with
        ``column_name``, ``column_type``, ``count``, the exact ``count_distinct``, ``count_null``, ``min`` and ``max``.

    Raises:
        AnalysisException: A path is unknown or cannot be grouped by, or a type is not supported.
    """
    if not isinstance(group_alias, str):
        raise TypeError(f"group_alias takes a string, not {group_alias!r}")
    statistics = tuple(default_aggs if _aggs is None else _aggs)
    keys = [] if group_by is None else paths("group_by", group_by)
    job = Job(df=df)
    options = {"group_by": keys, "group_alias": group_alias, "list_only": statistics != _NATIVE_STATISTICS}
    reply = job.start("cube", "profile", options)
    print(f"Analyzing {len(reply['value']['leaves'])} columns ...")
    return job.frames(reply)[0] if reply["frames"] else _by_spark(df, reply["value"], group_alias, statistics)


def _follow(row: Column, data_type: Any, route: Sequence[int]) -> tuple[list[Column], Column, DataType]:
    """What to explode in turn as ``_VALUE`` to reach a field, the field after that, and its type."""
    explosions, value = [], row
    for position in route:
        if isinstance(data_type, ArrayType):
            explosions.append(value)
            value, data_type = F.col(_VALUE), data_type.elementType
        elif isinstance(data_type, MapType):
            explosions.append(F.map_values(value) if position else F.map_keys(value))
            value, data_type = F.col(_VALUE), data_type.valueType if position else data_type.keyType
        else:
            value, data_type = value.getField(data_type[position].name), data_type[position].dataType
        if isinstance(data_type, UserDefinedType):
            value, data_type = F.unwrap_udt(value), data_type.sqlType()
    return explosions, value, data_type


def _by_spark(df: DataFrame, fields: Json, group_alias: str, statistics: Sequence[Statistic]) -> DataFrame:
    if not fields["leaves"]:
        raise IllegalArgumentException("There is no field to compute _aggs on")
    row = F.struct("*")
    members = [
        _follow(row, df.schema, key["route"])[1].alias(name) for key, name in zip(fields["keys"], fields["members"])
    ]
    groups = [_GROUP] if members else []
    rows = df.select(*(F.struct(*members).alias(name) for name in groups), row.alias(_VALUE))
    levels: dict[str, tuple[list[Column], list[Column], list[Column]]] = {}
    for leaf in fields["leaves"]:
        explosions, value, data_type = _follow(F.col(_VALUE), df.schema, leaf["route"])
        _, values, records = levels.setdefault(leaf["level"], (explosions, [], []))
        field = StructField(leaf["name"], data_type)
        values.append(value.alias(field.name))
        records.append(
            F.struct(*(statistic(backticked(field.name), field, leaf["number"]) for statistic in statistics))
        )
    parts = []
    for explosions, values, records in levels.values():
        level = rows
        for repeated in explosions:
            level = level.select(*groups, F.explode(repeated).alias(_VALUE))
        described = level.select(*groups, *values).groupBy(*groups).agg(F.array(*records).alias(_VALUE))
        parts.append(described.select(*groups, F.inline(_VALUE)))
    result = functools.reduce(lambda rows, more: rows.union(more), parts)
    if "column_number" not in result.columns:
        raise IllegalArgumentException("_aggs must include analyze_aggs.column_number")
    return result.orderBy("column_number", *groups).withColumnRenamed(_GROUP, group_alias)

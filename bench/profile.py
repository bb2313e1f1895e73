"""The profile, beside plain Spark: a query for each column, or one for each type of column."""

from __future__ import annotations

import contextlib
import functools
import io
from collections.abc import Iterator
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from bench.harness import Case, Data
from firesteel.transformations import analyze

STATISTICS = ["count(*)", "count(DISTINCT v)", "count(*) - count(v)", "string(min(v))", "string(max(v))"]

NESTED_LEAVES = [
    *("id", "customer.name", "customer.address.city", "customer.address.zip"),
    *(f"explode(items.{name})" for name in ("line", "sku", "qty", "price")),
    *(f"explode(flatten(transform(items.taxes, taxes -> taxes.{name})))" for name in ("kind", "rate")),
    *("explode(map_keys(attrs))", "explode(map_values(attrs))"),
]


def query_per_column(table: DataFrame, leaves: list[str]) -> list[Any]:
    return [tuple(table.selectExpr(f"{leaf} v").selectExpr(*STATISTICS).first()) for leaf in leaves]


def query_per_type(table: DataFrame) -> list[Any]:
    """Unpivots the columns of each type, which saves most queries on a wide table."""
    found = {}
    for data_type in {data_type for _, data_type in table.dtypes}:
        names = [name for name, own in table.dtypes if own == data_type]
        rows = table.select(F.posexplode(F.array(*names)).alias("at", "v")).groupBy("at").agg(*map(F.expr, STATISTICS))
        found |= {names[row.at]: row[1:] for row in rows.collect()}
    return [found[name] for name in table.columns]


def profile(table: DataFrame) -> list[Any]:
    with contextlib.redirect_stdout(io.StringIO()):
        return [row[3:] for row in analyze(table).collect()]


def cases(data: Data) -> Iterator[Case]:
    for name, required in (("flat", 6), ("wide", 1), ("nested", 1)):
        table = data.table(f"{name}/left")
        leaves = NESTED_LEAVES if name == "nested" else table.columns
        peers = {"a query per column": functools.partial(query_per_column, table, leaves)}
        if name == "wide":
            peers["a query per type"] = functools.partial(query_per_type, table)
        yield Case(f"profile of `{name}`", functools.partial(profile, table), peers, required)

"""Has Rust plan a command, and turns the steps of ``etl/mod.rs`` into Spark calls."""

from __future__ import annotations

from typing import TYPE_CHECKING

from firesteel import _native
from firesteel._frames import numbered, require_frame
from firesteel._native import Json

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def describe(df: DataFrame, name: str = "df") -> Json:
    """``Table`` in ``etl/columns.rs``."""
    require_frame(name, df)
    return {
        "names": df.schema.names,
        "types": [field.dataType.typeName() for field in df.schema],
        "case_sensitive": str(df.sparkSession.conf.get("spark.sql.caseSensitive")).lower() == "true",
    }


def plan(verb: str, df: DataFrame, command: str, other: Json | None = None) -> Json:
    """Parses a command, and checks it against the columns."""
    table = describe(df)
    if not isinstance(command, str):
        raise TypeError(f"command must be a string, not {type(command).__name__}")
    return dict(_native.call({"etl": {"verb": verb, "command": command, "table": table, "other": other}})["value"])


def _run(frame: DataFrame, steps: list[Json], other: DataFrame | None) -> DataFrame:
    from pyspark.sql import functions as F

    for step in steps:
        kind = step["step"]
        if kind == "where":
            frame = frame.where(step["condition"])
        elif kind == "select":
            frame = frame.selectExpr(*step["columns"])
        elif kind == "distinct":
            frame = frame.distinct()
        elif kind == "group":
            frame = frame.groupBy(*step["keys"]).agg(*map(F.expr, step["aggregates"]))
        elif kind == "sort":
            frame = frame.orderBy(*(F.expr(key).desc() if descends else F.expr(key) for key, descends in step["keys"]))
        else:
            assert other is not None
            frame = frame.join(_run(numbered(other, "r"), step["steps"], None), F.expr(step["condition"]), step["how"])
    return frame


def apply(planned: Json, df: DataFrame, other: DataFrame | None = None) -> DataFrame:
    """The lazy result of a plan."""
    if planned["keeps_names"]:
        return _run(df, planned["steps"], other)
    return _run(numbered(df), planned["steps"], other).toDF(*planned["names"])

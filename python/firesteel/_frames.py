"""What every feature does to a DataFrame and its names. It imports no PySpark, which the preview does without."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def require_frame(name: str, table: object) -> None:
    """Refuses an argument that is neither kind of Spark DataFrame."""
    if not hasattr(type(table), "sparkSession"):
        raise TypeError(f"{name} must be a Spark DataFrame, not {type(table).__module__}.{type(table).__name__}")


def numbered(df: DataFrame, prefix: str = "c") -> DataFrame:
    """The frame under names by position. Dotted and repeated names are unsafe in SQL, and fail in ``mapInArrow``."""
    return df.toDF(*(f"{prefix}{position}" for position in range(len(df.schema))))


def backticked(name: str) -> str:
    """A name as Spark takes it literally."""
    return "`" + name.replace("`", "``") + "`"

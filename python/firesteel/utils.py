"""Small helpers for names, Columns and sessions."""

from __future__ import annotations

import contextlib
import importlib
import io
import re
from collections.abc import Iterable
from types import ModuleType
from typing import Any, TypeVar

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from firesteel._frames import backticked
from firesteel.exceptions import SparkSessionNotStarted

K = TypeVar("K")
V = TypeVar("V")

_QUOTED = r"`(?:[^`]|``)*`"


def quote(col: str) -> str:
    """A name in backticks, so that Spark takes it literally."""
    return backticked(col)


def quote_idempotent(col: str) -> str:
    """A name in backticks, unless it is in them already."""
    return col if re.fullmatch(_QUOTED, col) else quote(col)


def quote_columns(columns: Iterable[str]) -> list[str]:
    """Each name in backticks."""
    return [quote(column) for column in columns]


def unquote(col_name: str) -> str:
    """The name inside the backticks, if it is in any."""
    return col_name[1:-1].replace("``", "`") if re.fullmatch(_QUOTED, col_name) else col_name


def split_col_name(col_name: str) -> list[str]:
    """The names between the dots that are not in backticks, unquoted."""
    return [unquote(name) for name in re.findall(rf"(?:^|\.)({_QUOTED}(?=\.|$)|[^.]*)", col_name)]


def is_column(value: Any) -> bool:
    """Whether a value is a Column. In Spark 3.5, those of Spark Connect have a class of their own."""
    return isinstance(value, Column) or type(value).__module__ == "pyspark.sql.connect.column"


def str_to_col(col: str | Column) -> Column:
    """The Column of a name. A Column comes back as it is."""
    return F.col(col) if isinstance(col, str) else col


def show_string(df: DataFrame, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> str:
    """The table that ``df.show`` prints."""
    if hasattr(type(df), "_show_string"):
        return str(getattr(df, "_show_string")(n, truncate, vertical))  # noqa: B009
    return str(df._jdf.showString(n, 20 if truncate is True else int(truncate), vertical))


def schema_string(df: DataFrame) -> str:
    """The tree that ``df.printSchema`` prints."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        df.printSchema()
    return printed.getvalue().removesuffix("\n")


def strip_margin(text: str) -> str:
    """Removes each line's indentation up to and including a ``|``, and one leading newline."""
    return re.sub(r"\n[ \t\r]*\|", "\n", text).removeprefix("\n")


def group_by_key(items: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    """The values of each key, in their order."""
    groups: dict[K, list[V]] = {}
    for key, value in items:
        groups.setdefault(key, []).append(value)
    return groups


def assert_true(assertion: bool, error: str | BaseException | None = None) -> None:
    """Raises ``error``, or an ``AssertionError`` with it as the message, unless the assertion holds."""
    if not assertion:
        if isinstance(error, BaseException):
            raise error
        raise AssertionError() if error is None else AssertionError(error)


def get_instantiated_spark_session() -> SparkSession:
    """The session of this thread, or else the process's. It never starts one."""
    from pyspark.errors import PySparkRuntimeError

    try:
        return SparkSession.active()
    except PySparkRuntimeError:
        raise SparkSessionNotStarted("This function needs a Spark session, and none has been started") from None


def load_external_module(module_name: str, version_constraint: str | None = None) -> ModuleType:
    """Imports an optional module, and if it is missing, says what to install."""
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        wanted = f"{module_name} {version_constraint}" if version_constraint else module_name
        raise ImportError(f"This needs the module {wanted}, which is not installed") from error

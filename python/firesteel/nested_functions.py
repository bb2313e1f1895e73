"""Columns that combine, for each row, all the values at a repeated path such as ``items!.taxes!.rate``.

``starting_level`` is the DataFrame or the Column, such as an array's element, inside which the path starts.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from firesteel import _nested
from firesteel._native import Json
from firesteel._nested import engine
from firesteel._nested.recipes import Hooks, Recipes
from firesteel.utils import get_instantiated_spark_session, is_column, str_to_col


def aggregate(
    field_name: str,
    initial_value: Column | str,
    merge: Callable[[Column, Column], Column],
    start: Callable[[Column], Column] | None = None,
    finish: Callable[[Column], Column] | None = None,
    starting_level: Column | DataFrame | None = None,
) -> Column:
    """Folds the values with ``merge``, starting once from ``initial_value``.

    ``start`` is applied to each value first, and ``finish`` to the result. Inner arrays that are NULL add nothing.
    """
    return F.aggregate(
        _values(field_name, starting_level),
        str_to_col(initial_value),
        lambda state, value: merge(state, start(value) if start else value),
        finish,
    )


def sum(field_name: str, starting_level: Column | DataFrame | None = None) -> Column:
    """The sum, in the type of SQL's ``sum``. NULLs are skipped: no values give 0, and only NULLs give NULL."""
    return _total(_values(field_name, starting_level), average=False)


def average(field_name: str, starting_level: Column | DataFrame | None = None) -> Column:
    """The mean of the values that are not NULL, as a double."""
    return _total(_values(field_name, starting_level), average=True)


class _FromFrame(Recipes):
    """Takes columns from one DataFrame, which matters in a join of two that have the same names."""

    def __init__(self, df: Any) -> None:
        super().__init__(Hooks(), StructType())
        self._df = df

    def _column(self, recipe: Json) -> Column:
        column: Column = self._df[recipe["quoted"]]
        return column


def _values(path: str, level: Any) -> Column:
    recipe = _nested.ask("gather", path=path, relative=is_column(level))
    is_frame = level is not None and not is_column(level)
    return (_FromFrame(level) if is_frame else Recipes(Hooks(values=[lambda _: level]), StructType())).column(recipe)


def _total(values: Column, average: bool) -> Column:
    host = engine.jvm_host(get_instantiated_spark_session())
    if host is not None:
        return Column(host.total(values._jc, average))
    present = F.filter(values, lambda value: value.isNotNull())
    if average:
        return F.when(F.size(present) > 0, F.aggregate(present, F.lit(0.0), _add) / F.size(present))
    # There is no schema yet, so the type of the sum has to come from the values. Two products with a BIGINT widen an
    # integer to BIGINT and a decimal to 38 digits, at most 6 of them after the point. Further sums keep that type.
    one = F.lit(1).cast("bigint")
    zero = F.coalesce(F.get(present, -1), F.lit(0).cast("tinyint")) * one * one
    return F.when((F.size(present) > 0) | (F.size(values) == 0), F.aggregate(present, zero, _add_exactly))


def _add(total: Column, value: Column) -> Column:
    return total + value


def _add_exactly(total: Column, value: Column) -> Column:
    is_rounded = F.typeof(value).startswith("decimal") & (F.round(value, 6) != value)
    message = "Without firesteel's jar, nested sums keep 6 decimal places, and a value has more. Cast it first"
    return F.when(is_rounded, F.raise_error(message)).otherwise(total + value)

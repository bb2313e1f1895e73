"""The forms in which a cube takes its columns and aggregates."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Union

from firesteel._frames import backticked
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import Column

Expression = Union[str, "Column"]
FunctionsByColumn = Mapping[str, Union[str, Iterable[str]]]

# The other names that Spark's dict form knows.
_SYNONYMS = {"average": "avg", "mean": "avg", "std": "stddev", "size": "count"}


def _is_expression(value: Any) -> bool:
    # Before Spark 4, a Connect Column is no `pyspark.sql.Column`.
    return isinstance(value, str) or any(cls.__name__ == "Column" for cls in type(value).__mro__)


def expressions(option: str, value: Any) -> list[Expression]:
    """One string or Column, or several."""
    listed = [value] if _is_expression(value) or not isinstance(value, Iterable) else list(value)
    if not all(map(_is_expression, listed)):
        raise TypeError(f"{option} takes strings or Columns, not {value!r}")
    return listed


def reference(name: str, columns: list[str]) -> str:
    """SQL for the column of exactly this name, or else for a dotted path."""
    if name in columns:
        return backticked(name)
    return name if "`" in name else ".".join(map(backticked, name.split(".")))


def pairs(functions: FunctionsByColumn) -> list[tuple[str, str]]:
    """Each column of the dict form with each of its functions."""
    found = [(column, name) for column, names in functions.items() for name in expressions("aggs", names)]
    texts = [(column, name) for column, name in found if isinstance(column, str) and isinstance(name, str)]
    if len(texts) < len(found):
        raise TypeError(f"aggs as a dict maps column names to function names, not {functions!r}")
    return texts


def _call(column: str, function: str, columns: list[str]) -> str:
    if not function.isidentifier():
        raise IllegalArgumentException(f"aggs has {function!r} for {column}, which is not the name of a function")
    name = _SYNONYMS.get(function.lower(), function)
    argument = "*" if column == "*" else reference(column, columns)
    return f"count(DISTINCT {argument})" if name.lower() == "count_distinct" else f"{name}({argument})"


def aggregates(aggs: Expression | Iterable[Expression] | FunctionsByColumn, columns: list[str]) -> list[Expression]:
    """Aggregates in any form, as SQL and Columns."""
    if isinstance(aggs, Mapping):
        aggs = [_call(column, function, columns) for column, function in pairs(aggs)]
    if not (listed := expressions("aggs", aggs)):
        raise IllegalArgumentException('aggs is empty: give at least one aggregate, such as "count(*)"')
    return listed


def as_column(expression: Expression) -> Column:
    """SQL as a Column."""
    from pyspark.sql import functions as F

    return F.expr(expression) if isinstance(expression, str) else expression

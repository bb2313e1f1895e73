"""Reads and edits fields at any depth, by path.

``a.b`` is a struct's member, ``a!`` an array's element, and ``m%key`` and ``m%value`` are a map's parts, in any
combination. Backticks quote a name.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Union

from pyspark.sql import Column, DataFrame

from firesteel import _nested
from firesteel._nested import engine
from firesteel._nested.recipes import Hooks
from firesteel.exceptions import IllegalArgumentException
from firesteel.fp import PrintableFunction
from firesteel.utils import is_column, str_to_col

AnyKindOfTransformation = Union[str, Column, Callable[..., Union[str, Column]], None]


def fields(df: DataFrame, keep_non_leaf_fields: bool = False) -> list[str]:
    """The path of every leaf, in schema order. With the flag, each struct, array and map comes before its contents."""
    return [field["path"] for field in _nested.list_fields(df) if keep_non_leaf_fields or field["is_leaf"]]


def schema_string(df: DataFrame) -> str:
    """One line for each leaf, with its path and type, and whether it or anything around it can be NULL."""
    leaves = (field for field in _nested.list_fields(df) if field["is_leaf"])
    lines = (f" |-- {f['path']}: {f['type_name']} (nullable = {str(f['nullable']).lower()})\n" for f in leaves)
    return "root\n" + "".join(lines)


def print_schema(df: DataFrame) -> None:
    """Prints :func:`schema_string`."""
    print(schema_string(df))


def select(df: DataFrame, fields: Mapping[str, AnyKindOfTransformation]) -> DataFrame:
    """Only the given paths, nested as the paths say, in the order of their first mention.

    A path's value is one of these:

    - ``None``, for the value that it has;
    - a Column or a column's name, which inside an array is repeated for every element;
    - a function that returns one. It can have the DataFrame and then each array element, map key or map value on the
      path, outermost first. A function of n parameters gets the last n of those.
    """
    return _edit(df, "select", fields)


def with_fields(df: DataFrame, fields: Mapping[str, AnyKindOfTransformation]) -> DataFrame:
    """Replaces the given paths in place, adds new ones last in their struct, and leaves all else as it is.

    The values are those of :func:`select`, and all of them see the fields as they were before.
    """
    return _edit(df, "with_fields", fields)


def drop_fields(df: DataFrame, paths: str | Iterable[str]) -> DataFrame:
    """Removes columns and struct members."""
    return _nested.transform(df, {"drop_fields": _nested.as_list(paths)})


def rename_fields(df: DataFrame, names: Mapping[str, str]) -> DataFrame:
    """Gives the field at each path a new name. All paths refer to the old names, so two fields can swap."""
    return _nested.transform(df, {"rename_fields": list(names.items())})


def unnest_field(
    df: DataFrame, field_name: str, keep_columns: Iterable[str] | None = None, outer: bool = False
) -> DataFrame:
    """One row for each value at a path: the kept paths, and then a column named as the path.

    A NULL or empty array gives no row, or with ``outer``, one with NULL.
    """
    return _nested.transform(
        df, {"unnest": {"path": field_name, "keep": _nested.as_list(keep_columns), "outer": outer}}
    )


def unnest_all_fields(
    df: DataFrame, keep_columns: Iterable[str] | None = None, outer: bool = False
) -> dict[str, DataFrame]:
    """A flat DataFrame for each level that has leaves: ``""`` for the row, ``a!`` for an array and ``m%`` for a map.

    Each starts with those kept paths that have one value for each of its rows. ``outer`` is as in :func:`unnest_field`.
    """
    return _nested.outputs(df, {"unnest": {"path": None, "keep": _nested.as_list(keep_columns), "outer": outer}})


def explain_engine(df: DataFrame) -> str:
    """Says whether each of firesteel's transformations in a query runs natively, and if not, why not."""
    return engine.explain(df)


def _edit(df: DataFrame, operation: str, fields: Mapping[str, AnyKindOfTransformation]) -> DataFrame:
    assignments = [{"path": path, "given": value is not None} for path, value in fields.items()]
    hooks = Hooks(values=[_builder(df, path, value) for path, value in fields.items()])
    return _nested.transform(df, {operation: assignments}, hooks)


def _builder(df: DataFrame, path: str, value: Any) -> Callable[[list[Column]], Column]:
    def build(elements: list[Column]) -> Column:
        result = value
        if callable(value) and not is_column(value):
            available, wanted = [df, *elements], _parameter_count(value)
            if wanted > len(available):
                raise IllegalArgumentException(
                    f"The function for {path} takes {wanted} arguments, but there can be at most {len(available)}: "
                    "the DataFrame, and an element of each array or map on the path"
                )
            result = value(*available[len(available) - wanted :])
        if not (isinstance(result, str) or is_column(result)):
            raise TypeError(f"The value for {path} must be a Column or a name, not {result!r}. For a constant, use lit")
        return str_to_col(result)

    return build


def _parameter_count(function: Callable[..., Any]) -> int:
    """Parameters with a default do not count, unless there are no others."""
    parameters = inspect.signature(function.func if isinstance(function, PrintableFunction) else function).parameters
    positional = [p for p in parameters.values() if p.kind not in (p.KEYWORD_ONLY, p.VAR_KEYWORD)]
    required = sum(p.default is p.empty and p.kind != p.VAR_POSITIONAL for p in positional)
    return required or min(1, len(positional))

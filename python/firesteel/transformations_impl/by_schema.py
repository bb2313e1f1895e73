"""Transformations that follow a DataFrame's schema to any depth. NULL structs, arrays and maps stay NULL."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from pyspark.sql import Column, DataFrame
from pyspark.sql.types import DataType

from firesteel import _nested
from firesteel._nested.recipes import Hooks


def flatten(df: DataFrame, struct_separator: str = ".", presence_marker: str | None = None) -> DataFrame:
    """Turns the members of structs into columns with joined names. Arrays and maps are not entered.

    With ``presence_marker``, each struct gets one more member of that name, which is false where the struct is NULL.
    """
    return _nested.transform(df, {"flatten": {"separator": struct_separator, "presence_marker": presence_marker}})


def unflatten(df: DataFrame, separator: str = ".", presence_marker: str | None = None) -> DataFrame:
    """Builds structs from columns with joined names, in the order in which the names first appear.

    A struct is NULL where all of its members are, or if it has the ``presence_marker``, where that is not true.
    """
    return _nested.transform(df, {"unflatten": {"separator": separator, "presence_marker": presence_marker}})


def transform_all_fields(df: DataFrame, transformation: Callable[[Column, DataType], Column | None]) -> DataFrame:
    """Calls ``transformation(column, data_type)`` on every field, containers too, children first.

    The type is the field's original one. Returning None leaves the field alone.
    """
    return _nested.transform(df, {"rewrite": "visit"}, Hooks(visit=transformation))


def transform_all_field_names(df: DataFrame, transformation: Callable[[str], str]) -> DataFrame:
    """Renames every column and struct member."""
    names = dict.fromkeys(field["name"] for field in _nested.list_fields(df) if field["name"] is not None)
    return _nested.transform(df, {"rename_all": {name: transformation(name) for name in names}})


def convert_all_maps_to_arrays(df: DataFrame) -> DataFrame:
    """Turns every map into an array of ``key`` and ``value`` structs, in stored order."""
    return _nested.transform(df, {"rewrite": "maps_to_arrays"})


def sort_all_arrays(df: DataFrame) -> DataFrame:
    """Sorts every array, innermost first: ascending, with NULLs first. An array that holds a map cannot be sorted."""
    return _nested.transform(df, {"rewrite": "sort_arrays"})


def flatten_all_arrays(df: DataFrame) -> DataFrame:
    """Collapses arrays of arrays to one level, skipping inner arrays that are NULL."""
    return _nested.transform(df, {"rewrite": "flatten_arrays"})


def harmonize_dataframes(
    left_df: DataFrame,
    right_df: DataFrame,
    common_columns: Mapping[str, str | None] | None = None,
    keep_missing_columns: bool = False,
) -> tuple[DataFrame, DataFrame]:
    """Both DataFrames with the leaves that they share, in the left one's order and widened to one type.

    Maps become arrays of entries first. ``common_columns`` chooses the paths, their order and their types instead, with
    None for no cast. With ``keep_missing_columns``, each side also keeps its other leaves.
    """
    left, right = convert_all_maps_to_arrays(left_df), convert_all_maps_to_arrays(right_df)
    columns = None if common_columns is None else list(common_columns.items())

    def side(own: DataFrame, other: DataFrame, is_left: bool) -> DataFrame:
        options = {"other": other.schema.jsonValue(), "columns": columns, "keep_missing": keep_missing_columns}
        return _nested.transform(own, {"harmonize": {**options, "is_left": is_left}})

    return side(left, right, is_left=True), side(right, left, is_left=False)

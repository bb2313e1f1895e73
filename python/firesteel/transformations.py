"""Transformations of whole DataFrames."""

from firesteel.transformations_impl.analyze import analyze
from firesteel.transformations_impl.by_schema import (
    convert_all_maps_to_arrays,
    flatten,
    flatten_all_arrays,
    harmonize_dataframes,
    sort_all_arrays,
    transform_all_field_names,
    transform_all_fields,
    unflatten,
)
from firesteel.transformations_impl.parse_json_columns import parse_json_columns
from firesteel.transformations_impl.union_dataframes import union_dataframes
from firesteel.transformations_impl.unpivot import unpivot
from firesteel.transformations_impl.with_generic_typed_struct import with_generic_typed_struct

__all__ = [
    "analyze",
    "convert_all_maps_to_arrays",
    "flatten",
    "flatten_all_arrays",
    "harmonize_dataframes",
    "parse_json_columns",
    "sort_all_arrays",
    "transform_all_field_names",
    "transform_all_fields",
    "unflatten",
    "union_dataframes",
    "unpivot",
    "with_generic_typed_struct",
]

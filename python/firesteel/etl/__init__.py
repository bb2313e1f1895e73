"""Short commands for everyday work on Spark DataFrames, such as ``groupby(df, "shop => count() sum(qty)")``."""

from firesteel.etl._output import create_folder_lake, split_file, view, write_csv
from firesteel.etl._verbs import (
    KeyValue,
    add_column,
    build_keyvalue,
    distinct,
    filter,
    filter_unmatch,
    groupby,
    join_keyvalue,
    jointable,
    orderby,
    select,
    select_unmatch,
)

__all__ = [
    "KeyValue",
    "add_column",
    "build_keyvalue",
    "create_folder_lake",
    "distinct",
    "filter",
    "filter_unmatch",
    "groupby",
    "join_keyvalue",
    "jointable",
    "orderby",
    "select",
    "select_unmatch",
    "split_file",
    "view",
    "write_csv",
]

"""Table diffs for Apache Spark, computed in Rust."""

from firesteel.data_diff import compare_dataframes

__all__ = ["compare_dataframes"]

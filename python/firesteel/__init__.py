"""Table diffs, cubes and nested transformations for Apache Spark, computed in Rust."""

from firesteel import csv, etl
from firesteel._cube import cube
from firesteel.bitwise import BitwiseSparkAggregator
from firesteel.data_diff import compare_dataframes

__all__ = ["BitwiseSparkAggregator", "compare_dataframes", "csv", "cube", "etl"]

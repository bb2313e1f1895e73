"""Compares two DataFrames, and says where and how they differ."""

from firesteel.data_diff.compare_dataframes_impl import compare_dataframes
from firesteel.data_diff.diff_format_options import DiffFormatOptions
from firesteel.data_diff.diff_report import DiffReport, Finding
from firesteel.data_diff.diff_result import DiffResult
from firesteel.data_diff.diff_stats import DiffStats
from firesteel.data_diff.schema_diff import SchemaDiffResult

__all__ = [
    "DiffFormatOptions",
    "DiffReport",
    "DiffResult",
    "DiffStats",
    "Finding",
    "SchemaDiffResult",
    "compare_dataframes",
]

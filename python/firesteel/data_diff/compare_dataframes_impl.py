"""The way into a diff."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import timedelta
from decimal import Decimal
from typing import TYPE_CHECKING

from firesteel._job import Job
from firesteel.data_diff import _options
from firesteel.data_diff.diff_result import DiffResult

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def compare_dataframes(
    left_df: DataFrame,
    right_df: DataFrame,
    join_cols: str | Iterable[str] | None = None,
    ignore_columns: str | Iterable[str] = (),
    column_mapping: Mapping[str, str] | None = None,
    abs_tol: float | Decimal | Mapping[str, float | Decimal] = 0,
    rel_tol: float | Decimal | Mapping[str, float | Decimal] = 0,
    time_tol: timedelta | Mapping[str, timedelta] | None = None,
    ignore_case: bool | Iterable[str] = False,
    ignore_whitespace: bool | Iterable[str] = False,
    ignore_array_order: bool | Iterable[str] = False,
) -> DiffResult:
    """Compares two DataFrames. The Spark jobs run now; close the result to free the rows that it holds.

    Paths name the left side's fields: ``a.b`` is a struct member, ``a!`` an array's element, ``m%key`` and ``m%value``
    a map's parts. Tolerances and ``ignore_*`` apply to values, never to keys.

    Args:
        left_df: The table to compare from, usually the older one.
        right_df: The table to compare with it.
        join_cols: The key. ``items!.sku`` keys an array. ``None`` infers a key, and ``[]`` compares without one.
        ignore_columns: Fields to leave out.
        column_mapping: ``{left path: right path}`` for renamed fields.
        abs_tol: With ``rel_tol``, accepts numbers for which ``|l - r| <= abs_tol + rel_tol * max(|l|, |r|)``.
            One number, or ``{path: number}``.
        rel_tol: See ``abs_tol``.
        time_tol: Accepts dates, timestamps and times this far apart. One timedelta, or ``{path: timedelta}``.
        ignore_case: Compares strings without regard to case: everywhere, or at these paths.
        ignore_whitespace: Trims strings and collapses runs of whitespace: everywhere, or at these paths.
        ignore_array_order: Compares arrays as multisets: all of them, or those at these paths.

    Raises:
        AnalysisException: A path is unknown or ambiguous, or a key or type cannot be compared.
        IllegalArgumentException: An option has a bad value.
    """
    options = {
        "join_cols": None if join_cols is None else _options.paths("join_cols", join_cols),
        "ignore_columns": _options.paths("ignore_columns", ignore_columns),
        "column_mapping": _options.mapping("column_mapping", column_mapping),
        "abs_tol": _options.tolerances("abs_tol", abs_tol),
        "rel_tol": _options.tolerances("rel_tol", rel_tol),
        "time_tol": _options.durations("time_tol", time_tol),
        "ignore_case": _options.scopes("ignore_case", ignore_case),
        "ignore_whitespace": _options.scopes("ignore_whitespace", ignore_whitespace),
        "ignore_array_order": _options.scopes("ignore_array_order", ignore_array_order),
    }
    job = Job(left_df=left_df, right_df=right_df)
    return DiffResult(job, job.start("diff", "start", options))

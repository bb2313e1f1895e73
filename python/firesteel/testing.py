"""Assertions for tests of Spark code."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from firesteel.data_diff import DiffFormatOptions, compare_dataframes

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def assert_dataframes_equal(
    actual: DataFrame, expected: DataFrame, *, mask_columns: Sequence[str] = (), **options: Any
) -> None:
    """Raises ``AssertionError`` with the text report unless both have the same schema and the same rows, in any order.

    The report hides the values of ``mask_columns``. The other options are those of ``compare_dataframes``.
    """
    __tracebackhide__ = True
    with compare_dataframes(actual, expected, **options) as result:
        if not result.is_ok:
            report = result.report(
                DiffFormatOptions(left_df_alias="actual", right_df_alias="expected", mask_columns=mask_columns)
            )
            raise AssertionError(report.to_text(show_examples=True))

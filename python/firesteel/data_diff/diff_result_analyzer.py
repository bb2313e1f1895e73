"""spark-frame's other way to a result's report and counts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from firesteel.data_diff.diff_format_options import DiffFormatOptions
from firesteel.data_diff.diff_result import DiffResult
from firesteel.data_diff.diff_result_summary import DiffResultSummary

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class DiffResultAnalyzer:
    """Applies one set of format options to results."""

    def __init__(self, diff_format_options: DiffFormatOptions | None = None) -> None:
        self.diff_format_options = diff_format_options or DiffFormatOptions()

    def display_diff_results(self, diff_result: DiffResult, show_examples: bool) -> None:
        """See ``DiffResult.display``."""
        diff_result.display(show_examples, self.diff_format_options)

    def get_diff_per_col_df(self, diff_result: DiffResult) -> DataFrame:
        """See ``DiffResult.get_diff_per_col_df``."""
        return diff_result.get_diff_per_col_df(self.diff_format_options.nb_top_values_kept_per_column)

    def get_diff_result_summary(self, diff_result: DiffResult) -> DiffResultSummary:
        """The result's verdicts, counts by column and sample rows."""
        options = self.diff_format_options
        return DiffResultSummary(
            left_df_alias=options.left_df_alias,
            right_df_alias=options.right_df_alias,
            diff_per_col_df=self.get_diff_per_col_df(diff_result),
            sample_df_shards=diff_result.get_sample_df_shards(options.nb_top_values_kept_per_column),
            schema_diff_result=diff_result.schema_diff_result,
            join_cols=diff_result.join_cols,
            same_schema=diff_result.same_schema,
            same_data=diff_result.same_data,
            total_nb_rows=diff_result.total_nb_rows,
        )

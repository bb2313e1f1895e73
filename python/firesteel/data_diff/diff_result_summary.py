"""What spark-frame makes its report from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from firesteel.data_diff.schema_diff import SchemaDiffResult

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True)
class DiffResultSummary:
    """A result's verdicts, counts by column and sample rows, for making a report of your own. See ``DiffResult``."""

    left_df_alias: str
    right_df_alias: str
    diff_per_col_df: DataFrame
    sample_df_shards: list[DataFrame]
    schema_diff_result: SchemaDiffResult
    join_cols: list[str]
    same_schema: bool
    same_data: bool
    total_nb_rows: int

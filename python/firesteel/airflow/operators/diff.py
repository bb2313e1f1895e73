"""A diff as a quality gate."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import uuid
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk.exceptions import AirflowFailException

from firesteel.airflow.dataset import PostgresDataset
from firesteel.airflow.operators._base import SparkOperator, as_pairs
from firesteel.cli import diff as command
from firesteel.cli.table_pair import compare_pair
from firesteel.data_diff import DiffFormatOptions, DiffResult
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


class DiffOperator(SparkOperator):
    """Compares two tables, and fails without a retry if their schemas differ or too many rows do.

    Whether it passes or not, it logs the text report, writes the HTML report and pushes the XCom ``summary``.

    Args:
        left: A dataset, a file, a folder or a table in Spark's catalog. Usually the older table.
        right: The table to compare with it.
        report_path: Where the HTML report goes: a local path or a Hadoop URI.
        join_cols: The key. ``None`` infers one, and ``[]`` compares without one.
        threshold: How many rows may be changed or one-sided: a count, or a share of all rows such as ``"0.5%"``.
        diff_options: Other arguments for ``compare_dataframes``.
        mask_columns: Paths whose values appear in neither report.
        left_format: A format of Spark's, if the file names do not tell it.
        right_format: The same for the right side.
        left_options: Options for the left side's reader.
        right_options: The same for the right side.
    """

    template_fields: Sequence[str] = (
        *SparkOperator.template_fields,
        *("left", "right", "report_path", "join_cols", "threshold", "diff_options", "left_options", "right_options"),
    )

    def __init__(
        self,
        *,
        left: str | PostgresDataset,
        right: str | PostgresDataset,
        report_path: str,
        join_cols: str | Sequence[str] | None = None,
        threshold: int | str = 0,
        diff_options: Mapping[str, Any] | None = None,
        mask_columns: Sequence[str] = (),
        left_format: str | None = None,
        right_format: str | None = None,
        left_options: Mapping[str, Any] | None = None,
        right_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.left = left
        self.right = right
        self.report_path = report_path
        self.join_cols = join_cols
        self.threshold = threshold
        self.diff_options = diff_options
        self.mask_columns = mask_columns
        self.left_format = left_format
        self.right_format = right_format
        self.left_options = left_options
        self.right_options = right_options

    def execute(self, context: Any) -> dict[str, Any]:
        """Compares the tables, and returns the summary if they pass."""
        threshold = str(self.threshold).strip()
        if not threshold.removesuffix("%").rstrip().replace(".", "", int(threshold.endswith("%"))).isdecimal():
            raise IllegalArgumentException(
                f'threshold is {self.threshold!r}: use a count of rows, or a share as in "1%"'
            )
        with self.spark_session() as spark, self._compared(spark) as result:
            shown = DiffFormatOptions(
                left_df_alias=_alias(self.left), right_df_alias=_alias(self.right), mask_columns=self.mask_columns
            )
            self.log.info("%s", result.report(shown).to_text())
            report = result.export_to_html(output_file_path=str(self.report_path), diff_format_options=shown)
        rows = result.diff_stats
        summary = {
            "passed": command.passes(result, command.threshold(threshold)),
            "same_schema": result.same_schema,
            "same_data": result.same_data,
            "join_cols": result.join_cols,
            "rows": dataclasses.asdict(rows),
            "changed_fields": result.changed_fields,
            "report": report,
        }
        context["ti"].xcom_push(key="summary", value=summary)
        if not summary["passed"]:
            excess = f"{rows.total - rows.no_change:,} of {rows.total:,} rows differ, and the threshold is {threshold}"
            raise AirflowFailException(f"{excess if result.same_schema else 'The schemas differ'}: see {report}")
        return summary

    @contextlib.contextmanager
    def _compared(self, spark: SparkSession) -> Iterator[DiffResult]:
        options = dict(self.diff_options or {})
        inputs = argparse.Namespace(
            format=None, option=[], column_mapping=(options.get("column_mapping") or {}).items()
        )
        sides = {
            "left": (self.left, self.left_format, self.left_options),
            "right": (self.right, self.right_format, self.right_options),
        }
        with contextlib.ExitStack() as undo:
            for side, (table, kind, reader_options) in sides.items():
                if isinstance(table, PostgresDataset):
                    # As a view it is like any table, whose types a CSV or JSON file on the other side can take.
                    view = f"firesteel_{uuid.uuid4().hex}"
                    table.read_spark(spark, **reader_options or {}).createTempView(view)
                    undo.callback(spark.catalog.dropTempView, view)
                    table, kind, reader_options = view, "table", None
                setattr(inputs, side, str(table))
                setattr(inputs, f"{side}_format", kind and kind.lower())
                setattr(inputs, f"{side}_option", as_pairs(reader_options))
            with compare_pair(spark, inputs, join_cols=self.join_cols, **options) as result:
                yield result


def _alias(table: str | PostgresDataset) -> str:
    return ".".join(filter(None, (table.pg_schema, table.name))) if isinstance(table, PostgresDataset) else str(table)

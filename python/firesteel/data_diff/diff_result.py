"""The outcome of a diff."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from firesteel._job import Job
from firesteel._native import Json
from firesteel.data_diff import _options
from firesteel.data_diff._samples import sampled_rows
from firesteel.data_diff.diff_format_options import DiffFormatOptions
from firesteel.data_diff.diff_report import DiffReport, Finding
from firesteel.data_diff.diff_stats import DiffStats
from firesteel.data_diff.schema_diff import SchemaDiffResult
from firesteel.exceptions import DataframeComparisonException, IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# With the slash, since the colon in ``diff-12:30.html`` ends no scheme.
_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:/")


def _count(option: str, value: int) -> int:
    if not isinstance(value, int) or not 0 <= value < 2**31:
        raise IllegalArgumentException(f"{option} must be a whole number, zero or more, not {value!r}")
    return int(value)


class DiffResult:
    """What ``compare_dataframes`` found. Its counts are at hand, and its DataFrames read the rows that it holds.

    Attributes:
        is_ok: Both ``same_schema`` and ``same_data``.
        same_schema: Names, types and order agree. Nullability does not count.
        same_data: No row is changed or one-sided, and no column is one-sided or incomparable.
        join_cols: The key that was used, given or inferred. Empty if there was none.
        schema_diff_result: How the schemas differ.
        diff_stats_shards: The counts of rows under ``""``, and of each keyed array under a path such as ``items!``.
        changed_columns: Paired rows that differ, by top-level column. Columns without a difference are left out.
        changed_fields: The same, by the path of the leaf.
        tolerated_fields: Paired rows that differ only within the tolerance, by the path of the leaf.
        method: How the differing rows were found: ``fingerprint``, ``one_pass`` or ``single_task``.
    """

    def __init__(self, job: Job, reply: Json) -> None:
        summary = reply["value"]
        self.is_ok: bool = summary["is_ok"]
        self.same_schema: bool = summary["same_schema"]
        self.same_data: bool = summary["same_data"]
        self.join_cols: list[str] = summary["join_cols"]
        self.schema_diff_result = SchemaDiffResult._of(summary["schema"])
        self.diff_stats_shards: dict[str, DiffStats] = {
            level.pop("path"): DiffStats(**level) for level in summary["levels"]
        }
        self.changed_columns: dict[str, int] = summary["changed_columns"]
        self.changed_fields: dict[str, int] = summary["changed_fields"]
        self.tolerated_fields: dict[str, int] = summary["tolerated_fields"]
        self.method: str = summary["method"]
        self._job = job
        self._state: str | None = reply["state"]
        self._reports: dict[str, DiffReport] = {}

    @property
    def diff_stats(self) -> DiffStats:
        """The counts of rows."""
        return self.diff_stats_shards[""]

    @property
    def total_nb_rows(self) -> int:
        """The pairs and one-sided rows."""
        return self.diff_stats.total

    def only_in_left(self, level: str = "") -> DataFrame:
        """The left side's rows that have no partner, or a keyed array's such elements with their parents' keys."""
        return self._frame("only_in", side="left", level=str(level))

    def only_in_right(self, level: str = "") -> DataFrame:
        """The right side's rows that have no partner, or a keyed array's such elements with their parents' keys."""
        return self._frame("only_in", side="right", level=str(level))

    def changed_rows(self) -> DataFrame:
        """The pairs that differ: ``left`` and ``right`` structs, and ``changed_fields``."""
        return self._frame("changed_rows")

    def changes(self) -> DataFrame:
        """A row for each changed leaf: ``key``, ``path``, ``kind``, ``left_value`` and ``right_value``."""
        return self._frame("changes")

    def duplicate_keys(self) -> DataFrame:
        """The keys that repeat on either side, with ``left_count`` and ``right_count``. It reads the keys again."""
        return self._frame("duplicate_keys")

    def breakdown(self, by: str | Iterable[str]) -> DataFrame:
        """The counts of rows and of changed fields for each value of these columns. It reads them again."""
        return self._frame("breakdown", by=_options.paths("breakdown", by))

    @property
    def diff_df_shards(self) -> dict[str, DataFrame]:
        """For each level, every row or element with both sides of each field. It compares the tables again."""
        return dict(
            sorted(zip(self.diff_stats_shards, self._job.frames(self._ask("shards"))), key=lambda shard: shard[0])
        )

    @property
    def top_per_col_state_df(self) -> DataFrame:
        """Each distinct value of each field in each state, with its count and rank. It compares the tables again."""
        return self._frame("top_values")

    def get_diff_per_col_df(self, max_nb_rows_per_col_state: int) -> DataFrame:
        """A row for each field, with its counts and commonest values in each state. It compares the tables again."""
        return self._frame("per_column", top_values=_count("max_nb_rows_per_col_state", max_nb_rows_per_col_state))

    def get_sample_df_shards(self, max_nb_rows_per_col_state: int) -> list[DataFrame]:
        """For each level, the rows that the ``sample_ids`` of ``get_diff_per_col_df`` name, with values as strings."""
        limit = _count("max_nb_rows_per_col_state", max_nb_rows_per_col_state)
        top_values = self.top_per_col_state_df.where(f"row_num <= {limit}")
        shards = self.diff_df_shards
        return [sampled_rows(shards[level], top_values, index) for index, level in enumerate(self.diff_stats_shards)]

    def findings(self) -> list[Finding]:
        """Where and how the tables differ, most telling first. The first call may read the tables once more."""
        return self.report().findings

    def report(self, diff_format_options: DiffFormatOptions | None = None) -> DiffReport:
        """The findings, counts, frequent changes and sample rows. It is computed once for each set of options."""
        options = diff_format_options or DiffFormatOptions()
        arguments = {
            "top_values": _count("nb_top_values_kept_per_column", options.nb_top_values_kept_per_column),
            "left_alias": str(options.left_df_alias),
            "right_alias": str(options.right_df_alias),
            "mask_columns": _options.paths("mask_columns", options.mask_columns),
        }
        if (key := json.dumps(arguments)) not in self._reports:
            self._reports[key] = DiffReport(self._ask("report", **arguments)["value"])
        return self._reports[key]

    def display(self, show_examples: bool = False, diff_format_options: DiffFormatOptions | None = None) -> None:
        """Prints the text report, with sample rows if asked."""
        print(self.report(diff_format_options).to_text(show_examples))

    def to_json(self, diff_format_options: DiffFormatOptions | None = None) -> str:
        """The report as versioned JSON."""
        return self.report(diff_format_options).to_json()

    def export_to_html(
        self,
        title: str | None = None,
        output_file_path: str = "diff_report.html",
        encoding: str = "utf8",
        diff_format_options: DiffFormatOptions | None = None,
        temp_dir_path: str | None = None,
    ) -> str:
        """Writes the HTML report to any Hadoop URI, replacing what is there. Prints and returns its full location.

        ``temp_dir_path`` is unused, since no scratch files are needed; spark-frame programs may still pass it.
        """
        return self._export(output_file_path, self.report(diff_format_options).to_html(title).encode(encoding))

    def export_to_json(self, output_file_path: str, diff_format_options: DiffFormatOptions | None = None) -> str:
        """Writes the JSON report as ``export_to_html`` writes the page."""
        return self._export(output_file_path, self.to_json(diff_format_options).encode())

    def close(self) -> None:
        """Frees the rows that the result holds. The counts, and reports already made, remain."""
        self._state = None
        self._job.close()

    def __enter__(self) -> DiffResult:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"DiffResult(is_ok={self.is_ok}, {self.diff_stats})"

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()

    def _export(self, path: str, content: bytes) -> str:
        # Hadoop would take a relative path from the JVM's directory, or from a home on the cluster's file system.
        is_relative = not _URI.match(str(path)) and not Path(path).is_absolute()
        location = self._job.host.write_file(f"file:{Path(path).absolute()}" if is_relative else str(path), content)
        print(f"Report exported as {location}")
        return location

    def _frame(self, question: str, **arguments: Any) -> DataFrame:
        return self._job.frames(self._ask(question, **arguments))[0]

    def _ask(self, question: str, **arguments: Any) -> Json:
        if self._state is None:
            raise DataframeComparisonException("This DiffResult is closed")
        return self._job.send({"diff": {"ask": {"state": self._state, "question": {question: arguments}}}})

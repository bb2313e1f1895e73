"""The interface of the bitwise-aggregation package, over :func:`firesteel.cube`."""

from __future__ import annotations

import csv
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from firesteel import _aggregates
from firesteel._aggregates import FunctionsByColumn
from firesteel._cube import cube
from firesteel._frames import numbered
from firesteel._writing import write
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

_MAX_LISTED_DIMENSIONS = 20


def _names(option: str, value: Any) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise TypeError(f"{option} takes a list of column names, not {value!r}")
    return list(value)


def _check_count(option: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, int):
        raise TypeError(f"{option} takes an integer, not {value!r}")
    if value < 0:
        raise IllegalArgumentException(f"{option} is {value}, and cannot be negative")


class BitwiseSparkAggregator:
    """A full cube in which a dimension that is switched off holds ``ALL``.

    Args:
        columns: The dimensions, which are switched on and off.
        partition_columns: Columns that every grouping has. They do not partition the output directory.
        all_label: Another label. With None the dimensions keep their types, and are NULL where switched off.
    """

    def __init__(self, columns: list[str], partition_columns: list[str], all_label: str | None = "ALL") -> None:
        self.all_label = all_label
        self.columns = _names("columns", columns)
        self.partition_names = _names("partition_columns", partition_columns)

    @property
    def partition_columns(self) -> list[Column]:
        """The partition columns, as Columns."""
        from pyspark.sql import functions as F

        return [F.col(name) for name in self.partition_names]

    def get_bitwise_aggregates(self) -> list[dict[str, bool]]:
        """All 2^n masks. In mask ``i``, ``columns[j]`` is on if bit ``j`` of ``i`` is set."""
        if len(self.columns) > _MAX_LISTED_DIMENSIONS:
            raise IllegalArgumentException(
                f"These {len(self.columns)} dimensions make {2 ** len(self.columns)} groupings, too many to list. "
                "Choose fewer with the sets or max_dimensions of firesteel.cube"
            )
        masks = range(2 ** len(self.columns))
        return [{name: bool(mask >> bit & 1) for bit, name in enumerate(self.columns)} for mask in masks]

    def get_bitwise_aggregated_df(self, df: DataFrame, aggs: FunctionsByColumn) -> DataFrame:
        """The dimensions, the partition columns, the aggregates and ``grouping_id``, lazily and in the masks' order.

        ``grouping_id`` tells a total from a real value ``ALL``. ``aggs`` maps a column, or ``*``, to the name of a
        function or to a list of them; ``count_distinct`` is one.
        """
        if not isinstance(aggs, Mapping):
            raise TypeError(f"aggs takes a dict from column names to function names, not {aggs!r}")
        result = cube(df, self.columns, aggs, self.partition_names, all_label=self.all_label)
        # Last, so that the other columns of a file without a header are where their readers expect them.
        names, at = result.columns, len(self.columns) + len(self.partition_names)
        order = [*range(at), *range(at + 1, len(names)), at]
        rows = numbered(result)
        if self.columns:
            # An id has the bits of its mask inverted, and in the opposite order.
            bits = (rows[f"c{at}"].bitwiseAND(1 << bit) for bit in range(len(self.columns)))
            rows = rows.orderBy(*(bit.desc() for bit in bits))
        return rows.select(*(f"c{position}" for position in order)).toDF(*(names[position] for position in order))

    def bitwise_aggregate_to_dir(
        self,
        df: DataFrame,
        aggs: FunctionsByColumn,
        outdir: str,
        out_format: str = "csv",
        coalesce_num: int = 1,
        batch_num: int | None = None,
    ) -> None:
        """Replaces ``outdir`` with the same rows, in which ``sum(x)`` is named ``sum_x``.

        The old directory goes only once the new one is whole. CSV files have no header, so their fields are printed.

        Args:
            df: The table.
            aggs: As in :meth:`get_bitwise_aggregated_df`.
            outdir: A directory on any file system that Spark can write to.
            out_format: Any of Spark's formats.
            coalesce_num: The most files to write, or 0 for no limit.
            batch_num: Has no effect, since all groupings come from one pass.
        """
        for option, value in (("outdir", outdir), ("out_format", out_format)):
            if not isinstance(value, str):
                raise TypeError(f"{option} takes a string, not {value!r}")
        _check_count("coalesce_num", coalesce_num)
        _check_count("batch_num", 0 if batch_num is None else batch_num)
        result = self.get_bitwise_aggregated_df(df, aggs)
        result = result.toDF(*(name.replace(")", "").replace("(", "_") for name in result.columns))
        write(result.coalesce(coalesce_num) if coalesce_num else result, outdir, out_format, {}, overwrite=True)
        if out_format.lower() == "csv":
            measures = [f"{function}_of_{column}" for column, function in _aggregates.pairs(aggs)]
            fields = [*self.columns, *self.partition_names, *measures, "grouping_id"]
            csv.writer(sys.stdout, lineterminator="\n").writerow(fields)

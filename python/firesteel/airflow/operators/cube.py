"""A cube as a step of a pipeline."""

from __future__ import annotations

import argparse
import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from firesteel import cube
from firesteel.airflow._target import Mode
from firesteel.airflow.dataset import PostgresDataset
from firesteel.airflow.operators._base import SparkOperator, as_pairs
from firesteel.cli.results import save
from firesteel.cli.tables import read_table
from firesteel.csv._files import listing, resolved
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


class CubeOperator(SparkOperator):
    """Aggregates a table by every combination of some dimensions, into a folder of files or a dataset.

    Args:
        source: A dataset, a file, a folder or a table in Spark's catalog.
        destination: A dataset, or a folder, whose earlier output is replaced once the new one is written.
        dimensions: The columns that are switched on and off.
        aggs: Aggregates as SQL, or ``{column: function}``.
        cube_options: Other arguments for ``cube``, such as ``sets`` and ``all_label``.
        source_format: A format of Spark's, if the file names do not tell it.
        source_options: Options for the source's reader.
        destination_format: A folder's format. By default its name tells, or else it is Parquet.
        mode: How a dataset is written, as in ``PostgresDataset.write_spark``.
        where: ``{column: value}``, to overwrite only the dataset's rows that match.
    """

    template_fields: Sequence[str] = (
        *SparkOperator.template_fields,
        *("source", "destination", "dimensions", "aggs", "cube_options", "source_options", "where"),
    )

    def __init__(
        self,
        *,
        source: str | PostgresDataset,
        destination: str | PostgresDataset,
        dimensions: Sequence[str],
        aggs: str | Sequence[str] | Mapping[str, str],
        cube_options: Mapping[str, Any] | None = None,
        source_format: str | None = None,
        source_options: Mapping[str, Any] | None = None,
        destination_format: str | None = None,
        mode: Mode | None = None,
        where: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.source = source
        self.destination = destination
        self.dimensions = dimensions
        self.aggs = aggs
        self.cube_options = cube_options
        self.source_format = source_format
        self.source_options = source_options
        self.destination_format = destination_format
        self.mode = mode
        self.where = where

    def execute(self, context: Any) -> None:
        """Computes the cube and writes it."""
        with self.spark_session() as spark:
            rows = self._read(spark)
            result = cube(rows, self.dimensions, self.aggs, **self.cube_options or {})
            if isinstance(self.destination, PostgresDataset):
                self.destination.write_spark(result, self.mode, self.where)
            else:
                save(result, self._folder(spark, rows), self.destination_format, overwrite=True)

    def _read(self, spark: SparkSession) -> DataFrame:
        if isinstance(self.source, PostgresDataset):
            return self.source.read_spark(spark, **self.source_options or {})
        reader = argparse.Namespace(format=self.source_format, option=as_pairs(self.source_options))
        return read_table(spark, str(self.source), reader)

    def _folder(self, spark: SparkSession, rows: DataFrame) -> str:
        """The destination, unless replacing it would delete the source or what Spark did not write there."""
        if self.mode not in (None, "replace") or self.where is not None:
            raise IllegalArgumentException("mode and where are for a dataset: a folder is always replaced whole")
        if not str(self.destination).strip():
            raise IllegalArgumentException("destination is empty")
        folder, inputs = resolved(spark, str(self.destination)), set(map(unquote, rows.inputFiles()))
        own_file = re.compile(re.escape(folder.rstrip("/").rpartition("/")[2]) + "/part-[^/]*$")
        with contextlib.suppress(FileNotFoundError):
            if others := [file for file in listing(spark, folder) if file in inputs or not own_file.search(file)]:
                raise IllegalArgumentException(f"replacing {folder} would delete {others[0]}: name a folder of its own")
        return folder

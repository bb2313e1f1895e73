"""Loads CSV files into a table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from firesteel import csv
from firesteel.airflow._target import Mode, chosen_mode
from firesteel.airflow.dataset import PostgresDataset
from firesteel.airflow.operators._base import SparkOperator
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


class LoadCsvOperator(SparkOperator):
    """Reads CSV with ``firesteel.csv``, writes all of it to a dataset or none, and returns the count of rows.

    A new table gets inferred types. Where a table is kept, the files are read as its columns' types.

    Args:
        path: A file, a folder or a glob.
        destination: The dataset.
        csv_options: Arguments for ``firesteel.csv.read``, such as ``schema`` and ``encoding``.
        mode: ``replace``, the default, ``overwrite`` or ``append``, as in ``PostgresDataset.get_writer``.
        where: ``{column: value}``, to overwrite only the rows that match.
    """

    template_fields: Sequence[str] = (*SparkOperator.template_fields, "path", "destination", "csv_options", "where")

    def __init__(
        self,
        *,
        path: str,
        destination: PostgresDataset,
        csv_options: Mapping[str, Any] | None = None,
        mode: Mode | None = None,
        where: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.path = path
        self.destination = destination
        self.csv_options = csv_options
        self.mode = mode
        self.where = where

    def execute(self, context: Any) -> int:
        """Loads the files."""
        if not isinstance(self.destination, PostgresDataset):
            raise IllegalArgumentException(f"destination must be a PostgresDataset, not {self.destination!r}")
        mode = chosen_mode(self.mode, self.where, "replace")
        with self.spark_session() as spark:
            return self.destination.write_spark(self._read(spark, mode), mode, self.where)

    def _read(self, spark: SparkSession, mode: Mode) -> DataFrame:
        from pyspark.sql import types as T

        from firesteel.airflow._spark import declared_types

        options = dict(self.csv_options or {})
        schema, infer = options.pop("schema", None), options.pop("infer_schema", True)
        types = {} if mode == "replace" else declared_types(self.destination)
        if not types:
            return csv.read(spark, self.path, schema, infer, **options)
        # Inference would respell what a text column should keep, such as 1.50. PostgreSQL parses arrays and bytes.
        types |= {name: T.StringType() for name, kind in types.items() if isinstance(kind, (T.ArrayType, T.BinaryType))}
        by_lower_case = {name.lower(): name for name in types}
        header = csv.read(spark, self.path, schema, **options).columns
        names = [name if name in types else by_lower_case.get(name.lower(), name) for name in header]
        fields = [T.StructField(spelt, kind) for spelt, name in zip(header, names) if (kind := types.get(name))]
        given = spark.createDataFrame([], schema).schema if schema else T.StructType()
        named = {name.lower() for name in given.names}
        merged = T.StructType([*given, *(field for field in fields if field.name.lower() not in named)])
        return csv.read(spark, self.path, merged, infer, **options).toDF(*names)

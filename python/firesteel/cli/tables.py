"""Opens the tables that a command names."""

from __future__ import annotations

import argparse
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from firesteel import csv
from firesteel.cli.csv_options import add_csv_arguments, csv_options
from firesteel.cli.session import pair
from firesteel.csv._files import listing, pattern
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType

_FORMATS = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".orc": "orc",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".csv": "csv",
    ".tsv": "csv",
    ".psv": "csv",
    ".txt": "csv",
}


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the arguments that ``read_table`` reads."""
    group = parser.add_argument_group("input")
    group.add_argument(
        "--format", help="parquet, orc, json, csv, table, or any of Spark's (default: by the file names)"
    )
    group.add_argument(
        "--option", action="append", default=[], type=pair, metavar="KEY=VALUE", help="an option for the reader"
    )
    add_csv_arguments(parser)


def _format_by_name(name: str) -> str | None:
    suffixes = PurePosixPath(name.lower()).suffixes
    return next((_FORMATS[suffix] for suffix in reversed(suffixes) if suffix in _FORMATS), None)


def _first_file(spark: SparkSession, name: str) -> str | None:
    """The first data file at a path, folder or glob, or None if there is nothing there."""
    try:
        return min(listing(spark, name), default=name)
    except FileNotFoundError:
        return None


def format_of(spark: SparkSession, name: str, arguments: argparse.Namespace) -> str:
    """A format of Spark's, or ``table`` for a table in the catalog."""
    if arguments.format:
        return str(arguments.format).lower()
    if (file := _first_file(spark, name)) is not None:
        if found := _format_by_name(file) or _format_by_name(name):
            return found
        raise IllegalArgumentException(f"cannot tell the format of {name} from its file names; give --format")
    if "/" in name or _format_by_name(name) or not spark.catalog.tableExists(name):
        raise FileNotFoundError(f"{name} is neither a file nor a table in the catalog")
    return "table"


def read_with_spark(
    spark: SparkSession, name: str, kind: str, options: dict[str, str], schema: StructType | None = None
) -> DataFrame:
    """A catalog table, or files in any format but CSV."""
    if kind == "table":
        return spark.read.options(**options).table(name)
    reader = spark.read.format(kind).options(**({"mode": "FAILFAST"} if kind == "json" else {}) | options)
    # Other formats, such as JDBC, may not take the name for a path.
    location = pattern(spark, name) if kind in _FORMATS.values() else name
    return (reader if schema is None else reader.schema(schema)).load(location)


def read_table(spark: SparkSession, name: str, arguments: argparse.Namespace) -> DataFrame:
    """A file, a folder or a catalog table. CSV gets types, since as text 9 would be greater than 10."""
    kind = format_of(spark, name, arguments)
    if kind == "csv":
        options = csv_options(arguments, arguments.option)
        return csv.read(spark, name, infer_schema=options.pop("infer_schema", True), **options)
    return read_with_spark(spark, name, kind, dict(arguments.option))

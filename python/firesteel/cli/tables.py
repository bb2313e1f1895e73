"""Opens the tables that a command names."""

from __future__ import annotations

import argparse
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from firesteel.cli.session import pair
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_FORMATS = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".orc": "orc",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".csv": "csv",
    ".tsv": "csv",
}


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the arguments that ``read_table`` reads."""
    group = parser.add_argument_group("input")
    group.add_argument(
        "--format", help="parquet, orc, json, csv, table, or any of Spark's (default: by the file names)"
    )
    group.add_argument(
        "--option", action="append", default=[], type=pair, metavar="KEY=VALUE", help="an option for Spark's reader"
    )


def _format_by_name(name: str) -> str | None:
    suffixes = PurePosixPath(name.lower()).suffixes
    return next((_FORMATS[suffix] for suffix in reversed(suffixes) if suffix in _FORMATS), None)


def _first_file(spark: SparkSession, name: str) -> str | None:
    """The first data file at a path, folder or glob, or None if there is nothing there."""
    from pyspark.errors import AnalysisException

    try:
        files = spark.read.format("binaryFile").option("recursiveFileLookup", "true").load(name).inputFiles()
    except AnalysisException:
        return None
    return min(files, default=name)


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


def read_table(spark: SparkSession, name: str, arguments: argparse.Namespace) -> DataFrame:
    """A file, a folder or a catalog table."""
    kind, options = format_of(spark, name, arguments), dict(arguments.option)
    if kind == "table":
        return spark.read.options(**options).table(name)
    defaults: dict[str, Any] = {"mode": "FAILFAST"} if kind in ("csv", "json") else {}
    if kind == "csv":
        defaults |= {"header": True, "multiLine": True, "escape": '"'}
    return spark.read.format(kind).options(**(defaults | options)).load(name)

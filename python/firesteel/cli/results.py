"""Prints or writes the table that a command computes."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING

from firesteel._writing import as_csv_values, write
from firesteel.cli.tables import _format_by_name

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31 - 1:
        raise argparse.ArgumentTypeError(f"expected a positive number, not {text!r}")
    return int(text)


def add_result_arguments(parser: argparse.ArgumentParser, rows: int) -> None:
    """Declares the table to read, and the arguments that ``deliver`` reads."""
    parser.add_argument("table", metavar="TABLE", help="a file, a folder or a catalog table")
    group = parser.add_argument_group("output")
    group.add_argument("--limit", type=_positive, default=rows, metavar="N", help=f"rows to print (default: {rows})")
    group.add_argument("--output", metavar="DIR", help="write all rows to this directory in place of printing them")
    group.add_argument("--output-format", metavar="FORMAT", help="of --output (default: by its name, or parquet)")
    group.add_argument("--overwrite", action="store_true", help="replace --output if it exists")


def deliver(result: DataFrame, arguments: argparse.Namespace, for_reading: Callable[[DataFrame], DataFrame]) -> None:
    """Writes the result, or prints the first rows of what ``for_reading`` makes of it."""
    if not arguments.output:
        for_reading(result).show(arguments.limit, truncate=False)
        return
    save(result, arguments.output, arguments.output_format, overwrite=arguments.overwrite)


def save(result: DataFrame, location: str, file_format: str | None, *, overwrite: bool) -> None:
    """Writes a directory in the format given, or else the one that its name says, or else as Parquet."""
    kind = (file_format or _format_by_name(location) or "parquet").lower()
    as_csv = {"header": "true", "escape": '"', "sep": "\t" if location.lower().endswith(".tsv") else ","}
    rows, options = (as_csv_values(result), as_csv) if kind == "csv" else (result, {})
    write(rows, location, kind, options, overwrite=overwrite)

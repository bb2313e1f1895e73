"""Aggregate a table by every combination of some dimensions."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from firesteel import cube
from firesteel._frames import numbered
from firesteel.cli.results import add_result_arguments, deliver
from firesteel.cli.session import add_session_arguments, spark_session
from firesteel.cli.tables import add_table_arguments, read_table

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's arguments."""
    group = parser.add_argument_group("cube", "The first four may be given more than once.")
    group.add_argument("-d", "--dimension", action="append", required=True, metavar="NAME", help="a dimension")
    group.add_argument("-a", "--agg", action="append", metavar="SQL", help="an aggregate (default: count(*))")
    group.add_argument("--partition-column", action="append", default=[], metavar="NAME", help="always group by this")
    group.add_argument(
        "--set", action="append", type=_names, metavar="A,B", help="a grouping; '' is the grand total (default: all)"
    )
    group.add_argument("--max-dimensions", type=int, metavar="N", help="only groupings by at most N dimensions")
    group.add_argument("--all-label", metavar="TEXT", help="show a dimension that is switched off as this text")
    add_result_arguments(parser, rows=100)
    add_table_arguments(parser)
    add_session_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    """Runs the command."""
    with spark_session(arguments) as spark:
        result = cube(
            read_table(spark, arguments.table, arguments),
            arguments.dimension,
            arguments.agg or "count(*)",
            arguments.partition_column,
            arguments.set,
            arguments.max_dimensions,
            arguments.all_label,
        )
        deliver(result, arguments, _totals_first)
    return 0


def _totals_first(result: DataFrame) -> DataFrame:
    keys = result.columns.index("grouping_id")
    rows = numbered(result)
    return rows.orderBy(rows[keys].desc(), *rows.columns[:keys]).toDF(*result.columns)

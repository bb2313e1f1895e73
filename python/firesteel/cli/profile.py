"""Describe every field of a table: its counts, distinct values and extremes."""

from __future__ import annotations

import argparse
import contextlib
import sys

from firesteel.cli.results import add_result_arguments, deliver
from firesteel.cli.session import add_session_arguments, spark_session
from firesteel.cli.tables import add_table_arguments, read_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's arguments."""
    parser.add_argument(
        "--group-by", action="append", metavar="PATH", help="describe each group on its own; may be repeated"
    )
    add_result_arguments(parser, rows=1000)
    add_table_arguments(parser)
    add_session_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    """Runs the command."""
    with spark_session(arguments) as spark:
        from firesteel.transformations_impl.analyze import analyze

        # Standard output holds the table alone, so that it can be piped.
        with contextlib.redirect_stdout(sys.stderr):
            result = analyze(read_table(spark, arguments.table, arguments), arguments.group_by)
        deliver(result, arguments, lambda ordered: ordered)
    return 0

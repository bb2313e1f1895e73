"""Compare two tables.

Exits with 0 if they are equal, 1 if they differ, and 2 on an error.
"""

from __future__ import annotations

import argparse
import contextlib
import sys
from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal, InvalidOperation
from typing import TYPE_CHECKING, Any

from firesteel.cli.session import add_session_arguments, pair, spark_session
from firesteel.cli.table_pair import compare_pair
from firesteel.cli.tables import add_table_arguments
from firesteel.data_diff import DiffFormatOptions, DiffResult

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def _number(text: str) -> Decimal:
    with contextlib.suppress(InvalidOperation):
        if (number := Decimal(text)).is_finite() and number >= 0:
            return number
    raise argparse.ArgumentTypeError(f"expected a number, zero or more, not {text!r}")


def _by_path(convert: Callable[[Decimal], Any]) -> Callable[[str], tuple[str, Any]]:
    """An argument of the form [PATH=]NUMBER. The empty path stands for every field."""

    def parse(text: str) -> tuple[str, Any]:
        path, _, number = text.rpartition("=")
        return path, convert(_number(number))

    return parse


def threshold(text: str) -> Callable[[int], Decimal]:
    """How many of a number of rows may differ."""
    number = _number(text.removesuffix("%"))
    return lambda rows: number * rows / 100 if text.endswith("%") else number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's arguments."""
    for side in ("left", "right"):
        parser.add_argument(side, metavar=side.upper(), help="a file, a folder or a catalog table")

    def repeatable(group: Any, flag: str, metavar: str, help_text: str, **more: Any) -> None:
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=help_text, **more)

    rules = parser.add_argument_group("comparison", "Each of these may be given more than once.")
    key = rules.add_mutually_exclusive_group()
    repeatable(key, "--key", "PATH", "a key column, or an array's key such as items!.sku (default: inferred)")
    key.add_argument("--no-key", action="store_true", help="compare the rows as multisets")
    repeatable(rules, "--ignore-column", "PATH", "leave a field out")
    repeatable(rules, "--column-mapping", "LEFT=RIGHT", "compare two fields of different names", type=pair)
    repeatable(rules, "--abs-tol", "[PATH=]N", "accept numbers this far apart", type=_by_path(Decimal))
    repeatable(rules, "--rel-tol", "[PATH=]N", "accept numbers this share of the larger apart", type=_by_path(Decimal))
    seconds = _by_path(lambda number: timedelta(microseconds=int(number * 1_000_000)))
    repeatable(rules, "--time-tol", "[PATH=]SECONDS", "accept times this far apart", type=seconds)
    for name in ("case", "whitespace", "array-order"):
        words = name.replace("-", " ")
        rules.add_argument(
            f"--ignore-{name}", action="append_const", const="", default=[], help=f"ignore {words} everywhere"
        )
        repeatable(
            rules,
            f"--ignore-{name}-in",
            "PATH",
            f"ignore {words} in one field",
            dest=f"ignore_{name.replace('-', '_')}",
        )

    output = parser.add_argument_group("output")
    output.add_argument("--html", metavar="FILE", help="write the HTML report")
    output.add_argument("--json", metavar="FILE", help="write the JSON report; - prints it in place of the text")
    output.add_argument("--examples", action="store_true", help="print sample rows")
    repeatable(output, "--mask", "PATH", "hide a field's values in every report")
    meaning = "exit with 0 if the schemas agree and at most N rows, or N%% of them, differ"
    output.add_argument("--threshold", type=threshold, default="0", metavar="N[%]", help=meaning)
    add_table_arguments(parser)
    sides = parser.add_argument_group("input of one side")
    for side in ("left", "right"):
        repeatable(sides, f"--{side}-option", "KEY=VALUE", f"an option for the {side} side's reader", type=pair)
    add_session_arguments(parser)


def passes(result: DiffResult, allowed: Callable[[int], Decimal]) -> bool:
    """Whether the schemas agree and no more rows differ than a ``threshold`` allows."""
    rows = result.diff_stats
    return result.same_schema and rows.total - rows.no_change <= allowed(rows.total)


def _compare(spark: SparkSession, arguments: argparse.Namespace) -> DiffResult:
    return compare_pair(
        spark,
        arguments,
        join_cols=[] if arguments.no_key else arguments.key or None,
        ignore_columns=arguments.ignore_column,
        column_mapping=dict(arguments.column_mapping),
        abs_tol=dict(arguments.abs_tol),
        rel_tol=dict(arguments.rel_tol),
        time_tol=dict(arguments.time_tol),
        ignore_case=arguments.ignore_case,
        ignore_whitespace=arguments.ignore_whitespace,
        ignore_array_order=arguments.ignore_array_order,
    )


def run(arguments: argparse.Namespace) -> int:
    """Runs the command."""
    with spark_session(arguments) as spark:
        result = _compare(spark, arguments)
        with result:
            _report(result, arguments)
    is_passed = passes(result, arguments.threshold)
    if is_passed and not result.is_ok:
        print("The differences are within the threshold.", file=sys.stderr)
    return 0 if is_passed else 1


def _report(result: DiffResult, arguments: argparse.Namespace) -> None:
    options = DiffFormatOptions(
        left_df_alias=arguments.left, right_df_alias=arguments.right, mask_columns=arguments.mask
    )
    report = result.report(options)
    print(report.to_json() if arguments.json == "-" else report.to_text(arguments.examples))
    # Standard output holds the report alone, so that it can be piped.
    with contextlib.redirect_stdout(sys.stderr):
        if arguments.html:
            result.export_to_html(output_file_path=arguments.html, diff_format_options=options)
        if arguments.json not in (None, "-"):
            result.export_to_json(arguments.json, options)

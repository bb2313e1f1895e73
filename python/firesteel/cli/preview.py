"""Show what a CSV file is, at once and at any size.

Exits with 0, with 1 if a sampled row does not fit the header, and with 2 on an error.
"""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import json

from firesteel import csv
from firesteel.cli.csv_options import add_csv_arguments, csv_options
from firesteel.cli.session import add_session_arguments, spark_session
from firesteel.csv._files import needs_spark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's arguments."""
    parser.add_argument("file", metavar="FILE", help="a local file, or a URI that Spark can read")
    parser.add_argument("--rows", type=int, default=1000, metavar="N", help="rows to sample (default: 1000)")
    parser.add_argument("--show", type=int, default=20, metavar="N", help="how many of them to print (default: 20)")
    parser.add_argument("--json", action="store_true", help="print the facts and the whole sample as JSON")
    parser.add_argument("--output", metavar="FILE", help="write the sample as CSV")
    parser.add_argument(
        "--escape-formulas", action="store_true", help="in --output, keep text such as =A1 from running"
    )
    add_csv_arguments(parser, layout_only=True)
    add_session_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    """Runs the command."""
    is_remote = needs_spark(arguments.file) or arguments.master
    with spark_session(arguments) if is_remote else contextlib.nullcontext() as spark:
        sample = csv.sample(arguments.file, arguments.rows, spark=spark, **csv_options(arguments))
    if arguments.output:
        sample.write(arguments.output, arguments.escape_formulas)
    print(json.dumps(dataclasses.asdict(sample)) if arguments.json else sample.to_text(arguments.show))
    return 1 if sample.bad_rows else 0

"""Print the path of the jar, for spark-submit --jars."""

from __future__ import annotations

import argparse

from firesteel import _native
from firesteel.cli.session import require_pyspark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's arguments."""
    parser.add_argument(
        "--spark", metavar="VERSION", help="the cluster's Spark version (default: the installed PySpark's)"
    )


def run(arguments: argparse.Namespace) -> int:
    """Runs the command."""
    print(_native.jar_path(arguments.spark or require_pyspark()))
    return 0

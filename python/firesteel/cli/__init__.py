"""The ``firesteel`` command. Each module here with ``add_arguments`` and ``run`` is one of its commands."""

from __future__ import annotations

import argparse
import importlib
import io
import pkgutil
import re
import sys
import traceback
import warnings
from collections.abc import Sequence

from firesteel import _native

EXIT_ERROR = 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="firesteel", description="Compare and summarise tables with Spark.")
    parser.add_argument("--version", action="version", version=f"firesteel {_native.version()}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        if hasattr(module, "add_arguments"):
            summary = str(module.__doc__).splitlines()[0]
            command = commands.add_parser(found.name, help=summary, description=module.__doc__)
            module.add_arguments(command)
            command.add_argument("--debug", action="store_true", help="show the whole trace of an error")
            command.set_defaults(run=module.run)
    return parser


def _cause(error: Exception) -> str:
    """Spark's errors hold the JVM's whole trace, of which the innermost cause says the most."""
    lines = str(error).splitlines() or [type(error).__name__]
    if raised := re.search(r"\[USER_RAISED_EXCEPTION\] (.*?) SQLSTATE", str(error), re.DOTALL):
        return raised[1]
    if parsed := re.search(r"TextParsingException: ((?:Unexpected character|Unescaped quote).*?)\.(?: |$)", str(error)):
        return f"{parsed[1]}. Correct the quotes, or set escape to the character that precedes a quote inside quotes"
    if causes := [line.removeprefix("Caused by: ") for line in lines if line.startswith("Caused by: ")]:
        return causes[-1].removeprefix("java.lang.RuntimeException: ")
    return "\n".join(line for line in lines if not line.startswith("\t")).strip()


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, and gives its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that lacks a character should not cost the user the whole result.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"firesteel: {message}", file=sys.stderr)
            return int(arguments.run(arguments))
    except Exception as error:
        if arguments.debug:
            traceback.print_exc()
        print(f"firesteel: {_cause(error)}", file=sys.stderr)
        return EXIT_ERROR

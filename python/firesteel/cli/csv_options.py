"""The flags that say how a CSV file is written."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from typing import Any

from firesteel.exceptions import IllegalArgumentException

# Each option's placeholder, which a switch lacks, and its help.
_LAYOUT = {
    "encoding": ("NAME", "such as windows-1252 or utf-16 (default: utf-8)"),
    "delimiter": ("CHAR", "one character, or tab"),
    "escape": ("CHAR", "what precedes a quote inside quotes: a quote or a backslash"),
    "header": (None, "the first row names the columns"),
    "skip_rows": ("N", "the rows of a title above the header"),
}
_VALUES = {
    "decimal": ("CHAR", "the decimal mark"),
    "day_first": (None, "01/02/2024 is in February"),
    "date_format": ("PATTERN", "a Spark datetime pattern"),
    "null_value": ("TEXT", "what stands for NULL, besides an empty field"),
    "trim": (None, "drop the spaces around unquoted text"),
    "keep_empty_rows": (None, "read a row of nothing but delimiters as NULLs"),
    "lenient_encoding": (None, "accept bytes that are not of the encoding, as U+FFFD"),
    "infer_schema": (None, "give the columns types (default: yes)"),
}
_OPTIONS = _LAYOUT | _VALUES
# Spark's names for them work too.
_NAMES = {name.replace("_", ""): name for name in _OPTIONS} | {"sep": "delimiter", "charset": "encoding"}


def add_csv_arguments(parser: argparse.ArgumentParser, layout_only: bool = False) -> None:
    """Declares the arguments that ``csv_options`` reads."""
    group = parser.add_argument_group("CSV", "The layout and the spelling of values are detected by default.")
    for name, (placeholder, help_text) in (_LAYOUT if layout_only else _OPTIONS).items():
        flag = "--" + name.replace("_", "-")
        if placeholder is None:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=help_text)
        else:
            group.add_argument(flag, metavar=placeholder, type=int if placeholder == "N" else str, help=help_text)


def csv_options(arguments: argparse.Namespace, pairs: Iterable[tuple[str, str]] = ()) -> dict[str, Any]:
    """The keywords for ``firesteel.csv``, from the flags and then from KEY=VALUE pairs."""
    options = {name: value for name in _OPTIONS if (value := getattr(arguments, name, None)) is not None}
    for key, text in pairs:
        plain = key.lower().replace("_", "").replace("-", "")
        # Line breaks in quotes are always read. The other side of a diff may be JSON that needs this.
        if plain == "multiline":
            continue
        if (name := _NAMES.get(plain)) is None:
            raise IllegalArgumentException(f"{key} is not an option for CSV: use {', '.join(_OPTIONS)}")
        placeholder = _OPTIONS[name][0]
        if placeholder is None and text.lower() not in ("true", "false"):
            raise IllegalArgumentException(f"{key} is {text!r}: use true or false")
        if placeholder == "N" and not text.isdecimal():
            raise IllegalArgumentException(f"{key} is {text!r}: use a whole number")
        options[name] = text.lower() == "true" if placeholder is None else int(text) if placeholder == "N" else text
    return options

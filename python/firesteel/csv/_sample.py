"""What a CSV file is, told from rows spread across it."""

from __future__ import annotations

import csv
import html
import io
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from firesteel import _native
from firesteel._native import Json
from firesteel.csv import _files
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Text that a spreadsheet would run. A signed number is not.
FORMULA = r"^(?![-+][0-9.,]+([eE][-+]?[0-9]+)?$)(?=[-+=@\t\r])"

_SHOWN_ROWS = 20
_DELIMITERS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe"}
_LINE_ENDINGS = {"\n": "LF", "\r\n": "CRLF", "\r": "CR"}


@dataclass(frozen=True)
class BadRow:
    """A row that does not fit the header.

    Attributes:
        offset: The byte of the file at which it starts, from zero.
        problem: Such as "has 4 fields, not 3".
    """

    offset: int
    problem: str

    def __str__(self) -> str:
        return f"row at byte {self.offset} {self.problem}"


@dataclass(frozen=True, repr=False)
class Sample:
    """A CSV file's layout, and rows from all over it. It prints as a table, and shows as one in a notebook.

    Attributes:
        path: The file.
        file_size: Its bytes, as stored.
        encoding: The encoding it was read in.
        delimiter: The character between fields.
        line_ending: A line feed, a carriage return, or both.
        title: The rows above the header.
        header: Whether the first row names the columns. None if it looks like data; it is then taken as the header.
        columns: The names, trimmed and made unique.
        rows: Distinct rows of text, in the order of the file.
        validated_rows: How many rows were read and have the right width.
        estimated_rows: The rows of the whole file. None if only its start could be read.
        is_exact: The whole file was read, so ``estimated_rows`` is a count.
        bad_rows: The first ten rows seen that do not fit.
    """

    path: str
    file_size: int
    encoding: str
    delimiter: str
    line_ending: str
    title: list[str]
    header: bool | None
    columns: list[str]
    rows: list[list[str]]
    validated_rows: int
    estimated_rows: int | None
    is_exact: bool
    bad_rows: list[BadRow]

    @property
    def column_count(self) -> int:
        """How many columns the file has."""
        return len(self.columns)

    def _facts(self) -> list[tuple[str, str]]:
        rows = "unknown" if self.estimated_rows is None else f"{'about ' * (not self.is_exact)}{self.estimated_rows:,}"
        header = {True: "yes", False: "no", None: "assumed, though it looks like data"}[self.header]
        return [
            ("Size", f"{self.file_size:,} bytes"),
            ("Encoding", self.encoding),
            ("Delimiter", _DELIMITERS.get(self.delimiter, repr(self.delimiter))),
            ("Line ending", _LINE_ENDINGS[self.line_ending]),
            *(("Title", repr(line[:100])) for line in self.title),
            ("Header", header),
            ("Columns", f"{self.column_count:,}"),
            ("Rows", f"{rows} ({self.validated_rows:,} validated)"),
            *(("Problem", f"The {row}") for row in self.bad_rows),
        ]

    def _spread(self, count: int) -> list[list[str]]:
        count = min(count, len(self.rows))
        return [self.rows[index * (len(self.rows) - 1) // max(count - 1, 1)] for index in range(count)]

    def to_text(self, rows: int = _SHOWN_ROWS) -> str:
        """The facts, and a table of some rows, evenly spaced."""
        table = _native.call({"csv": {"table": {"columns": self.columns, "rows": self._spread(rows)}}})["value"]
        return "\n".join([self.path, *(f"{name:<13}{value}" for name, value in self._facts()), "", table])

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            style = "text-align:left;white-space:pre-wrap"
            return "<tr>" + "".join(f'<{tag} style="{style}">{html.escape(c[:200])}</{tag}>' for c in cells) + "</tr>"

        facts = "".join(row("td", list(fact)) for fact in [("File", self.path), *self._facts()])
        rows = "".join(row("td", cells) for cells in self._spread(_SHOWN_ROWS))
        tables = f"<table>{facts}</table><table><thead>{row('th', self.columns)}</thead><tbody>{rows}</tbody></table>"
        # Notebooks would typeset whatever lies between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{tables}</div>'

    def write(self, path: str | os.PathLike[str], escape_formulas: bool = False) -> None:
        """Writes the rows to a local file in UTF-8, with the source's delimiter and line ending.

        Args:
            path: The file. An existing one is replaced only once the new one is whole.
            escape_formulas: Put an apostrophe before text that a spreadsheet would run, such as ``=A1``.
        """
        target, source = Path(path).resolve(), _files.local_path(self.path)
        if source is not None and source.resolve() == target:
            raise IllegalArgumentException(f"{os.fspath(path)} is the file that was sampled: write to another")
        if not target.parent.is_dir():
            raise FileNotFoundError(f"{target.parent} does not exist")
        rows = self.rows if self.header is False else [self.columns, *self.rows]
        if escape_formulas:
            rows = [[re.sub(FORMULA, "'", value) for value in row] for row in rows]
        with tempfile.TemporaryDirectory(prefix=".firesteel-", dir=target.parent) as folder:
            fresh = Path(folder, target.name)
            fresh.write_bytes(csv_text(rows, self.delimiter, self.line_ending).encode())
            fresh.replace(target)


def csv_text(rows: list[list[str]], delimiter: str, line_ending: str) -> str:
    """Rows as CSV."""
    text = io.StringIO()
    minimal, always = (
        csv.writer(text, delimiter=delimiter, lineterminator=line_ending, quoting=quoting)
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    )
    # Older Pythons quote only the line breaks that are in the line ending.
    for row in rows:
        (always if any("\r" in value or "\n" in value for value in row) else minimal).writerow(row)
    return text.getvalue()


def draw(file: _files.File, name: str, rows: int, options: Json, is_brief: bool = False) -> Json:
    """Reads the ranges that Rust asks for, until it has a sample."""
    request = {"name": name, "size": file.size, "rows": rows, "max_windows": file.seeks, "is_brief": is_brief}
    answer: Json = {"read": []}
    while (ranges := answer.get("read")) is not None:
        content = file.read(ranges) if ranges else b""
        answer = _native.call({"csv": {"sample": request | {"options": options, "ranges": ranges}}}, content)["value"]
    return dict(answer["sample"])


def check_types(kind: type, **options: object) -> None:
    """Refuses options that are neither None nor of one type."""
    for name, value in options.items():
        if value is not None and type(value) is not kind:
            raise TypeError(f"{name} must be of type {kind.__name__}, not {value!r}")


def layout_options(
    encoding: str, delimiter: str | None, escape: str | None, header: bool | None, skip_rows: int | None
) -> Json:
    """``Options`` in ``csv/layout.rs``."""
    check_types(str, encoding=encoding, delimiter=delimiter, escape=escape)
    check_types(bool, header=header)
    check_types(int, skip_rows=skip_rows)
    if skip_rows is not None and skip_rows < 0:
        raise IllegalArgumentException(f"skip_rows is {skip_rows}: use zero or more")
    return {"encoding": encoding, "delimiter": delimiter, "escape": escape, "header": header, "skip_rows": skip_rows}


def _find(location: str, spark: SparkSession | None) -> _files.File:
    if not _files.needs_spark(location) and (spark is None or os.path.exists(location)):
        return _files.open_file(location, None)
    spark = spark or _files.any_session()
    found = _files.listing(spark, location)
    if len(found) != 1:
        raise IllegalArgumentException(f"{location} holds {len(found)} files: name one")
    return _files.open_file(found[0], spark)


def sample(
    path: str | os.PathLike[str],
    rows: int = 1000,
    *,
    encoding: str = "utf-8",
    delimiter: str | None = None,
    escape: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    spark: SparkSession | None = None,
) -> Sample:
    """Reads rows spread evenly across a CSV file, without a scan. A local file needs no Spark.

    Args:
        path: A file: local, or at any URI that Spark can read.
        rows: How many rows to keep, up to 100,000.
        encoding: Such as ``windows-1252`` or ``utf-16``. It is never guessed.
        delimiter: One ASCII character. Detected by default.
        escape: What precedes a quote inside quotes: a quote or a backslash. Detected by default.
        header: Whether the first row names the columns. By default it does.
        skip_rows: The rows of a title above the header, not counting empty ones. Detected by default.
        spark: The session for a remote file. By default the active one, or a new one.
    """
    check_types(int, rows=rows)
    location, options = os.fspath(path), layout_options(encoding, delimiter, escape, header, skip_rows)
    file = _find(location, spark)
    found = draw(file, location, rows, options)
    layout = found["layout"]
    return Sample(
        path=location,
        file_size=file.stored_size,
        header=None if layout["header_is_doubtful"] else layout["header"],
        bad_rows=[BadRow(**row) for row in found["bad_rows"]],
        **{name: layout[name] for name in ("delimiter", "line_ending", "title", "columns")},
        **{name: found[name] for name in ("encoding", "rows", "validated_rows", "estimated_rows", "is_exact")},
    )

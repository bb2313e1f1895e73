"""Writes a result without losing what was there before."""

from __future__ import annotations

from typing import TYPE_CHECKING

from firesteel._job import Job
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# These replace their contents in one commit, or have none.
_ATOMIC_FORMATS = ("delta", "hudi", "iceberg", "noop")

# Spark would trim the values, so that two groups could come out under one name.
_CSV_OPTIONS = {"ignoreLeadingWhiteSpace": "false", "ignoreTrailingWhiteSpace": "false"}


def write(rows: DataFrame, location: str, file_format: str, options: dict[str, str], *, overwrite: bool) -> None:
    """Writes a directory. With ``overwrite``, one that exists is replaced only once the rows are written."""
    if not location.strip():
        raise IllegalArgumentException("The name of the output directory is empty")
    options = (_CSV_OPTIONS if file_format.lower() == "csv" else {}) | options
    if overwrite and file_format.lower() not in _ATOMIC_FORMATS:
        Job(df=rows).host.replace_directory(location, file_format, options)
    else:
        rows.write.format(file_format).options(**options).mode("overwrite" if overwrite else "error").save(location)

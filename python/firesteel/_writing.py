"""Writes a result without losing what was there before."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from firesteel._frames import backticked
from firesteel._job import Job
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# These replace their contents in one commit, or have none.
_ATOMIC_FORMATS = ("delta", "hudi", "iceberg", "noop")

# Spark would cut times to milliseconds and trim a CSV's values, so that two groups could come out under one name.
_TIME_OPTIONS = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}
_CSV_OPTIONS = _TIME_OPTIONS | {"ignoreLeadingWhiteSpace": "false", "ignoreTrailingWhiteSpace": "false"}
_OPTIONS_BY_FORMAT = {"csv": _CSV_OPTIONS, "json": _TIME_OPTIONS}


def as_csv_values(table: DataFrame, partition_by: Sequence[str] = ()) -> DataFrame:
    """The table with only such values as a CSV file can hold. Structs, arrays and maps become JSON."""
    from pyspark.sql import functions as F

    in_files = [(name, kind) for name, kind in table.dtypes if name not in partition_by]
    values = {}
    for name, kind in in_files:
        if kind.startswith(("struct<", "array<", "map<")):
            values[name] = F.to_json(backticked(name), _TIME_OPTIONS | {"ignoreNullFields": "false"})
        elif kind == "void":
            values[name] = F.lit(None).cast("string")
        if len(in_files) == 1:
            # A lone NULL would be an empty line, which is no row.
            values[name] = F.coalesce(values.get(name, F.col(backticked(name))).cast("string"), F.lit(""))
    return table.withColumns(values) if values else table


def write(
    rows: DataFrame,
    location: str,
    file_format: str,
    options: dict[str, str],
    *,
    overwrite: bool,
    staged: bool = False,
    partition_by: Sequence[str] = (),
) -> None:
    """Writes a directory. With ``overwrite``, one that exists is replaced only once the rows are written.

    With ``staged``, a new one too appears only then: Spark's own write leaves an empty folder behind if it fails.
    """
    if not location.strip():
        raise IllegalArgumentException("The name of the output directory is empty")
    options = _OPTIONS_BY_FORMAT.get(file_format.lower(), {}) | options
    writer = rows.write.format(file_format).options(**options)
    writer = writer.partitionBy(*partition_by) if partition_by else writer
    if (overwrite or staged) and file_format.lower() not in _ATOMIC_FORMATS:
        Job(df=rows).host.replace_directory(location, writer, may_exist=overwrite)
    else:
        writer.mode("overwrite" if overwrite else "error").save(location)


def write_one_csv(rows: DataFrame, location: str, header: bytes, options: dict[str, str], *, overwrite: bool) -> None:
    """Writes one file, which replaces any other only once it is whole. It needs a JVM."""
    from firesteel._hosts.jvm import JvmHost

    writer = rows.write.format("csv").options(**_CSV_OPTIONS | options)
    JvmHost(rows.sparkSession, [rows]).replace_file(location, header, writer, may_exist=overwrite)

"""The verbs that print or write, and so run at once."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from firesteel import _native
from firesteel._frames import numbered, require_frame
from firesteel._hosts import is_connect
from firesteel._native import Json
from firesteel._writing import as_csv_values, write, write_one_csv
from firesteel.csv import _files
from firesteel.csv._read import Table
from firesteel.csv._sample import FORMULA, check_types, csv_text
from firesteel.etl._plan import plan
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_MAX_PIECES = 100_000
# Other dots are part of the name: sales.2024.csv and sales.2025.csv must not share a folder.
_EXTENSION = rf"(\.[A-Za-z]\w*)?({'|'.join(map(re.escape, _files.COMPRESSED))})?/?$"


def _check_count(name: str, count: int, most: int) -> None:
    check_types(int, **{name: count})
    if count is None or not 1 <= count <= most:
        raise IllegalArgumentException(f"{name} is {count}: use 1 to {most:,}")


def view(df: DataFrame, rows: int = 20) -> None:
    """Prints the first rows, in panels of columns if the table is wide."""
    require_frame("df", df)
    _check_count("rows", rows, 100_000)
    frame = numbered(df).limit(rows + 1)
    found = frame.selectExpr(*(f"left(string({name}), 200)" for name in frame.columns)).collect()
    print(_native.call({"csv": {"table": {"columns": df.columns, "rows": found[:rows]}}})["value"])
    if len(found) > rows:
        print(f"(only the first {rows:,})")


def _csv_options(delimiter: str) -> dict[str, str]:
    if not isinstance(delimiter, str) or len(delimiter) != 1 or delimiter in '"\r\n':
        raise IllegalArgumentException(f"delimiter is {delimiter!r}: use one character, not a quote or a line break")
    return {"sep": delimiter.replace("\\", "\\\\"), "escape": '"', "lineSep": "\n"}


def _write_folder(
    df: DataFrame,
    folder: str,
    file_format: str,
    delimiter: str,
    overwrite: bool,
    keys: Sequence[str] = (),
    header: bool = True,
) -> None:
    if not folder.strip():
        raise IllegalArgumentException("The name of the output folder is empty")
    spark, location = df.sparkSession, _files.resolved(df.sparkSession, folder)
    if not overwrite and not is_connect(spark) and _files.status(spark, location) is not None:
        raise FileExistsError(f"{folder} exists: pass overwrite=True to replace it and all that it holds")
    is_csv = file_format.lower() == "csv"
    options = _csv_options(delimiter) | {"header": str(header).lower()} if is_csv else {}
    rows = as_csv_values(df, keys) if is_csv else df
    write(rows, location, file_format, options, overwrite=overwrite, staged=True, partition_by=keys)


def write_lake(
    df: DataFrame, planned: Json, format: str = "csv", delimiter: str = ",", overwrite: bool = False
) -> None:
    """Writes the lake of a plan."""
    _write_folder(df, planned["target"], format, delimiter, overwrite, planned["keys"])


def create_folder_lake(
    df: DataFrame, command: str, *, format: str = "csv", delimiter: str = ",", overwrite: bool = False
) -> None:
    """``year, shop => lake`` writes the rows into folders such as ``lake/year=2024/shop=S1``.

    Args:
        df: The rows.
        command: The columns to split by, and the folder.
        format: Any of Spark's file formats.
        delimiter: For CSV.
        overwrite: Replace the folder if it exists, once the new one is whole.
    """
    write_lake(df, plan("create_folder_lake", df, command), format, delimiter, overwrite)


def _without_formulas(df: DataFrame) -> DataFrame:
    from pyspark.sql import functions as F

    frame = numbered(df)
    values = [F.regexp_replace(name, FORMULA, "'") if kind == "string" else F.col(name) for name, kind in frame.dtypes]
    return frame.select(*values).toDF(*(re.sub(FORMULA, "'", name) for name in df.columns))


def write_csv(
    df: DataFrame,
    path: str | os.PathLike[str],
    *,
    delimiter: str = ",",
    escape_formulas: bool = False,
    overwrite: bool | None = None,
) -> None:
    """Writes one UTF-8 file, with a header and the rows in their order.

    Args:
        df: The rows. Structs, arrays and maps are written as JSON.
        path: The file. A string that ends in ``/`` names a folder for a file from each task.
        delimiter: One character.
        escape_formulas: Put an apostrophe before text that a spreadsheet would run, such as ``=A1``.
        overwrite: Replace what is there, once the new output is whole. By default a file is, and a folder is not.
    """
    require_frame("df", df)
    name, spark, options = os.fspath(path), df.sparkSession, _csv_options(delimiter)
    rows = _without_formulas(df) if escape_formulas else df
    if name.endswith("/"):
        _write_folder(rows, name, "csv", delimiter, bool(overwrite))
        return
    if is_connect(spark):
        raise IllegalArgumentException(f"Spark Connect cannot join files into one: write to a folder, as {name}/")
    if name.endswith(_files.COMPRESSED):
        raise IllegalArgumentException(f"write_csv does not compress, so {name} could not be read by that name")
    location = _files.resolved(spark, name)
    if (found := _files.status(spark, location)) is not None:
        if found.isDirectory():
            raise IsADirectoryError(f"{name or '.'} is a folder: name a file, or end the name with /")
        if overwrite is False:
            raise FileExistsError(f"{name} exists")
    # Spark refuses names that repeat, which the header may have.
    header = csv_text([rows.columns], delimiter, "\n").encode()
    write_one_csv(as_csv_values(numbered(rows)), location, header, options, overwrite=overwrite is not False)


def split_file(
    path: str | os.PathLike[str],
    pieces: int,
    folder: str | os.PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    spark: SparkSession | None = None,
    **options: Any,
) -> str:
    """Cuts a CSV file into runs of about as many rows, each with the file's header and delimiter, in UTF-8.

    Args:
        path: The file.
        pieces: How many files to write. A file with fewer rows gives fewer.
        folder: Where to write them. By default ``sales_pieces`` beside ``sales.csv``.
        overwrite: Replace the folder if it exists, once the new one is whole.
        spark: By default the active session, or a new one.
        **options: Those of ``firesteel.csv.read``.

    Returns:
        The folder. Its files sort by name in the order of their rows.
    """
    from pyspark.sql import functions as F

    _check_count("pieces", pieces, _MAX_PIECES)
    spark = spark or _files.any_session()
    target = os.fspath(folder) if folder is not None else re.sub(_EXTENSION, "_pieces", os.fspath(path), count=1)
    source, inside = _files.resolved(spark, path), _files.resolved(spark, target).rstrip("/") + "/"
    if (source + "/").startswith(inside):
        raise IllegalArgumentException(f"Writing {target} would replace {os.fspath(path)}: name another folder")
    table = Table(spark, path, (), **options)
    rows = numbered(table.typed({})).withColumn("position", F.monotonically_increasing_id())
    rows = rows.repartitionByRange(pieces, "position").sortWithinPartitions("position").drop("position")
    _write_folder(rows.toDF(*table.columns), target, "csv", table.delimiter, overwrite, header=table.has_header)
    return target

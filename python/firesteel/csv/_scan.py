"""Has Spark read sampled files as text, under the guards that ``csv/scan.rs`` plans."""

from __future__ import annotations

import functools
import json
import re
import warnings
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import unquote

from firesteel import _native
from firesteel._native import Json
from firesteel.csv import _files
from firesteel.csv._sample import BadRow, draw
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# Above this, splitting a file among tasks is worth a pass that looks for quoted line breaks.
SPLIT_BYTES = 128 << 20

_SAMPLE_ROWS = 2000
_SAMPLING_THREADS = 8
_PARTITION = re.compile(r"/([^/=]+)=[^/]*(?=/)")


@dataclass(frozen=True)
class Text:
    """Files as one table of strings, whose columns Spark knows as c0, c1 and so on."""

    frame: DataFrame
    columns: list[str]
    sampled_rows: list[list[str]]
    layout: Json


@dataclass(frozen=True)
class _Sampled:
    name: str
    file: _files.File
    found: Json

    @property
    def layout(self) -> Json:
        return dict(self.found["layout"])


def _sample_all(spark: SparkSession, path: str, options: Json) -> list[_Sampled]:
    """Every file is looked at, since Spark would take each one's columns by position."""
    locations = _files.listing(spark, path)
    if not locations:
        raise IllegalArgumentException(f"{path} holds no file that Spark reads: it skips names that start with _ or .")
    is_alone = len(locations) == 1

    def sampled(location: str) -> _Sampled | None:
        file, name = _files.open_file(location, spark), path if is_alone else location
        if not is_alone and not file.stored_size:
            return None
        rows = max(_SAMPLE_ROWS // len(locations), 1)
        return _Sampled(name, file, draw(file, name, rows, options, is_brief=not is_alone))

    with ThreadPoolExecutor(_SAMPLING_THREADS) as pool:
        files = [file for file in pool.map(sampled, locations) if file]
    if not files:
        raise IllegalArgumentException(f"{path} holds only empty files")
    for file in files:
        # In a file that was not read whole, the sample cannot be sure where rows start. Spark's guards can.
        if file.found["is_exact"] and file.found["bad_rows"]:
            raise IllegalArgumentException(f"In {file.name}, the {BadRow(**file.found['bad_rows'][0])}")
        if sorted(file.layout["columns"]) != sorted(files[0].layout["columns"]):
            one, other = (f"{each.name} has {', '.join(each.layout['columns'])}" for each in (files[0], file))
            raise IllegalArgumentException(f"The files have different columns: {one}, but {other}")
        if file.layout["title"] and options["skip_rows"] is None:
            title = " / ".join(file.layout["title"])[:100]
            warnings.warn(f"Skipped the title {title!r} of {file.name}; skip_rows overrides that", stacklevel=5)
    return files


def _partitions(root: str, location: str) -> list[str]:
    """The columns that folders such as ``year=2024`` stand for, between a root and a file in it."""
    inside = location.partition(root.split(":/")[-1].strip("/"))[2]
    return [unquote(name) for name in _PARTITION.findall(inside)]


def _read_alike(spark: SparkSession, path: str, files: list[_Sampled], layout: Json, options: Json) -> DataFrame:
    """Files of one layout, with its columns and then those of their folders."""
    from pyspark.sql import functions as F
    from pyspark.sql.types import StringType, StructField, StructType

    request = options | {
        "name": files[0].name if len(files) == 1 else path,
        "layout": layout,
        "endings": sorted({file.found["ending"] for file in files} - {None}),
        "has_unseen_end": any(file.found["estimated_rows"] is None for file in files),
        "has_replacement_character": options["lenient_encoding"]
        or any(file.found["has_replacement_character"] for file in files),
    }
    plan = _native.call({"csv": {"scan": request}})["value"]
    patterns = [_files.without_wildcards(file.file.location) for file in files]
    if (
        plan["ends_in_quotes"]
        and max(file.file.stored_size for file in files) > SPLIT_BYTES
        and not any(file.found["has_quoted_line_break"] or file.file.location.endswith(".gz") for file in files)
        and not spark.read.text(patterns, lineSep=layout["terminator"]).where(plan["ends_in_quotes"]).take(1)
    ):
        plan["options"]["multiLine"] = "false"

    root = _files.resolved(spark, path)
    partitions = _partitions(root, files[0].file.location)
    schema = StructType([StructField(name, StringType()) for name in [*plan["fields"], *partitions]])
    reader = spark.read.options(**plan["options"], **({"basePath": root} if partitions else {}))
    frame = reader.schema(schema).csv(patterns)
    for step in plan["steps"]:
        frame = (
            frame.where(step["where"]) if "where" in step else frame.withColumn(step["set"][0], F.expr(step["set"][1]))
        )
    in_folders = [f"`{name.replace('`', '``')}`" for name in partitions if name not in layout["columns"]]
    return frame.selectExpr(*plan["values"], *in_folders)


def scan(spark: SparkSession, path: str, layout_options: Json, options: Json, known_names: Collection[str]) -> Text:
    """Reads a file, a folder or a glob. A first row that has one of ``known_names`` is a header beyond doubt."""
    files = _sample_all(spark, path, layout_options)
    columns, root = files[0].layout["columns"], _files.resolved(spark, path)
    partitions = _partitions(root, files[0].file.location)
    in_folders = [name for name in partitions if name not in columns]
    # Files that all start with the same row start with a header.
    is_header = len(files) > 1 or not {name.lower() for name in known_names}.isdisjoint(map(str.lower, columns))
    alike: dict[str, list[_Sampled]] = {}
    for file in files:
        if _partitions(root, file.file.location) != partitions:
            raise IllegalArgumentException(f"{files[0].name} and {file.name} are partitioned by different columns")
        # Skipping a title takes row numbers, which hold for one file at a time.
        alike.setdefault(json.dumps(file.layout) if file.layout["starts_at_top"] else file.name, []).append(file)

    frames, rows = [], []
    numbered = {name: f"c{position}" for position, name in enumerate([*columns, *in_folders])}
    for group in alike.values():
        layout: Json = group[0].layout | ({"header_is_doubtful": False} if is_header else {})
        frame = _read_alike(spark, path, group, layout, options | {"encoding": layout_options["encoding"]})
        frames.append(frame.toDF(*(numbered[name] for name in [*layout["columns"], *in_folders])))
        position_of = {name: position for position, name in enumerate(layout["columns"])}
        rows += [[row[position_of[name]] for name in columns] for file in group for row in file.found["rows"]]
    return Text(functools.reduce(lambda a, b: a.unionByName(b), frames), list(numbered), rows, files[0].layout)

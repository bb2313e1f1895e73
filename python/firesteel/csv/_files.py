"""Finds files, and reads ranges of their bytes: from the disk, through Hadoop, or through Spark Connect."""

from __future__ import annotations

import bz2
import contextlib
import gzip
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from firesteel._hosts import is_connect
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Ranges = Sequence[Sequence[int]]

_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open}
_HADOOP_CODECS = (".deflate", ".lz4", ".snappy", ".zst")
COMPRESSED = (*_DECOMPRESSORS, *_HADOOP_CODECS)
_LOCAL_SEEKS = 2000
# Each is a request to an object store.
_REMOTE_SEEKS = 50


@dataclass(frozen=True)
class File:
    """One file. ``size`` is None if only its start can be read, as when it is compressed."""

    location: str
    size: int | None
    stored_size: int
    seeks: int
    read: Callable[[Ranges], bytes]


def local_path(location: str) -> Path | None:
    """The path on this machine that a location would name, or None if it has another scheme."""
    if scheme := re.match(r"([A-Za-z][\w+.-]+):(?=/)(//(?=/))?", location):
        return Path(location[scheme.end() :]) if scheme[1] == "file" else None
    return Path(location)


def needs_spark(location: str) -> bool:
    """Whether a file is beyond Python's own reach."""
    return local_path(location) is None or location.endswith(_HADOOP_CODECS)


def any_session() -> SparkSession:
    """The active session, or a new one."""
    from pyspark.sql import SparkSession

    return SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()


def status(spark: SparkSession, location: str) -> Any:
    """Hadoop's ``FileStatus``, or None if nothing is there."""
    jvm: Any = spark._jvm
    path = jvm.org.apache.hadoop.fs.Path(location)
    files = path.getFileSystem(hadoop_settings(spark))
    return files.getFileStatus(path) if files.exists(path) else None


def hadoop_settings(spark: SparkSession) -> Any:
    """The session's Hadoop configuration."""
    return spark._jsparkSession.sessionState().newHadoopConf()


def resolved(spark: SparkSession, path: str | os.PathLike[str]) -> str:
    """A path for Spark. A relative one on the local disk starts at Python's directory, which the JVM's may not be."""
    location = os.fspath(path)
    if is_connect(spark) or not hadoop_settings(spark).get("fs.defaultFS", "file:").startswith("file:"):
        return location
    return location if (local := local_path(location)) is None else os.path.abspath(local)


def without_wildcards(location: str) -> str:
    """The pattern that matches just this location."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", location)


def pattern(spark: SparkSession, path: str | os.PathLike[str]) -> str:
    """What Spark should load for a path. The brackets in ``sales [old].csv`` are no wildcard if that file exists."""
    location = resolved(spark, path)
    return without_wildcards(location) if os.path.exists(location) else location


def listing(spark: SparkSession, path: str | os.PathLike[str]) -> list[str]:
    """The data files at a path, folder or glob, sorted."""
    from pyspark.errors import AnalysisException

    try:
        reader = spark.read.format("binaryFile").option("recursiveFileLookup", "true")
        return sorted(map(unquote, reader.load(pattern(spark, path)).inputFiles()))
    except AnalysisException as error:
        if "PATH_NOT_FOUND" not in str(error):
            raise
        raise FileNotFoundError(f"{os.fspath(path)} does not exist") from None


def open_file(location: str, spark: SparkSession | None) -> File:
    """A file at a location that has no wildcards. Without a session, it must be local."""
    if spark is not None and is_connect(spark):
        return _through_sql(location, spark)
    if spark is not None and needs_spark(location):
        return _through_hadoop(location, spark)
    return _on_disk(location)


def _on_disk(location: str) -> File:
    path = local_path(location) or Path(location)
    if not path.is_file():
        if not path.exists():
            raise FileNotFoundError(f"{location} does not exist")
        raise IllegalArgumentException(f"{location} is {'a folder' if path.is_dir() else 'a stream'}: name a file")
    decompress, size = _DECOMPRESSORS.get(path.suffix), path.stat().st_size

    def read(ranges: Ranges) -> bytes:
        with decompress(path) if decompress else path.open("rb", buffering=0) as file:
            pieces = []
            for offset, length in ranges:
                file.seek(offset)
                pieces.append(file.read(length))
        return b"".join(pieces)

    return File(location, None if decompress else size, size, _LOCAL_SEEKS, read)


def _through_hadoop(location: str, spark: SparkSession) -> File:
    jvm: Any = spark._jvm
    apache, settings = jvm.org.apache, hadoop_settings(spark)
    path = apache.hadoop.fs.Path(location)
    files = path.getFileSystem(settings)
    size = files.getFileStatus(path).getLen()
    codec = apache.hadoop.io.compress.CompressionCodecFactory(settings).getCodec(path)
    copy, buffer_class = apache.commons.io.IOUtils.copyLarge, jvm.java.io.ByteArrayOutputStream

    def read(ranges: Ranges) -> bytes:
        buffer = buffer_class()
        with contextlib.closing(codec.createInputStream(files.open(path)) if codec else files.open(path)) as stream:
            for offset, length in ranges:
                if offset:
                    stream.seek(offset)
                copy(stream, buffer, 0, length)
        return bytes(buffer.toByteArray())

    return File(location, None if codec else size, size, _REMOTE_SEEKS, read)


def _through_sql(location: str, spark: SparkSession) -> File:
    """Spark Connect cannot seek, but its text reader gives the first lines with their bytes as they are."""
    name = without_wildcards(location)
    size = sum(row.length for row in spark.read.format("binaryFile").load(name).select("length").collect())
    lines = spark.read.text(name, lineSep="\n").selectExpr("CAST(value AS BINARY)")

    def read(ranges: Ranges) -> bytes:
        length, count = ranges[0][1], 1000
        while True:
            found = [bytes(row[0]) for row in lines.limit(count).collect()]
            content = b"\n".join(found)
            if len(found) < count or len(content) >= length:
                return content[:length]
            count = count * length // len(content) + count // 4

    return File(location, None, size, 1, read)

"""The Python step runner: public DataFrame calls only, with each stage in ``mapInArrow`` over the C ABI."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, DataFrameWriter, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from firesteel._aggregates import Expression
from firesteel._frames import numbered
from firesteel._hosts.sql_calls import SqlCalls
from firesteel._hosts.supplies import supply_workers
from firesteel._native import Json
from firesteel.exceptions import IllegalArgumentException

_FOR_DRIVER = -1

# Each worker process runs one task at a time, and the smallest that Databricks offers has 1 GB.
_POOL_BYTES = 192 << 20


def _arrow_schema(schema: StructType) -> Any:
    """Newer PySparks must be told the zone of timestamps, which older ones take for UTC."""
    zone: dict[str, Any] = {"timezone": "UTC"} if "timezone" in inspect.signature(to_arrow_schema).parameters else {}
    return to_arrow_schema(schema, **zone)


def _cached(frame: DataFrame) -> DataFrame:
    """Serverless compute refuses to cache, and there a frame is computed again for each use."""
    with contextlib.suppress(PySparkException):
        frame.persist()
    return frame


def _uncache(frame: DataFrame) -> None:
    with contextlib.suppress(PySparkException):
        frame.unpersist()


class WorkerHost:
    """Runs stages in Python workers."""

    def __init__(self, spark: SparkSession, inputs: list[DataFrame]) -> None:
        self._spark = spark
        self._inputs = inputs
        self._held: dict[str, DataFrame] = {}
        self._broadcasts: dict[str, bytes] = {}

    def describe(self) -> Json:
        def setting(name: str, default: str) -> str:
            # Serverless compute hides most settings.
            with contextlib.suppress(PySparkException):
                return str(self._spark.conf.get(name))
            return default

        partitions = setting("spark.sql.shuffle.partitions", "auto")
        settings = self._spark.sql("SET").where("key LIKE 'spark.firesteel.%'").collect()
        return {
            # This host cannot see plans, so it must assume that a second read would differ.
            "tables": [
                {"schema": table.schema.jsonValue(), "rereadable": False, "bytes": None} for table in self._inputs
            ],
            "session": {
                "case_sensitive": setting("spark.sql.caseSensitive", "false").lower() == "true",
                "ansi": str(self._spark.conf.get("spark.sql.ansi.enabled")).lower() == "true",
                "time_zone": self._spark.conf.get("spark.sql.session.timeZone"),
                "parallelism": 1,
                "shuffle_partitions": int(partitions) if partitions.isdigit() else 200,
                "settings": {row.key: row.value for row in settings},
            },
        }

    def run(self, step: Json) -> bytes:
        kind = step["step"]
        if kind == "release":
            self._release(step["name"])
            return b""
        if kind == "materialise" and step["name"] in self._held:
            return b""
        frame = self.frame(step["plan"])
        if kind == "broadcast":
            self._broadcasts[step["name"]] = self._collect(frame)
            return b""
        if kind == "collect":
            return self._collect(frame)
        self._held[step["name"]] = _cached(frame)
        return self._collect(frame.where(F.col("bucket") == _FOR_DRIVER)) if kind == "materialise" else b""

    def frame(self, plan: Json) -> DataFrame:
        def columns(name: str) -> list[Column]:
            return [F.expr(text) for text in plan[name]]

        op = plan["op"]
        if op == "input":
            return self._inputs[int(plan["index"])]
        if op == "one_row":
            return self._spark.range(0, 1, 1, 1)
        if op == "held":
            return self._held[plan["name"]]
        if op == "union":
            return functools.reduce(lambda rows, more: rows.union(more), map(self.frame, plan["inputs"]))
        source = self.frame(plan["input"])
        unary = {
            "rename": lambda: source.toDF(*plan["names"]),
            "project": lambda: source.select(*columns("columns")),
            "filter": lambda: source.where(plan["condition"]),
            "aggregate": lambda: source.groupBy(*columns("keys")).agg(*columns("aggregates")),
            "sort": lambda: source.orderBy(*columns("columns")),
            "exchange": lambda: source.repartition(plan["partitions"], "bucket"),
            "gather": lambda: source.coalesce(1),
            "stage": lambda: self._staged(source, plan["stage"]),
        }
        return unary[op]()

    def write_file(self, location: str, content: bytes) -> str:
        uri = urlparse(location)
        # A one-letter scheme is a Windows drive.
        if len(uri.scheme) > 1 and uri.scheme != "file":
            raise IllegalArgumentException(f"Without a JVM, firesteel writes only to local paths, not to {location}")
        path = Path(url2pathname(uri.path) if uri.scheme == "file" else location).absolute()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path.as_uri()

    def replace_directory(self, location: str, writer: DataFrameWriter, may_exist: bool) -> None:
        if not may_exist:
            writer.mode("error").save(location)
            return
        # This host cannot rename files, and Spark deletes the old ones before it writes. So the write is rehearsed
        # first, in a folder that readers skip and that goes with the old files.
        rows = self._inputs[0]
        with contextlib.ExitStack() as cleanup:
            if not rows.is_cached:
                cleanup.callback(_uncache, _cached(rows))
            for folder in (f"{location.rstrip('/')}/_firesteel-new", location):
                writer.mode("overwrite").save(folder)

    def aggregate_calls(self, keys: list[Expression], aggregates: list[Expression]) -> SqlCalls:
        return SqlCalls(self._inputs[0], keys, aggregates)

    def close(self) -> None:
        for name in [*self._held, *self._broadcasts]:
            self._release(name)

    def _release(self, name: str) -> None:
        self._broadcasts.pop(name, None)
        if (frame := self._held.pop(name, None)) is not None:
            _uncache(frame)

    @staticmethod
    def _collect(blocks: DataFrame) -> bytes:
        return b"".join(row.block for row in blocks.collect())

    def _staged(self, source: DataFrame, stage: Json) -> DataFrame:
        module, libraries = supply_workers(self._spark)
        fields = stage["schema"]["fields"]
        schema = StructType.fromJson(
            {"fields": [{**field, "name": f"c{position}"} for position, field in enumerate(fields)]}
        )
        arrow_schema, spec = _arrow_schema(schema), stage["spec"]
        environment = {"pool_bytes": _POOL_BYTES, "task_slots": 1, "threads": 1, "portable_output": stage["schema"]}
        broadcast = self._broadcasts[stage["broadcast"]] if stage["broadcast"] else b""

        def run(batches: Iterable[Any]) -> Iterator[Any]:
            bindings = importlib.import_module(module)
            yield from bindings.map_in_arrow(libraries, spec, environment, broadcast, arrow_schema, batches)

        return numbered(source).mapInArrow(run, schema).toDF(*(field["name"] for field in fields))

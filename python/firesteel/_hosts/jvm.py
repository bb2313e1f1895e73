"""Hands the steps to the Scala step runner, in a jar that joins the running session."""

from __future__ import annotations

import json
import threading
import warnings
import weakref
from collections.abc import Iterable
from typing import Any

from py4j.protocol import Py4JError
from pyspark.sql import DataFrame, DataFrameWriter, SparkSession

from firesteel import _native
from firesteel._aggregates import Expression
from firesteel._native import Json

_VERSION_FILE = "io/firesteel/version.txt"

_lock = threading.RLock()
_link_failures: weakref.WeakKeyDictionary[SparkSession, str | None] = weakref.WeakKeyDictionary()
_loaders: weakref.WeakKeyDictionary[SparkSession, Any] = weakref.WeakKeyDictionary()


def _class_loader(spark: SparkSession) -> Any:
    with _lock:
        if spark not in _loaders:
            session = spark._jsparkSession
            loader = session.sharedState().jarClassLoader()
            if loader.getParent().getResource(_VERSION_FILE) is None:
                session.sessionState().resourceLoader().addJar(_native.jar_path(spark.version).as_uri())
            _loaders[spark] = loader
        return _loaders[spark]


def _construct(spark: SparkSession, class_name: str, *arguments: Any) -> Any:
    """``spark._jvm`` cannot see a late jar from other threads, so this asks the session's own loader."""
    gateway: Any = spark.sparkContext._gateway
    array = gateway.new_array(getattr(gateway.jvm, "java.lang.Object"), 1 + len(arguments))
    for position, argument in enumerate((spark._jsparkSession, *arguments)):
        array[position] = argument
    return _class_loader(spark).loadClass(class_name).getConstructors()[0].newInstance(array)


def link_failure(spark: SparkSession) -> str | None:
    """Why the jar cannot run on this Spark, if it cannot. The first answer comes with a warning."""
    with _lock:
        if spark not in _link_failures:
            error = _probe(spark)
            _link_failures[spark] = failure = error and f"firesteel's jar does not fit this Spark ({error})"
            if failure:
                warnings.warn(f"{failure}, so it runs in Python workers, more slowly", RuntimeWarning, stacklevel=2)
        return _link_failures[spark]


def _probe(spark: SparkSession) -> str | None:
    try:
        _check_version(spark)
        _construct(spark, "io.firesteel.job.Probe")
    except Py4JError as error:
        cause = getattr(error, "java_exception", None)
        while cause is not None and cause.getCause() is not None:
            cause = cause.getCause()
        return str(error).strip().partition("\n")[0] if cause is None else str(cause.toString())
    return None


def _check_version(spark: SparkSession) -> None:
    jvm: Any = spark._jvm
    text = jvm.org.apache.commons.io.IOUtils.toString(_class_loader(spark).getResource(_VERSION_FILE), "UTF-8")
    if text.strip() != _native.version():
        raise RuntimeError(
            f"The firesteel jar on Spark's classpath is version {text.strip()}, but the Python package is "
            f"{_native.version()}. Remove that jar: the package brings its own"
        )


def _java_list(spark: SparkSession, items: Iterable[Any]) -> Any:
    # In one step, since each package on the way would be a call to the JVM.
    listed = getattr(spark._jvm, "java.util.ArrayList")()
    for item in items:
        listed.add(item)
    return listed


class _CatalystCalls:
    """Scala's ``AggregateCalls``."""

    def __init__(self, table: DataFrame, keys: list[Expression], aggregates: list[Expression]) -> None:
        self._spark = spark = table.sparkSession
        columns = (
            _java_list(spark, (item if isinstance(item, str) else item._jc for item in listed))
            for listed in (keys, aggregates)
        )
        self._calls = _construct(spark, "io.firesteel.cube.AggregateCalls", table._jdf, *columns)
        self.input = DataFrame(self._calls.input(), spark)

    def describe(self) -> Json:
        return dict(json.loads(self._calls.describe()))

    def complete(self, result: DataFrame) -> DataFrame:
        return DataFrame(self._calls.complete(result._jdf), self._spark)


class JvmHost:
    """Runs stages in the executors' JVMs, over JNI."""

    def __init__(self, spark: SparkSession, inputs: list[DataFrame]) -> None:
        self._spark = spark
        self._inputs = inputs
        frames = _java_list(spark, (table._jdf for table in inputs))
        self._runner = _construct(spark, "io.firesteel.job.StepRunner", frames)

    def describe(self) -> Json:
        return dict(json.loads(self._runner.describe()))

    def run(self, step: Json) -> bytes:
        return bytes(self._runner.run(json.dumps(step)))

    def frame(self, plan: Json) -> DataFrame:
        return DataFrame(self._runner.frame(json.dumps(plan)), self._spark)

    def write_file(self, location: str, content: bytes) -> str:
        return str(_construct(self._spark, "io.firesteel.job.HadoopFiles").write(location, bytearray(content)))

    def replace_directory(self, location: str, writer: DataFrameWriter, may_exist: bool) -> None:
        _construct(self._spark, "io.firesteel.job.HadoopFiles").replace(location, writer._jwrite, may_exist)

    def replace_file(self, location: str, start: bytes, writer: DataFrameWriter, may_exist: bool) -> None:
        """Replaces a file with some bytes and then a writer's files, keeping it if that fails."""
        files = _construct(self._spark, "io.firesteel.job.HadoopFiles")
        files.replaceFile(location, bytearray(start), writer._jwrite, may_exist)

    def aggregate_calls(self, keys: list[Expression], aggregates: list[Expression]) -> _CatalystCalls:
        return _CatalystCalls(self._inputs[0], keys, aggregates)

    def close(self) -> None:
        self._runner.close()

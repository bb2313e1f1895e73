"""Hands the steps to the Scala step runner, in a jar that joins the running session."""

from __future__ import annotations

import json
import threading
import weakref
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from firesteel import _native
from firesteel._native import Json

_lock = threading.Lock()
_loaders: weakref.WeakKeyDictionary[SparkSession, Any] = weakref.WeakKeyDictionary()


def _class_loader(spark: SparkSession) -> Any:
    with _lock:
        if spark not in _loaders:
            session = spark._jsparkSession
            loader = session.sharedState().jarClassLoader()
            came_with_spark = loader.getParent().getResource("io/firesteel/version.txt") is not None
            if not came_with_spark:
                session.sessionState().resourceLoader().addJar(_native.jar_path(spark.version).as_uri())
            _loaders[spark] = loader
        return _loaders[spark]


def _construct(spark: SparkSession, class_name: str, *arguments: Any) -> Any:
    """``spark._jvm`` cannot see a late jar from other threads, so this asks the session's own loader."""
    gateway: Any = spark.sparkContext._gateway
    array = gateway.new_array(gateway.jvm.java.lang.Object, 1 + len(arguments))
    for position, argument in enumerate((spark._jsparkSession, *arguments)):
        array[position] = argument
    return _class_loader(spark).loadClass(class_name).getConstructors()[0].newInstance(array)


class JvmHost:
    """Runs stages in the executors' JVMs, over JNI."""

    def __init__(self, spark: SparkSession, inputs: list[DataFrame]) -> None:
        self._spark = spark
        jvm: Any = spark._jvm
        frames = jvm.java.util.ArrayList()
        for table in inputs:
            frames.add(table._jdf)
        self._runner = _construct(spark, "io.firesteel.job.StepRunner", frames)
        if (jar_version := self._runner.version()) != _native.version():
            raise RuntimeError(
                f"The firesteel jar on Spark's classpath is version {jar_version}, but the Python package is "
                f"{_native.version()}. Remove that jar: the package brings its own"
            )

    def describe(self) -> Json:
        return dict(json.loads(self._runner.describe()))

    def run(self, step: Json) -> bytes:
        return bytes(self._runner.run(json.dumps(step)))

    def frame(self, plan: Json) -> DataFrame:
        return DataFrame(self._runner.frame(json.dumps(plan)), self._spark)

    def write_file(self, location: str, content: bytes) -> str:
        return str(_construct(self._spark, "io.firesteel.job.HadoopFiles").write(location, bytearray(content)))

    def close(self) -> None:
        self._runner.close()

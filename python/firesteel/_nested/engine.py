"""The way to the native engine, which lives in the jar. Spark Connect has none, and runs Spark's own expressions."""

from __future__ import annotations

import weakref
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from firesteel._hosts import why_no_jvm
from firesteel.exceptions import IllegalArgumentException

SETTING = "spark.firesteel.nested.engine"

_hosts: weakref.WeakKeyDictionary[SparkSession, Any] = weakref.WeakKeyDictionary()


def jvm_host(spark: SparkSession) -> Any:
    """The session's ``NestedHost``, or None if it cannot use the jar."""
    if why_no_jvm(spark):
        return None
    if spark not in _hosts:
        from firesteel._hosts.jvm import _construct

        _hosts[spark] = _construct(spark, "io.firesteel.nested.NestedHost")
    return _hosts[spark]


def chosen_host(spark: SparkSession) -> Any:
    """The same, but None too if the setting leaves everything to Spark."""
    choice = str(spark.conf.get(SETTING, "auto")).lower()
    if choice not in ("auto", "spark", "native"):
        raise IllegalArgumentException(f'{SETTING} is "{choice}": use auto, spark or native')
    host = None if choice == "spark" else jvm_host(spark)
    if host is None and choice == "native":
        raise IllegalArgumentException(f"{SETTING} is native, but {why_no_jvm(spark)}")
    return host


def explain(df: DataFrame) -> str:
    """Which engine runs each of firesteel's transformations in a query, and why."""
    host = jvm_host(df.sparkSession)
    return f"Spark. {why_no_jvm(df.sparkSession)}." if host is None else str(host.explain(df._jdf))

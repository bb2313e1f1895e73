"""Reads what Spark's SQL tab shows about firesteel's operators."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pyspark.sql import SparkSession

UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


@dataclass
class Operator:
    name: str
    description: str
    metrics: dict[str, str]


def _items(sequence: object) -> list:
    return [sequence.apply(position) for position in range(sequence.size())]


@contextlib.contextmanager
def recording(spark: SparkSession) -> Iterator[list[Operator]]:
    """Gives a list that, after the block, holds the firesteel operators of the queries that ran in it."""
    store = spark._jsparkSession.sharedState().statusStore()

    def last_execution() -> int:
        spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
        count = store.executionsCount()
        return store.executionsList(count - 1, 1).head().executionId() if count else -1

    operators: list[Operator] = []
    before = last_execution()
    yield operators
    for execution in range(before + 1, last_execution() + 1):
        if store.execution(execution).isEmpty():
            continue
        values = store.executionMetrics(execution).toList()
        values = {entry._1(): entry._2() for entry in _items(values)}
        for node in _items(store.planGraph(execution).allNodes()):
            if node.name().startswith("Firesteel"):
                metrics = {metric.name(): values.get(metric.accumulatorId(), "") for metric in _items(node.metrics())}
                operators.append(Operator(node.name(), node.desc(), metrics))


def peak_bytes(operators: list[Operator]) -> float:
    """The most native memory that any one stage held. A size metric reads "total (min, med, max)"."""
    sizes = [
        re.findall(r"([\d.]+) (B|[KMG]iB)", operator.metrics.get("peak native memory", "")) for operator in operators
    ]
    return max((float(found[-1][0]) * UNITS[found[-1][1]] for found in sizes if found), default=0)

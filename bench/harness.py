"""Times firesteel beside its peers: in one session, warm, with the answers checked equal."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from bench import sql_metrics
from bench.workloads import generate

# A peer whose first run is this much slower than another's will not win once warm.
HOPELESS = 1.25


@dataclass
class Case:
    """One line of the table. Each callable does the whole job, and returns an answer that compares with ``==``.

    A job that writes to a sink returns None, and ``check`` then compares the answers outside the timing.
    """

    name: str
    firesteel: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    required: float | None = None
    check: Callable[[], None] | None = None


class Data:
    """The benchmark tables, written on first use."""

    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark
        self._root = Path(os.environ.get("FIRESTEEL_BENCH_DATA", "build/bench-data")).absolute()

    def table(self, name: str, scale: float = 1.0) -> DataFrame:
        """A table such as ``flat/left`` or ``facts``."""
        folder = self._root / f"scale-{scale:g}" / name
        if not (folder / "_SUCCESS").exists():
            generate(self.spark, name, scale).write.mode("overwrite").parquet(str(folder))
        return self.spark.read.parquet(str(folder))


def session() -> SparkSession:
    """Two cores, and the number of shuffle partitions at which Spark's own joins are fastest on these tables."""
    builder = SparkSession.builder.master("local[2]").config("spark.driver.memory", "4g")
    # A heap that grows and shrinks would charge its page faults to whichever job happens to be running.
    builder = builder.config("spark.driver.extraJavaOptions", "-Xms4g -XX:+AlwaysPreTouch")
    builder = builder.config("spark.ui.enabled", "false").config("spark.ui.showConsoleProgress", "false")
    spark = builder.config("spark.sql.shuffle.partitions", "16").getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = job()
    return time.perf_counter() - start, answer


def best_time(job: Callable[[], Any], first: float, runs: int) -> float:
    """The best of the first run and ``runs`` more. A short job runs more often, to warm the JVM up as much."""
    best, done = first, 0
    # By the best time so far, since the first job of a session is slow however short it is.
    while done < (runs if best > 5 else 3 * runs if best > 0.5 else 10 * runs):
        best, done = min(best, timed(job)[0]), done + 1
    return best


def run(spark: SparkSession, cases: Iterable[Case], runs: int, with_peers: bool) -> bool:
    """Prints a Markdown table, and says whether every required ratio was met."""
    print("| Workload | firesteel | Fastest peer | Ratio | Required | Peak native memory a task |\n" + "|---" * 6 + "|")
    all_met = True
    for case in cases:
        with sql_metrics.recording(spark) as operators:
            first, answer = timed(case.firesteel)
        ours, memory = best_time(case.firesteel, first, runs), sql_metrics.peak_bytes(operators) / 2**20
        against = " | "
        if with_peers:
            firsts = {name: timed(peer) for name, peer in case.peers.items()}
            for name, (_, expected) in firsts.items():
                assert answer == expected, f"{case.name}: firesteel found {answer}, but {name} found {expected}"
            if case.check:
                case.check()
            cutoff = HOPELESS * min(seconds for seconds, _ in firsts.values())
            hopeful = {name: seconds for name, (seconds, _) in firsts.items() if seconds <= cutoff}
            theirs, peer = min((best_time(case.peers[name], first, runs), name) for name, first in hopeful.items())
            is_met = theirs / ours >= (case.required or 0)
            all_met &= is_met
            against = f"{theirs:.2f} s, {peer} | {theirs / ours:.1f}x{'' if is_met else ' (missed)'}"
        required = f"{case.required:g}x" if case.required else ""
        print(f"| {case.name} | {ours:.2f} s | {against} | {required} | {memory:.0f} MB |", flush=True)
    return all_met

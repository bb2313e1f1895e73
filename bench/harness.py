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


def best_times(jobs: dict[str, Callable[[], Any]], firsts: dict[str, float], runs: int) -> dict[str, float]:
    """Each job's best of its first run and ``runs`` more, taken in turns so that none gets the colder JVM.

    A short job runs more often, to warm the JVM up as much.
    """
    best = dict(firsts)
    for turn in range(10 * runs):
        for name, seconds in best.items():
            if turn < (runs if seconds > 5 else 3 * runs if seconds > 0.5 else 10 * runs):
                best[name] = min(seconds, timed(jobs[name])[0])
    return best


def run(spark: SparkSession, cases: Iterable[Case], runs: int, with_peers: bool) -> bool:
    """Prints a Markdown table, and says whether every required ratio was met."""
    print("| Workload | firesteel | Fastest peer | Ratio | Required | Peak native memory a task |\n" + "|---" * 6 + "|")
    all_met = True
    for case in cases:
        with sql_metrics.recording(spark) as operators:
            first, answer = timed(case.firesteel)
        memory, against = sql_metrics.peak_bytes(operators) / 2**20, " | "
        firsts = {}
        for name, peer in case.peers.items() if with_peers else ():
            firsts[name], expected = timed(peer)
            assert answer == expected, f"{case.name}: firesteel found {answer}, but {name} found {expected}"
        if with_peers and case.check:
            case.check()
        hopeful = {name: seconds for name, seconds in firsts.items() if seconds <= HOPELESS * min(firsts.values())}
        best = best_times({"firesteel": case.firesteel} | case.peers, {"firesteel": first} | hopeful, runs)
        ours = best.pop("firesteel")
        if best:
            theirs, peer = min((seconds, name) for name, seconds in best.items())
            is_met = theirs / ours >= (case.required or 0)
            all_met &= is_met
            against = f"{theirs:.2f} s, {peer} | {theirs / ours:.1f}x{'' if is_met else ' (missed)'}"
        required = f"{case.required:g}x" if case.required else ""
        print(f"| {case.name} | {ours:.2f} s | {against} | {required} | {memory:.0f} MB |", flush=True)
    return all_met

"""The Spark session of a command, and its progress on the terminal."""

from __future__ import annotations

import argparse
import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from firesteel._hosts import is_connect

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# A run shorter than this shows no progress.
PROGRESS_SECONDS = 5.0


def pair(text: str) -> tuple[str, str]:
    """An argument of the form NAME=VALUE."""
    name, separator, value = text.partition("=")
    if not separator:
        raise argparse.ArgumentTypeError(f"expected two parts joined by =, not {text!r}")
    return name, value


def add_session_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the arguments that ``spark_session`` reads."""
    group = parser.add_argument_group("Spark")
    group.add_argument("--master", metavar="URL", help="the cluster, or sc://… for Spark Connect (default: local)")
    group.add_argument("--conf", action="append", default=[], type=pair, metavar="KEY=VALUE", help="a Spark setting")
    group.add_argument("--quiet", action="store_true", help="show no progress")


def require_pyspark() -> str:
    """The version of PySpark, which firesteel does not install by itself."""
    try:
        import pyspark
    except ImportError:
        raise RuntimeError("this command needs PySpark: pip install pyspark") from None
    return pyspark.__version__


@contextlib.contextmanager
def spark_session(arguments: argparse.Namespace) -> Iterator[SparkSession]:
    """A session, with its running jobs reported on standard error."""
    require_pyspark()
    from pyspark.sql import SparkSession

    builder = SparkSession.builder
    if (arguments.master or "").startswith("sc://"):
        builder = builder.remote(arguments.master)
    elif SparkSession.getActiveSession() is None:
        builder = (
            builder.appName("firesteel")
            .config("spark.ui.showConsoleProgress", "false")
            .config("spark.log.level", "OFF")
        )
        builder = builder.master(arguments.master) if arguments.master else builder
    for name, value in arguments.conf:
        builder = builder.config(name, value)
    spark, done = builder.getOrCreate(), threading.Event()
    if not arguments.quiet and not is_connect(spark):
        threading.Thread(target=_report_progress, args=(spark, done), daemon=True).start()
    try:
        yield spark
    finally:
        done.set()


def _report_progress(spark: SparkSession, done: threading.Event) -> None:
    start, tracker = time.monotonic(), spark.sparkContext.statusTracker()
    context: Any = spark.sparkContext._jsc
    while not done.wait(PROGRESS_SECONDS):
        for job_id in tracker.getActiveJobsIds():
            job = context.sc().statusStore().job(job_id)
            what = job.description().get() if job.description().isDefined() else "reading the tables"
            tasks = f"{job.numCompletedTasks() + job.numSkippedTasks()} of {job.numTasks()} tasks"
            print(f"[{time.monotonic() - start:4.0f} s] {what} ({tasks})", file=sys.stderr, flush=True)

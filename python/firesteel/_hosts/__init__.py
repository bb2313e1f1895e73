"""The two ways in which Python runs the steps that Rust plans. ``job.rs`` says what each step means."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from firesteel._native import Json
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, DataFrameWriter, SparkSession

    from firesteel._aggregates import Expression

_HOST_SETTING = "spark.firesteel.host"


class AggregateCalls(Protocol):
    """A cube's aggregates, taken apart into calls for Rust."""

    input: DataFrame
    """The keys, then the calls' arguments."""

    def describe(self) -> Json:
        """The ``key_names``, ``calls`` and ``results`` of ``Options`` in ``cube/start.rs``."""

    def complete(self, result: DataFrame) -> DataFrame:
        """The aggregates, from a frame that ends with the values of the calls."""


class Host(Protocol):
    """Runs steps on some input DataFrames, and holds what they keep."""

    def describe(self) -> Json:
        """The ``tables`` and the ``session`` that a job's first request tells Rust about."""

    def run(self, step: Json) -> bytes:
        """Runs one step, and gives the blocks that it collected."""

    def frame(self, plan: Json) -> DataFrame:
        """The DataFrame of a plan."""

    def write_file(self, location: str, content: bytes) -> str:
        """Creates or replaces a small file, and says where it is."""

    def replace_directory(self, location: str, writer: DataFrameWriter, may_exist: bool) -> None:
        """Replaces a directory with what a writer of the first input writes, keeping it if that fails."""

    def aggregate_calls(self, keys: list[Expression], aggregates: list[Expression]) -> AggregateCalls:
        """Takes apart aggregates of the first input. A string is a column's name in ``keys``, and SQL in the rest."""

    def close(self) -> None:
        """Frees all that the steps kept."""


def is_connect(spark: SparkSession) -> bool:
    """Whether the session is a Spark Connect client, which has no JVM."""
    return any(cls.__module__.startswith("pyspark.sql.connect") for cls in type(spark).__mro__)


def why_no_jvm(spark: SparkSession) -> str | None:
    """Why this session's stages run in Python workers, or None if they run in its JVMs."""
    choice = str(spark.conf.get(_HOST_SETTING, "auto")).lower()
    if choice not in ("auto", "python"):
        raise IllegalArgumentException(f'{_HOST_SETTING} is "{choice}": use auto or python')
    if is_connect(spark):
        return "Spark Connect cannot load the jar"
    if choice == "python":
        return f"{_HOST_SETTING} is python"
    # A Connect client may be installed without Py4J.
    from firesteel._hosts.jvm import link_failure

    return link_failure(spark)


def host_for(spark: SparkSession, inputs: list[DataFrame]) -> Host:
    """The JVM host wherever it can run, unless the setting says otherwise."""
    if why_no_jvm(spark):
        from firesteel._hosts.worker import WorkerHost

        return WorkerHost(spark, inputs)
    from firesteel._hosts.jvm import JvmHost

    return JvmHost(spark, inputs)

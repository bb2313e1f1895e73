import contextlib
import os

import pytest
from pyspark.sql import SparkSession

os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One session for all tests. It starts without firesteel's jar, as a user's does."""
    session = (
        SparkSession.builder.master("local[2]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.memory", "2g")
        # Tests run little code for long, so the optimising compiler would only take a core from them.
        .config(
            "spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseParallelGC"
        )
        .config("spark.sql.shuffle.partitions", "4")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .getOrCreate()
    )
    yield session
    session.stop()


@pytest.fixture
def settings(spark):
    """Sets Spark settings for one test: ``settings({"spark.sql.ansi.enabled": True})``."""
    with contextlib.ExitStack() as undo:

        def apply(values):
            for name, value in values.items():
                before = spark.conf.get(name, None)
                undo.callback(*((spark.conf.unset, name) if before is None else (spark.conf.set, name, before)))
                spark.conf.set(name, str(value).lower() if isinstance(value, bool) else str(value))

        yield apply


@pytest.fixture
def parquet(spark, tmp_path_factory):
    """Writes a DataFrame as Parquet, and gives the scan of it."""

    def write(frame, **options):
        path = str(tmp_path_factory.mktemp("table") / "data")
        frame.write.options(**options).parquet(path)
        return spark.read.parquet(path)

    return write

import contextlib
import os

import pytest
from pyspark.sql import SparkSession

os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")

collect_ignore = ["cluster"]


def pytest_addoption(parser):
    parser.addoption("--connect", action="store_true", help="run through a local Spark Connect server")


def pytest_configure(config):
    config.addinivalue_line("markers", "classic: looks into the JVM, so it is skipped with --connect")


def pytest_runtest_setup(item):
    if item.config.getoption("--connect") and item.get_closest_marker("classic"):
        pytest.skip("Spark Connect has no JVM to look into")


@pytest.fixture(scope="session")
def spark(tmp_path_factory, pytestconfig):
    """One session for all tests. It starts without firesteel's jar, as a user's does."""
    builder = SparkSession.builder
    session = (
        (builder.remote if pytestconfig.getoption("--connect") else builder.master)("local[2]")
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

"""These tests start a cluster, so they need a process without the other tests' local session: ``make test-cluster``."""

import pyspark
import pytest
from pyspark.sql import SparkSession
from standalone import SCALA, Cluster, wait_for

DELTA = {"3.5": "delta-spark_2.12:3.3.3", "4.3": f"delta-spark_4.3_{SCALA}:4.5.0"}.get(pyspark.__version__[:3])


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("cluster"))
    yield started
    started.stop()


@pytest.fixture(scope="module")
def spark(cluster, tmp_path_factory):
    """Two executors of 1 GB, each with four task slots and no Python."""
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.executor.memory": "1g",
        "spark.pyspark.python": "no-python-here",
        "spark.speculation": "true",
        "spark.speculation.quantile": "0.75",
        "spark.speculation.multiplier": "4",
        "spark.speculation.minTaskRuntime": "3s",
        "spark.speculation.efficiency.enabled": "false",
        "spark.sql.shuffle.partitions": "8",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        # So that a killed executor is given up on at once.
        "spark.shuffle.io.maxRetries": "0",
    }
    if DELTA:
        settings |= {
            "spark.jars.packages": f"io.delta:{DELTA}",
            # Only catalog-managed tables need these.
            "spark.jars.excludes": "io.unitycatalog:unitycatalog-client,io.unitycatalog:unitycatalog-hadoop",
            "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
            "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
            "spark.databricks.delta.snapshotPartitions": "1",
        }
    session = SparkSession.builder.master(cluster.url).config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("FATAL")
    wait_for(lambda: len(session.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) == 3)
    yield session
    session.stop()


@pytest.fixture
def delta():
    if not DELTA:
        pytest.skip("no Delta Lake is listed for this Spark")

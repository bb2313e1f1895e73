"""Which host runs a job, and what happens where the jar, the cache or the library cannot be had."""

import re
import runpy
import warnings
import zipfile
from pathlib import Path

import pytest
from pyspark.errors import AnalysisException

from bench import sql_metrics
from firesteel import _bindings, _native, compare_dataframes, cube
from firesteel._hosts import jvm, supplies


def session_with_jar(spark, jar, monkeypatch):
    """A new session that sees this jar in place of the package's own."""
    session, java = spark.newSession(), spark._jvm.java
    urls = spark.sparkContext._gateway.new_array(java.net.URL, 1)
    urls[0] = java.net.URL(jar.as_uri())
    loader = java.net.URLClassLoader(urls, spark._jsparkSession.getClass().getClassLoader())
    monkeypatch.setitem(jvm._loaders, session, loader)
    return session


def test_a_jar_that_cannot_link_falls_back_with_one_warning(spark, monkeypatch):
    for_another_spark = _native.jar_path("4" if spark.version < "4" else "3.5")
    session = session_with_jar(spark, for_another_spark, monkeypatch)
    with warnings.catch_warnings(record=True) as said, sql_metrics.recording(spark) as operators:
        warnings.simplefilter("always")
        assert compare_dataframes(session.range(5), session.range(3), ["id"]).diff_stats.only_in_left == 2
        assert cube(session.range(3), ["id"], ["count(*)"]).count() == 4
    (message,) = [str(warning.message) for warning in said if "firesteel" in str(warning.message)]
    assert "runs in Python workers" in message
    assert re.search(r"java\.lang\.(NoSuchMethod|NoClassDefFound|ClassNotFound)", message)
    assert not operators


def test_a_jar_of_another_version_is_refused(spark, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "old.jar", "w") as jar:
        jar.writestr("io/firesteel/version.txt", "0.0.1")
    session = session_with_jar(spark, tmp_path / "old.jar", monkeypatch)
    with pytest.raises(RuntimeError, match=rf"version 0\.0\.1, but the Python package is {_native.version()}"):
        compare_dataframes(session.range(1), session.range(1), ["id"])


def test_workers_need_no_cache(spark, settings, monkeypatch):
    def refuse(*_):
        raise AnalysisException("PERSIST TABLE is not supported on serverless compute")

    settings({"spark.firesteel.host": "python"})
    for name in ("persist", "unpersist"):
        monkeypatch.setattr(type(spark.range(1)), name, refuse)
    with compare_dataframes(spark.range(5), spark.range(3), ["id"]) as result:
        assert sorted(row.id for row in result.only_in_left().collect()) == [3, 4]


def test_workers_on_another_platform_say_so(spark, settings, monkeypatch):
    from firesteel._hosts import worker

    settings({"spark.firesteel.host": "python"})
    module, _ = supplies.supply_workers(spark)
    monkeypatch.setattr(worker, "supply_workers", lambda _: (module, {"macos-ppc64": "library"}))
    with pytest.raises(Exception, match=f"for macos-ppc64, but Spark's workers run on {_bindings.this_platform()}"):
        compare_dataframes(spark.range(1), spark.range(1), ["id"])


def test_the_databricks_notebook_runs_as_plain_python(spark):
    names = runpy.run_path(str(Path(__file__).parents[1] / "examples/databricks_notebook.py"))
    assert names["result"].changed_columns == {"delay": 3000}
    assert names["totals"].where("channel = 'ALL'").first().orders == 9000
    assert names["doubled"].where("id = 4").first()["items"][0].qty == 8

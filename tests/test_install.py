"""The wheel, installed and used away from the checkout, in Spark sessions of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

OVER_CONNECT = """
from pyspark.sql import SparkSession
from firesteel import compare_dataframes, nested, nested_functions

spark = SparkSession.builder.remote("local[2]").config("spark.sql.shuffle.partitions", 2).getOrCreate()
left = spark.range(100).selectExpr("id", "array(named_struct('a.b', id / 2)) `x y`")
right = left.where("id > 0").selectExpr("id", "if(id = 7, array(), `x y`) `x y`")
with compare_dataframes(left, right, ["id"]) as result:
    print(type(spark).__module__, result.changed_columns, result.only_in_left().collect())
    result.export_to_html()
doubled = nested.with_fields(left.where("id = 3"), {"`x y`!.n": lambda element: element["a.b"] * 2})
print("nested", doubled.select(nested_functions.sum("`x y`!.n")).first()[0])
spark.stop()
"""


@pytest.fixture(scope="module")
def run_installed(tmp_path_factory):
    home = tmp_path_factory.mktemp("installed")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", home, ROOT], check=True)
    subprocess.run([*pip, "install", "--no-index", "--target", home / "site", *home.glob("*.whl")], check=True)
    quick_jvm = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1", "PYTHONPATH": str(home / "site")}

    def run(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], cwd=home, env=os.environ | quick_jvm, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-5000:]
        return done.stdout

    run.home = home
    return run


def test_the_wheel_carries_both_jars_and_needs_no_pyspark_to_import(run_installed):
    script = (
        "import sys; sys.modules['pyspark'] = None; import firesteel.cli; firesteel.cli.main(['jar', '--spark', '{}'])"
    )
    for version, jar in [("3.5.1", "firesteel_2.12.jar"), ("4.0.0", "firesteel_2.13.jar")]:
        assert (
            Path(run_installed("-c", script.format(version)).strip())
            == run_installed.home / "site/firesteel/_lib" / jar
        )


@pytest.mark.parametrize("master", ["local[2]", "local-cluster[2,1,1024]"])
def test_the_flights_demo(master, run_installed):
    import pyspark

    # A local cluster starts its executors from Spark's home, and cannot tell the Scala version of a pip install.
    scala = "2.12" if pyspark.__version__ < "4" else "2.13"
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("SPARK_SCALA_VERSION", scala)
        report = " ".join(run_installed(ROOT / "examples/flights.py", "--master", master).split())
    assert "Of 336,776 rows: 101,578 changed, 894 only in legacy" in report
    assert "`air_time` seems to have been renamed `minutes_in_air`" in report
    assert "of rows with origin = LGA and 0% elsewhere" in report
    assert "all 894 missing rows have month = 1 and day = 15" in report
    assert "`tailnum` differs only in case" in report


def test_spark_connect(run_installed):
    printed = run_installed("-c", OVER_CONNECT)
    assert "pyspark.sql.connect.session {'x y': 1} [Row(id=0, x y=[Row(a.b=0.0)])]" in printed
    assert "nested 3.0" in printed
    assert (run_installed.home / "diff_report.html").stat().st_size > 1000

"""The operators that run Spark, by themselves and in the example DAG."""

import contextlib
import datetime as dt
import io
import json
import os
import sqlite3
import subprocess
import sys
import zipfile
from decimal import Decimal
from importlib.metadata import distributions
from pathlib import Path
from types import SimpleNamespace

import pytest

from airflow_fixtures import require_airflow
from firesteel.exceptions import IllegalArgumentException

require_airflow()

from airflow.sdk.exceptions import AirflowFailException

from firesteel.airflow import CubeOperator, DiffOperator, LoadCsvOperator, PostgresDataset
from firesteel.airflow.operators._base import as_pairs

ROOT = Path(__file__).parents[1]


def run(operator_class, xcom=None, **arguments):
    operator = operator_class(task_id="task", **arguments)
    operator.render_template_fields({"day": "2024-01-31"})
    pushed = {} if xcom is None else xcom
    return operator.execute({"ti": SimpleNamespace(xcom_push=lambda key, value: pushed.update({key: value}))})


def test_the_gate_fails_past_its_threshold_and_still_reports(spark, database, tmp_path):
    database("CREATE TABLE t (id int, price numeric(5, 2), name text)")
    database("INSERT INTO t VALUES (1, 1.5, 'a'), (2, 2, 'b'), (3, 3, 'c'), (4, 4, 'd')")
    (tmp_path / "2024-01-31.dat").write_text("id;price;name\n1;1,5;a\n2;2;B\n3;3;c\n4;4;confidential\n")
    xcom, report = {}, tmp_path / "reports/2024-01-31.html"
    with pytest.raises(AirflowFailException, match="1 of 4 rows differ, and the threshold is 24%"):
        run(
            DiffOperator,
            xcom,
            left=PostgresDataset("t"),
            right=f"{tmp_path}/{{{{ day }}}}.dat",
            right_format="CSV",
            join_cols="id",
            threshold="24%",
            diff_options={"ignore_case": True},
            mask_columns=["name"],
            report_path=f"{tmp_path}/reports/{{{{ day }}}}.html",
            spark_conf={"spark.sql.shuffle.partitions": 1},
        )
    summary = json.loads(json.dumps(xcom["summary"]))
    assert (summary["passed"], summary["rows"]["changed"], summary["changed_fields"]) == (False, 1, {"name": 1})
    assert summary["report"].endswith(str(report)) and "confidential" not in report.read_text()
    assert spark.conf.get("spark.sql.shuffle.partitions") == "4"


def test_the_gate_takes_catalog_tables_and_a_count(spark, tmp_path):
    spark.range(3).createOrReplaceTempView("gate_old")
    spark.range(4).createOrReplaceTempView("gate_new")
    spark.range(3).selectExpr("id", "0 AS more").createOrReplaceTempView("gate_wider")
    common = {"left": "gate_old", "join_cols": ["id"], "report_path": tmp_path / "diff.html"}
    assert run(DiffOperator, right="gate_new", threshold=1, **common)["rows"]["only_in_right"] == 1
    with pytest.raises(AirflowFailException, match="The schemas differ"):
        run(DiffOperator, right="gate_wider", threshold="100%", **common)
    for threshold in (0.05, -1, "", "many"):
        with pytest.raises(IllegalArgumentException, match="threshold is"):
            run(DiffOperator, right="gate_new", threshold=threshold, **common)


def test_a_cube_replaces_only_its_own_files(spark, tmp_path):
    source, folder = tmp_path / "sales.csv", str(tmp_path / "cube")
    source.write_text("city,n\na,9\na,10\nb,1\n")
    for function in ("min", "max"):
        run(CubeOperator, source=str(source), destination=folder, dimensions=["city"], aggs=f"{function}(n) AS n")
    assert set(spark.read.parquet(folder).collect()) == {("a", 0, 10), ("b", 0, 1), (None, 1, 10)}
    for table, destination in [(str(source), str(tmp_path)), (folder, folder)]:
        with pytest.raises(IllegalArgumentException, match="would delete"):
            run(CubeOperator, source=table, destination=destination, dimensions=["city"], aggs="count(*)")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cube", "sales.csv"]


def test_csv_is_read_as_the_types_of_a_table_that_is_kept(spark, database, tmp_path):
    database("CREATE TABLE t (day date, version text, price numeric(5, 2), note text DEFAULT 'none')")
    database("INSERT INTO t VALUES ('2024-01-30', 'kept', 1, ''), ('2024-01-31', 'from an earlier try', 1, '')")
    path = tmp_path / "prices.csv"
    arguments = {"path": str(path), "destination": PostgresDataset("t"), "where": {"day": "{{ day }}"}}
    path.write_text("Prices\n\nVERSION;Price;Day\r\n1.10;2,5;31/01/2024\r\n1.1;3;31/01/2024\r\n")
    assert run(LoadCsvOperator, **arguments) == 2
    expected = [
        (dt.date(2024, 1, 30), "kept", 1, ""),
        (dt.date(2024, 1, 31), "1.10", Decimal("2.5"), "none"),
        (dt.date(2024, 1, 31), "1.1", 3, "none"),
    ]
    assert database("TABLE t ORDER BY price") == expected
    assert run(LoadCsvOperator, **arguments, csv_options={"schema": "price DOUBLE"}) == 2
    assert database("TABLE t ORDER BY price") == expected
    path.write_text("day,price\n2024-01-31,1.005\n")
    with pytest.raises(Exception, match="does not fit"):
        run(LoadCsvOperator, **arguments)
    assert database("TABLE t ORDER BY price") == expected


def test_an_option_of_none_is_not_the_text_none():
    assert as_pairs({"null_value": None, "header": False}) == [("header", "False")]


def test_the_example_dag(database, serve, tmp_path):
    orders = [(number, "FR" if number % 3 else "DE", f"p{number % 2}", number, Decimal("1.25")) for number in range(20)]
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        lines = ["id,country,product,quantity,price", *(",".join(map(str, order)) for order in orders)]
        archive.writestr("orders.csv", "\n".join(lines))
    columns = "id bigint, country text, product text, quantity int, price numeric(9, 2), amount numeric(12, 2)"
    database(f"CREATE TABLE orders ({columns})")
    for order in orders[1:]:
        database("INSERT INTO orders VALUES (%s, %s, %s, %s, %s, %s)", *order, order[3] * order[4])
    environment = os.environ | {
        "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "examples"),
        "AIRFLOW__LOGGING__LOGGING_LEVEL": "INFO",
        # Airflow would star a password out, and hide the fault.
        "AIRFLOW__LOGGING__MIN_LENGTH_MASKED_SECRET": "100",
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dspark.master=local[1] "
        "-Dspark.ui.enabled=false -Dspark.sql.shuffle.partitions=1",
    }

    def airflow(*arguments):
        command = [sys.executable, "-m", "airflow", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, (done.stdout + done.stderr)[-20000:]
        return done.stdout + done.stderr

    airflow("db", "migrate")
    conf = {"url": serve(content.getvalue()), "folder": str(tmp_path / "my orders")}
    log = airflow("dags", "test", "orders", "--conf", json.dumps(conf))
    assert "Wrote 20 rows" in log and database.password not in log
    cubed = (
        "SELECT country, product, grouping(country, product), count(*), sum(amount) FROM orders GROUP BY CUBE (1, 2)"
    )
    assert set(database("TABLE orders_cube")) == set(database(cubed)) >= {(None, None, 3, 20, Decimal("237.5"))}
    assert (tmp_path / "my orders/diff.html").exists()
    with contextlib.closing(sqlite3.connect(Path(os.environ["AIRFLOW_HOME"], "airflow.db"))) as metadata:
        assert metadata.execute("SELECT state, count(*) FROM task_instance GROUP BY 1").fetchall() == [("success", 6)]
        # The name of the table of XComs depends on Airflow's release.
        stored = list(metadata.iterdump())
    assert any("'summary'" in row and '"only_in_right": 1' in row for row in stored)
    assert database.password not in "".join(stored)


@pytest.mark.skipif(not any(distributions(name="firesteel")), reason="only an installed package has entry points")
def test_airflow_finds_the_provider():
    from airflow.providers_manager import ProvidersManager

    assert "firesteel.airflow.operators.diff" in str(ProvidersManager().providers["firesteel"].data["operators"])

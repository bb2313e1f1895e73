"""PostgresDataset to and from Spark."""

import base64
import datetime as dt
import re
from decimal import Decimal

import pytest
from pyspark.errors import PythonException

from airflow_fixtures import require_airflow
from firesteel.exceptions import AnalysisException

require_airflow()

import psycopg

from firesteel.airflow import PostgresDataset, _spark

TYPES = """
CREATE TYPE mood AS ENUM ('ok');
CREATE TABLE "a.b %s" (
    id int GENERATED ALWAYS AS IDENTITY, "a.b `%s`" bigint, yes bool, f4 real, f8 float8, price numeric(9, 2),
    free numeric, fine numeric, huge numeric, note text, day date, at timestamp, zoned timestamptz, span interval,
    uid uuid, doc jsonb, feeling mood, raw bytea, tags varchar[], times timestamptz[]
);
INSERT INTO "a.b %s" VALUES
    (DEFAULT, 9007199254740993, true, 0.1, 'NaN', 1.5, 2.25, 1e-30, 'NaN', E'a\\n"b",', '0001-01-01',
     '2024-03-31 02:30', '1880-01-01 00:00:00.000001+00', '1 month', gen_random_uuid(), '{"a": 1.10}', 'ok',
     '\\x00ff', '{"x,y", NULL}', '{2024-01-01 00:00+00}'),
    (DEFAULT, -1, false, 0, '-Infinity', 0, 1e19, 5, 1, '', NULL, NULL, NULL, NULL, NULL, 'null', NULL, '', '{}', '{}');
INSERT INTO "a.b %s" DEFAULT VALUES;
CREATE TABLE original AS TABLE "a.b %s";
"""


def test_every_type_survives_a_round_trip(spark, database, settings):
    settings({"spark.sql.session.timeZone": "Europe/Paris"})
    database(TYPES)
    dataset = PostgresDataset("a.b %s")
    frame = dataset.read_spark(spark)
    assert " ".join(kind for _, kind in frame.dtypes) == (
        "int bigint boolean float double decimal(9,2) decimal(38,18) decimal(38,30) string string date timestamp_ntz "
        "timestamp string string string string binary array<string> array<timestamp>"
    )
    # Binary and array columns are sent by another route than the rest.
    for columns in (frame.columns, frame.columns[:-3]):
        assert dataset.write_spark(frame.drop(*frame.columns[len(columns) :]), "overwrite") == 3
        names = ", ".join(f'"{name}"' for name in columns)
        assert database(f'SELECT {names} FROM original EXCEPT ALL SELECT {names} FROM "a.b %s"') == []
    assert database.tables() == ["a.b %s", "original"]


def test_a_new_table_takes_the_types_of_spark(spark, database, settings):
    settings({"spark.sql.session.timeZone": "Asia/Tokyo"})
    moment, utc = dt.datetime(2024, 1, 1, 9, 0, 0, 1), dt.timezone.utc
    columns = {
        "smallint": ("1Y", 1),
        "numeric(4,3)": ("1.005", Decimal("1.005")),
        "text": ("NULL", None),
        "interval": ("INTERVAL 1 DAY", dt.timedelta(1)),
        "timestamp with time zone": (f"timestamp '{moment}'", moment.replace(hour=0, tzinfo=utc)),
        "integer[]": ("array(1, NULL)", [1, None]),
        "jsonb": (
            f"named_struct('a', NULL, 'm', map('k', array(timestamp_ntz '{moment}')))",
            {"a": None, "m": {"k": [moment.isoformat()]}},
        ),
    }
    dataset = PostgresDataset("t")
    dataset.write_spark(spark.range(1).selectExpr(*(f"{sql} AS `{name}`" for name, (sql, _) in columns.items())))
    types = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0"
    assert database(types + " ORDER BY attnum") == [(name,) for name in columns]
    assert database("TABLE t") == [tuple(value for _, value in columns.values())]
    database("CREATE TABLE wall (at timestamp, doc json)")
    PostgresDataset("wall").write_spark(spark.sql(f"SELECT timestamp '{moment}' AS at, array(1) AS doc"), "append")
    assert database("TABLE wall") == [(moment, [1])]


def test_partitions_share_one_snapshot_and_need_no_key(spark, database, monkeypatch):
    database("""
        CREATE TABLE t (n int, pad text) PARTITION BY HASH (n);
        CREATE TABLE even PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE odd PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO t SELECT n / 2, repeat('x', 500) FROM generate_series(0, 19999) n;
        CREATE VIEW v AS TABLE t""")
    arrow_type = _spark._arrow_type

    def update_once_the_snapshot_is_taken(kind):
        database("UPDATE t SET n = -1 WHERE n < 100")
        return arrow_type(kind)

    monkeypatch.setattr(_spark, "_arrow_type", update_once_the_snapshot_is_taken)
    frame = PostgresDataset("t").read_spark(spark, ["n"], partitions=3)
    monkeypatch.setattr(_spark, "_arrow_type", arrow_type)
    assert frame.rdd.getNumPartitions() == 3
    assert sorted(row.n for row in frame.collect()) == [n // 2 for n in range(20000)]
    assert PostgresDataset("v").read_spark(spark, where={"n": -1}).count() == 200
    assert PostgresDataset("v").read_spark(spark, where={"n": None}).count() == 0
    with pytest.raises(AnalysisException, match="no column 'N'"):
        PostgresDataset("t").read_spark(spark, ["N"])


def test_a_failed_write_leaves_the_old_table(spark, database):
    database("CREATE TABLE t (id bigint PRIMARY KEY); INSERT INTO t VALUES (-1)")
    dataset = PostgresDataset("t")
    with pytest.raises(Exception, match="the last partition fails"):
        dataset.write_spark(spark.range(0, 9, 1, 3).where("id < 8 OR raise_error('the last partition fails') IS NULL"))
    with pytest.raises(psycopg.IntegrityError):
        dataset.write_spark(spark.range(2).selectExpr("0 AS id"), "overwrite")
    with pytest.raises(PythonException, match="column id") as failure:
        dataset.write_spark(spark.sql("SELECT 'x' AS id"), "append")
    assert database.password not in str(failure.value)
    assert (database("TABLE t"), database.tables()) == ([(-1,)], ["t"])


def test_a_task_that_runs_twice_adds_its_rows_once(spark, database, monkeypatch):
    write_partition = _spark._transfer.write_partition

    def twice(login, table, names, batches):
        batches = list(batches)
        list(write_partition(login, table, names, batches))
        return write_partition(login, table, names, batches)

    monkeypatch.setattr(_spark._transfer, "write_partition", twice)
    database(f"CREATE TABLE _firesteel_stage_{'0' * 32} (left_by_a_killed_write int)")
    assert PostgresDataset("t").write_spark(spark.range(0, 30000, 1, 2)) == 30000
    assert (database("SELECT count(*), count(DISTINCT id) FROM t"), database.tables()) == ([(30000, 30000)], ["t"])


def test_a_table_is_replaced_by_its_own_rows_and_no_plan_or_log_holds_the_password(spark, database, caplog):
    caplog.set_level("DEBUG", "py4j")
    database("CREATE TABLE t AS SELECT 1 AS n")
    dataset = PostgresDataset("t")
    frame = dataset.read_spark(spark)
    dataset.write_spark(frame.selectExpr("n + 1 AS m"))
    assert list(dataset.iter_rows()) == [{"m": 2}]
    sent_bytes = [base64.b64decode(text) for text in re.findall(r"^j([\w+/=]{100,})$", caplog.text, re.MULTILINE)]
    assert b"write_postgres" in b"".join(sent_bytes)
    assert database.password.encode() not in b"".join([*sent_bytes, caplog.text.encode()])
    spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    executions = spark._jsparkSession.sharedState().statusStore().executionsList().takeRight(4)
    plans = " ".join(executions.apply(index).physicalPlanDescription() for index in range(executions.size()))
    assert "read_postgres" in plans and "write_postgres" in plans
    assert database.password not in f"{plans} {frame._jdf.queryExecution().toString()} {spark.sql('SET').collect()}"

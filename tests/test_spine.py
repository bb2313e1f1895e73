"""How Spark's data reaches Rust and comes back: every type, every kind of plan, the metrics and the limits."""

import re
import threading

import pytest
from pyspark.sql import functions as F

from bench import sql_metrics
from firesteel import compare_dataframes
from firesteel.exceptions import AnalysisException, DataframeComparisonException


def counts(result):
    stats = result.diff_stats
    return stats.no_change, stats.changed, stats.only_in_left, stats.only_in_right


def compare_recorded(spark, *arguments, **options):
    with sql_metrics.recording(spark) as operators:
        result = compare_dataframes(*arguments, **options)
    return result, operators


def readers(operators):
    return [operator for operator in operators if operator.name in ("FiresteelDiffPack", "FiresteelDiffFingerprint")]


def total(operators, metric):
    return sum(int(operator.metrics.get(metric, "").replace(",", "") or 0) for operator in operators)


def assert_round_trip(frame):
    """Against an empty table, every row comes back as one-sided."""
    with compare_dataframes(frame, frame.limit(0), ["id"]) as result:
        returned = result.only_in_left()
        assert returned.schema == frame.schema
        as_text = [F.col(name).cast("string") for name in frame.columns]
        assert sorted(returned.select(as_text).collect(), key=str) == sorted(frame.select(as_text).collect(), key=str)


@pytest.fixture(scope="module")
def orders(spark, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("orders") / "data")
    spark.range(0, 3000, 1, 2).selectExpr(
        "id",
        "concat('city-', id % 7) city",
        "if(id % 5 = 0, NULL, md5(string(id))) token",
        "if(id % 3 = 0, if(id % 2 = 0, NULL, array()), array(named_struct('n', id, 's', string(id % 4)), NULL)) items",
        "map('k', id % 2 = 0) flags",
        "int(id % 2) part",
    ).write.partitionBy("part").parquet(path)
    return spark.read.parquet(path)


@pytest.mark.parametrize(
    "shape",
    [
        lambda table: table,
        lambda table: table.where("id % 50 <> 1 AND size(items) <> 0").where("part = 1 OR token > '8'"),
        lambda table: table.select("items", F.col("city").alias("town"), "id", F.col("id").alias("again")),
        lambda table: (
            table.withColumn("token", F.upper("token")).where("token IS NOT NULL").withColumn("one", F.lit(1))
        ),
    ],
    ids=["scan", "filter", "rename", "computed"],
)
def test_scans_arrive_as_batches(shape, orders, spark, settings):
    settings({"spark.firesteel.diff.method": "fingerprint"})
    table = shape(orders)
    as_rows = table.repartition(3)
    result, operators = compare_recorded(spark, table, table.where("id <> 2"), ["id"])
    assert counts(result) == (table.where("id <> 2").count(), 0, table.where("id = 2").count(), 0)
    assert {re.search(r"from (\w+)", operator.description)[1] for operator in readers(operators)} == {"batches"}
    assert compare_dataframes(table, as_rows, ["id"]).is_ok


def test_a_filter_with_a_subquery_still_applies(orders, spark):
    orders.createOrReplaceTempView("orders")
    some = spark.sql("SELECT * FROM orders WHERE id >= (SELECT max(id) - 9 FROM orders)")
    assert counts(compare_dataframes(orders, some, ["id"])) == (10, 0, 2990, 0)


def test_600_columns_arrive_as_batches_and_leave_the_settings_alone(spark, parquet):
    def table(changes):
        return parquet(
            spark.range(0, 3, 1, 1).selectExpr("id", *(f"{changes.get(n, 'false')} c{n}" for n in range(600)))
        )

    left, right = table({}), table({0: "id = 1", 63: "id = 1", 64: "id > 0", 599: "id = 2"})
    before = spark.sql("SET").collect()
    result, operators = compare_recorded(spark, left, right, ["id"])
    assert result.changed_columns == {"c0": 1, "c63": 1, "c64": 2, "c599": 1}
    assert ["from batches" in operator.description for operator in readers(operators)] == [True, True]
    assert spark.sql("SET").collect() == before


def test_dictionaries_that_give_out_and_columns_that_a_file_lacks(spark, tmp_path, settings):
    def rows(start, end):
        return spark.range(start, end, 1, 1).selectExpr(
            "id", "string(if(id % 4000 < 2000, id % 3, id)) text", "id % 5 n"
        )

    extra = "named_struct('a', array(id), 'b', map('k', 1.5BD), 'c', true) extra"
    small_pages = {"parquet.dictionary.page.size": 500, "parquet.page.row.count.limit": 500}
    rows(0, 4000).write.options(**small_pages).parquet(str(tmp_path / "t"))
    rows(4000, 8000).selectExpr("*", extra).write.options(**small_pages).mode("append").parquet(str(tmp_path / "t"))
    settings({"spark.sql.parquet.columnarReaderBatchSize": 300, "spark.sql.files.minPartitionNum": 1})
    stored = spark.read.option("mergeSchema", True).parquet(str(tmp_path / "t"))
    expected = rows(0, 8000).selectExpr("*", extra).withColumn("extra", F.when(F.col("id") >= 4000, F.col("extra")))
    assert counts(compare_dataframes(stored, expected, ["id"])) == (8000, 0, 0, 0)


def test_types_that_files_do_not_hold(spark):
    values = {
        "nothing": "NULL",
        "nothings": "array(NULL, NULL)",
        "empty": "struct()",
        "empties": "array(struct(), NULL)",
        "months": "make_ym_interval(int(id), 2)",
        "hours": "CAST(id AS INTERVAL HOUR)",
        "calendar": "if(id = 1, NULL, make_interval(1, int(id), 0, -3, 0, 0, 1.5))",
        "invalid_utf8": "CAST(X'C328FF' AS STRING)",
        "huge": f"if(id = 1, -{'9' * 38}BD, {'9' * 38}BD)",
        "far": "date_add(date'9999-12-31', int(id) * 100000)",
    }
    if spark.version < "4":
        del values["empty"], values["empties"]
    frame = spark.range(3).selectExpr("id", *(f"{value} AS {name}" for name, value in values.items()))
    assert_round_trip(frame)
    result = compare_dataframes(frame, frame.withColumn("id", 2 - F.col("id")), ["id"])
    assert result.changed_columns == {"months": 2, "hours": 2, "calendar": 2, "far": 2}
    assert "calendar" in result.report().to_text(show_examples=True)


@pytest.mark.parametrize("lengths", ["8 * id", "id", "if(id = 1, NULL, 8)"])
def test_a_table_shaped_like_blocks(lengths, spark):
    assert_round_trip(spark.range(5).selectExpr("int(id) id", f"binary(repeat(string(id), int({lengths}))) block"))


def test_user_defined_types(spark, parquet):
    from pyspark.ml.linalg import Vectors

    left, right = (spark.createDataFrame([(1, Vectors.dense(1, x)), (2, None)], ["id", "v"]) for x in (2, 3))
    assert compare_dataframes(parquet(left), right, ["id"]).changed_fields == {"v.values!": 1}
    assert_round_trip(left)


def test_newer_types_work_or_are_refused_by_name(spark, settings):
    if spark.version < "4":
        pytest.skip("Spark 3 has none of them")
    for value, words in [
        ("parse_json('1')", "`s.v` has the type VARIANT"),
        ("'a' COLLATE UTF8_LCASE", "`s.v`.*UTF8_LCASE"),
    ]:
        frame = spark.sql(f"SELECT 1 id, named_struct('v', {value}) s")
        with pytest.raises(AnalysisException, match=words):
            compare_dataframes(frame, frame, ["id"])
    if spark.version >= "4.1":
        settings({"spark.sql.timeType.enabled": True})
        left, right = (spark.sql(f"SELECT 1 id, TIME'12:00:00.00000{n}' t") for n in (1, 2))
        change = compare_dataframes(left, right, ["id"]).changes().first()
        assert (change.left_value, change.right_value) == ("12:00:00.000001", "12:00:00.000002")


def test_nesting_up_to_the_limit(spark):
    def nested(levels, leaf):
        wrappers = ["array({})", "named_struct('m', {})", "map(1, {})"]
        for level in range(levels):
            leaf = wrappers[level % 3].format(leaf)
        return spark.range(1).selectExpr("id", f"{leaf} deep")

    result = compare_dataframes(nested(64, "1"), nested(64, "2"), ["id"])
    assert result.changed_columns == {"deep": 1}
    assert result.changes().first().right_value == "2"
    with pytest.raises(AnalysisException, match="`deep` is nested more than 64 levels"):
        compare_dataframes(nested(65, "1"), nested(65, "2"), ["id"])


@pytest.mark.parametrize("method", ["fingerprint", "one_pass"])
def test_spills_and_hot_keys_give_the_same_answer(method, spark, settings):
    settings({"spark.firesteel.memory": "2m", "spark.firesteel.diff.method": method})
    rows = spark.range(0, 120_000, 1, 2)
    key = "if(id % 2 = 0, NULL, id) k"
    left = rows.selectExpr(key, "id v", "repeat('x', 100) pad")
    right = rows.where("id >= 1000").selectExpr(key, "if(id % 3 = 0, -id, id) v", "repeat('x', 100) pad")
    result, operators = compare_recorded(spark, left, right, ["k"])
    changed = len(range(1002, 120_000, 3))
    assert counts(result) == (119_000 - changed, changed, 1000, 0)
    assert result.changed_rows().count() == changed
    assert total(operators, "number of spills") > 16
    assert total(readers(operators), "number of input rows") == 239_000 * (2 if method == "fingerprint" else 1)
    assert 0 < sql_metrics.peak_bytes(operators) < 8 << 20
    assert all(
        operator.metrics["native time"] and operator.metrics["bytes sent to Rust"] for operator in readers(operators)
    )


def test_too_many_keys_to_broadcast_means_one_pass(spark, settings):
    settings({"spark.firesteel.diff.method": "fingerprint", "spark.firesteel.diff.maxBroadcastBytes": 40})
    result = compare_dataframes(spark.range(100), spark.range(50, 100), ["id"])
    assert (result.method, counts(result)) == ("one_pass", (50, 0, 50, 0))


def test_mostly_changed_rows_are_noticed_after_the_first_wave(spark, settings):
    settings({"spark.firesteel.diff.earlyCheckBytes": 0})
    rows = spark.range(0, 4000, 1, 4)
    result, operators = compare_recorded(
        spark, rows.selectExpr("id", "0 v"), rows.selectExpr("id", "int(id % 10) v"), ["id"]
    )
    assert (result.method, counts(result)) == ("one_pass", (400, 3600, 0, 0))
    assert total([op for op in operators if op.name == "FiresteelDiffFingerprint"], "number of input rows") == 2000
    assert result.changed_rows().count() == result.changes().count() == 3600


def test_both_waves_split_the_files_alike(spark, settings, parquet, monkeypatch):
    from firesteel._hosts.jvm import JvmHost

    left, right = (parquet(spark.range(0, rows, 1, 6)) for rows in (600, 597))
    run = JvmHost.run

    def gain_cores_after_the_first_wave(host, step):
        if step["step"] == "shuffle":
            spark.conf.set("spark.sql.files.minPartitionNum", 6)
        return run(host, step)

    monkeypatch.setattr(JvmHost, "run", gain_cores_after_the_first_wave)
    settings({"spark.firesteel.diff.earlyCheckBytes": 0, "spark.sql.files.minPartitionNum": 2})
    result = compare_dataframes(left, right, ["id"])
    assert (result.method, counts(result)) == ("fingerprint", (597, 0, 3, 0))


def test_a_session_with_off_heap_vectors(orders, spark, settings):
    settings({"spark.sql.columnVector.offheap.enabled": True})
    assert counts(compare_dataframes(orders, orders.where("id > 0").repartition(2), ["id"])) == (2999, 0, 1, 0)
    assert spark.conf.get("spark.sql.columnVector.offheap.enabled") == "true"


def test_input_that_does_not_repeat_is_read_once(spark, settings):
    settings({"spark.firesteel.diff.method": "fingerprint"})
    left = spark.range(1000).withColumn("v", F.lit(0))
    coin = F.expr("int(java_method('java.lang.Math', 'random') < '0.5')")
    with compare_dataframes(left, left.withColumn("v", coin), ["id"]) as result:
        assert result.method == "one_pass"
        assert result.changed_rows().count() == result.changes().count() == result.diff_stats.changed
        assert result.diff_df_shards[""].where("NOT __IS_EQUAL__").count() == result.diff_stats.changed
    for unsteady in (left.limit(5), left.withColumn("v", F.unix_timestamp()), left.groupBy("id").count()):
        assert compare_dataframes(left, unsteady, ["id"]).method == "one_pass"


def test_input_that_changes_between_the_passes_is_read_again(spark, settings, tmp_path, monkeypatch):
    from firesteel._hosts.jvm import JvmHost

    def write(name, value):
        plain = {"compression": "none", "parquet.enable.dictionary": False}
        spark.range(0, 100, 1, 1).selectExpr("id", f"{value} v").write.options(**plain).parquet(str(tmp_path / name))
        next((tmp_path / name).glob(".part*.crc")).unlink()
        return next((tmp_path / name).glob("part*"))

    first, second = write("first", "if(id = 7, 9L, id)"), write("second", "if(id IN (7, 8), 5L, id)")
    run = JvmHost.run

    def overwrite_before_the_second_pass(host, step):
        if step["step"] == "broadcast":
            first.write_bytes(second.read_bytes())
        return run(host, step)

    monkeypatch.setattr(JvmHost, "run", overwrite_before_the_second_pass)
    settings({"spark.firesteel.diff.method": "fingerprint"})
    result = compare_dataframes(spark.range(100).selectExpr("id", "id v"), spark.read.parquet(str(first)), ["id"])
    assert (result.method, counts(result)) == ("one_pass", (98, 2, 0, 0))


def test_closing_frees_the_rows(spark, settings):
    def cached():
        return set(spark.sparkContext._jsc.getPersistentRDDs().keys())

    settings({"spark.firesteel.diff.method": "fingerprint"})
    before = cached()
    with compare_dataframes(spark.range(10), spark.range(5), ["id"]) as result:
        missing = result.only_in_left()
        assert "FiresteelDiffOutput" in missing._jdf.queryExecution().executedPlan().toString()
        assert missing.alias("a").join(missing.alias("b"), F.expr("a.id = b.id + 1")).count() == 4
        assert cached() - before
    assert not cached() - before
    assert result.diff_stats.only_in_left == 5
    with pytest.raises(DataframeComparisonException, match="closed"):
        result.only_in_left()


def test_two_threads_and_a_new_session(spark):
    found = {}

    def compare(session, rows):
        found[rows] = compare_dataframes(session.range(rows), session.range(1), ["id"]).diff_stats.only_in_left

    threads = [threading.Thread(target=compare, args=job) for job in [(spark, 5), (spark, 7), (spark.newSession(), 9)]]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert found == {5: 4, 7: 6, 9: 8}


def test_jobs_are_described_and_the_users_description_is_kept(spark):
    context = spark.sparkContext
    context.setJobGroup("described", "nightly check")
    try:
        compare_dataframes(spark.range(3), spark.range(2), ["id"])
        assert context.getLocalProperty("spark.job.description") == "nightly check"
    finally:
        context._jsc.clearJobGroup()
    context._jsc.sc().listenerBus().waitUntilEmpty()
    (job,) = context.statusTracker().getJobIdsForGroup("described")
    assert (
        context._jsc.sc().statusStore().job(job).description().get()
        == "nightly check: firesteel diff: comparing the rows"
    )


@pytest.mark.parametrize("name", ["memory", "host", "diff.method"])
def test_a_bad_setting_is_named(name, spark, settings):
    settings({f"spark.firesteel.{name}": "plenty"})
    with pytest.raises(Exception, match=f'spark.firesteel.{name} is "plenty"'):
        compare_dataframes(spark.range(1), spark.range(1), ["id"])

"""What clusters do to a job, on separate executor JVMs. Each ends in the right answer or a clear error."""

import json
import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark.sql import functions as F
from standalone import wait_for

from bench import sql_metrics
from firesteel import compare_dataframes, cube
from firesteel._hosts.jvm import JvmHost
from firesteel.exceptions import AnalysisException
from firesteel.transformations_impl.analyze import analyze
from format_checks import assert_same_results, versions

POOL_BYTES = 32 << 20
TASK_SLOTS = 4


def counts(result):
    stats = result.diff_stats
    return stats.no_change, stats.changed, stats.only_in_left, stats.only_in_right


def active_tasks(spark):
    tracker = spark.sparkContext.statusTracker()
    return sum(stage.numActiveTasks for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage)


def pair(spark, rows, change="id % 100 = 0", pad=20):
    table = spark.range(0, rows, 1, 8).selectExpr("id", "id v", f"rpad(string(id), {pad}, 'x') pad")
    return table, table.withColumn("v", F.expr(f"v + int({change})"))


@pytest.fixture
def around_steps(monkeypatch):
    """Takes ``wrapper(step, run)``, which then stands between Rust's plan and Spark."""
    run = JvmHost.run
    return lambda wrapper: monkeypatch.setattr(
        JvmHost, "run", lambda host, step: wrapper(step, lambda step: run(host, step))
    )


@pytest.mark.parametrize("job", ["diff", "cube", "profile"])
def test_ten_times_more_data_than_memory(job, spark, settings, cluster):
    settings({"spark.firesteel.memory": POOL_BYTES})
    rows = 3_500_000
    left, right = pair(spark, rows, change="true", pad=200)
    with sql_metrics.recording(spark) as operators:
        if job == "diff":
            with compare_dataframes(left, right, ["id"]) as result:
                assert counts(result) == (0, rows, 0, 0)
                assert result.changed_rows().count() == rows
        elif job == "cube":
            cells = cube(left.withColumn("half", F.col("id") % 2), ["pad", "half"], ["sum(v) total"])
            found = cells.groupBy("grouping_id").agg(F.count("*"), F.sum("total")).orderBy("grouping_id").collect()
            assert [tuple(row[1:]) for row in found] == [(n, rows * (rows - 1) // 2) for n in (rows, rows, 2, 1)]
        else:
            assert [row.count_distinct for row in analyze(left).collect()] == [rows] * 3
    wait_for(lambda: not cluster.spill_files())
    assert sql_metrics.peak_bytes(operators) > 0
    if sql_metrics.peak_bytes(operators) > POOL_BYTES / TASK_SLOTS:
        pytest.xfail("a stage held more than its share of the pool: see docs/settings.md")


def test_20_million_rows_under_one_key(spark):
    left, right = (table.selectExpr("int(NULL) k", "id + v v") for table in pair(spark, 20_000_000))
    with compare_dataframes(left, right, ["k"]) as result:
        assert counts(result) == (19_800_000, 200_000, 0, 0)


@pytest.mark.xfail(reason="its copies do not fit a heap of 1 GB: see docs/settings.md")
def test_a_100_mb_value(spark):
    left, right = (
        spark.range(0, 3, 1, 1).selectExpr("id", f"concat(repeat('x', if(id = 1, 104857600, 1)), '{end}') v")
        for end in "ab"
    )
    with compare_dataframes(left, right.where("id > 0"), ["id"]) as result:
        assert counts(result) == (0, 2, 1, 0)
        assert result.changed_rows().select(F.max(F.length("left.v"))).first()[0] == (100 << 20) + 1


def test_a_partition_with_over_2_gb_of_strings(spark):
    left = spark.range(0, 22_000, 1, 1).selectExpr("id", "concat(id, repeat('x', 100000)) v")
    with compare_dataframes(left, left.where("id <> 7"), ["id"]) as result:
        assert counts(result) == (21_999, 0, 1, 0)
    assert analyze(left).collect()[1].count_distinct == 22_000


def test_2000_columns(spark, parquet):
    left, right = (
        parquet(spark.range(0, 50, 1, 1).selectExpr("id", *(f"id + {n == changed:d} c{n}" for n in range(2000))))
        for changed in (-1, 1999)
    )
    with compare_dataframes(left, right, ["id"]) as result:
        assert result.changed_columns == {"c1999": 50}
        assert "c1999" in result.findings()[0].text
    assert {row.count_distinct for row in analyze(left).collect()} == {50}


def test_nesting_at_the_limit_and_past_it(spark):
    def nested(levels, leaf):
        return spark.range(2).selectExpr("id", f"{'array(' * levels}{leaf}{')' * levels} deep")

    assert compare_dataframes(nested(64, 1), nested(64, 2), ["id"]).changed_columns == {"deep": 2}
    with pytest.raises(AnalysisException, match="`deep` is nested more than 64 levels"):
        compare_dataframes(nested(65, 1), nested(65, 2), ["id"])


def test_4000_shuffle_partitions(spark, settings):
    settings({"spark.sql.shuffle.partitions": 4000})
    # The size of an explode is unknown, so the exchange takes the session's number of partitions.
    left, right = (table.withColumn("one", F.explode(F.lit([1]))) for table in pair(spark, 100_000))
    with compare_dataframes(left, right, ["id"]) as result:
        assert counts(result) == (99_000, 1000, 0, 0)


def kill_an_executor_during(spark, cluster, work):
    wait_for(lambda: len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) == 3)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        wait_for(lambda: running.done() or active_tasks(spark))
        os.kill(cluster.executors()[0], signal.SIGKILL)
        return running.result()


def test_an_executor_dies_in_every_phase(spark, settings, cluster, around_steps):
    settings({"spark.firesteel.diff.earlyCheckBytes": 0})
    phases = []

    def kill(step, run):
        if step["step"] == "release":
            return run(step)
        phases.append(step["description"])
        return kill_an_executor_during(spark, cluster, lambda: run(step))

    around_steps(kill)
    left, right = pair(spark, 500_000)
    with compare_dataframes(left, right, ["id"]) as result:
        assert (result.method, len(phases), counts(result)) == ("fingerprint", 6, (495_000, 5000, 0, 0))
        assert kill_an_executor_during(spark, cluster, result.changes().count) == 5000
    cells = cube(left, ["pad"], ["count(*) n"]).agg(F.count("*"), F.sum("n"))
    assert tuple(kill_an_executor_during(spark, cluster, cells.first)) == (500_001, 1_000_000)


def test_rows_of_input_that_does_not_repeat_are_never_made_up(spark, cluster):
    left, right = pair(spark, 100_000, change="java_method('java.lang.Math', 'random') < '0.5'")
    with compare_dataframes(left, right, ["id"]) as result:
        assert result.changed_rows().count() == result.diff_stats.changed
        for executor in cluster.executors():
            os.kill(executor, signal.SIGKILL)
        with pytest.raises(Exception, match=r"Checkpoint block \w+ not found"):
            result.changed_rows().count()


def test_a_speculative_task_is_not_counted_twice(spark):
    wait_for(lambda: len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) == 3)
    left, right = pair(spark, 8000)
    slow = right.where("id <> 5 OR isnotnull(java_method('java.lang.Thread', 'sleep', 25000L)) OR id = 5")
    spark.sparkContext.setJobGroup("speculation", "speculation")
    with compare_dataframes(left, slow, ["id"]) as result:
        assert counts(result) == (7920, 80, 0, 0)
    spark.sparkContext._jsc.clearJobGroup()
    tracker, store = spark.sparkContext.statusTracker(), spark.sparkContext._jsc.sc().statusStore()
    stages = [stage for job in tracker.getJobIdsForGroup("speculation") for stage in tracker.getJobInfo(job).stageIds]
    assert any(store.speculationSummary(stage, 0).isDefined() for stage in stages)


def test_a_failed_spill_names_the_directory(spark, settings, cluster, around_steps):
    settings({"spark.firesteel.memory": "4m", "spark.firesteel.diff.method": "one_pass"})

    def fill_the_disk(step, run):
        limit = 4096 if step["step"] == "materialise" else resource.RLIM_INFINITY
        for executor in cluster.executors():
            resource.prlimit(executor, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        return run(step)

    # Spark unpacks its compression libraries on first use, which the limit would break for good.
    assert compare_dataframes(*pair(spark, 400_000, change="false"), ["id"]).is_ok
    around_steps(fill_the_disk)
    try:
        with pytest.raises(Exception, match=r"spill.*blockmgr.*File too large"):
            compare_dataframes(*pair(spark, 400_000, change="false"), ["id"])
    finally:
        fill_the_disk({"step": "none"}, lambda _: None)
    wait_for(lambda: not cluster.spill_files())


def test_cancelling_stops_the_tasks_and_frees_their_files(spark, settings, cluster):
    settings({"spark.firesteel.memory": "8m", "spark.firesteel.diff.method": "one_pass"})
    left, right = (table.withColumn("id", F.lit(1)) for table in pair(spark, 3_000_000))

    cached = set(spark.sparkContext._jsc.getPersistentRDDs())

    def diff():
        spark.sparkContext.setJobGroup("doomed", "doomed")
        compare_dataframes(left, right, ["id"])

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(diff)
        wait_for(cluster.spill_files)
        spark.sparkContext.cancelJobGroup("doomed")
        with pytest.raises(Exception, match="cancelled"):
            running.result()
    wait_for(lambda: not cluster.spill_files())
    assert set(spark.sparkContext._jsc.getPersistentRDDs()) <= cached


def test_a_panic_fails_its_task_and_the_executors_carry_on(spark, settings, cluster, around_steps, monkeypatch):
    settings({"spark.firesteel.diff.method": "fingerprint"})
    executors = cluster.executors()
    # The stage is told that a column of strings holds arrays.
    arrays = r"{\"type\":\"array\",\"elementType\":\"long\",\"containsNull\":true}"
    around_steps(lambda step, run: run(json.loads(json.dumps(step).replace(r"\"string\"", arrays))))
    with pytest.raises(Exception, match="panic: "):
        compare_dataframes(*pair(spark, 100), ["id"])
    monkeypatch.undo()
    assert counts(compare_dataframes(*pair(spark, 100), ["id"])) == (99, 1, 0, 0)
    assert cluster.executors() == executors


def test_1000_diffs_from_two_threads_leak_nothing(spark, settings, cluster):
    left, right = (table.coalesce(1).localCheckpoint() for table in pair(spark, 100))
    settings({"spark.sql.shuffle.partitions": 1})

    def diff(_):
        with compare_dataframes(left, right, ["id"]) as result:
            return counts(result)

    def held_after(diffs):
        with ThreadPoolExecutor(2) as pool:
            assert set(pool.map(diff, range(diffs))) == {(99, 1, 0, 0)}
        cached = len(spark.sparkContext._jsc.getPersistentRDDs())
        return cached, len(cluster.block_files()), len(cluster.open_files())

    before, after = held_after(20), held_after(980)
    assert after[0] == before[0]
    # Spark deletes files in the background, and opens jars and connections as it needs them.
    assert all(later <= earlier + 20 for earlier, later in zip(before[1:], after[1:]))


def test_delta_gives_the_same_results(delta, spark, settings, tmp_path):
    for name, table in zip(("left", "right"), versions(spark)):
        writer = table.unionAll(table.limit(1).withColumn("id", F.lit(-1))).coalesce(1).write.format("delta")
        writer.option("delta.enableDeletionVectors", True).save(str(tmp_path / name))
        spark.sql(f"DELETE FROM delta.`{tmp_path / name}` WHERE id = -1")
    settings({"spark.firesteel.diff.method": "fingerprint"})
    assert_same_results(*(spark.read.format("delta").load(str(tmp_path / name)) for name in ("left", "right")))


def test_a_delta_table_that_is_written_to_is_compared_at_one_version(delta, spark, settings, tmp_path, around_steps):
    left, right = pair(spark, 1000)
    right.coalesce(1).write.format("delta").save(str(tmp_path))

    def append(step, run):
        blocks = run(step)
        if step["step"] == "shuffle":
            right.limit(1).write.format("delta").mode("append").save(str(tmp_path))
        return blocks

    around_steps(append)
    settings({"spark.firesteel.diff.method": "fingerprint"})
    with compare_dataframes(left, spark.read.format("delta").load(str(tmp_path)), ["id"]) as result:
        assert (result.method, counts(result)) == ("fingerprint", (990, 10, 0, 0))
        assert result.duplicate_keys().count() == 0

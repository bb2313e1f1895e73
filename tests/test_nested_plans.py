"""When the native engine runs, and what Spark's optimiser still does around it."""

import re

import pytest
from pyspark.sql import functions as F

from bench import sql_metrics
from firesteel import compare_dataframes, cube, nested, nested_functions
from firesteel import transformations as X
from firesteel.exceptions import IllegalArgumentException
from firesteel.utils import show_string
from nested_engines import ENGINE, engine, on_both_engines, plan_of, rows_left_to_spark

MIN_BYTES = "spark.firesteel.nested.minBytes"
DOUBLE = {"items!.price": lambda item: item["price"] * 2}


@pytest.fixture(scope="module")
def orders(spark, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("orders") / "data")
    spark.range(0, 6000, 1, 1).selectExpr(
        "id",
        "concat('note ', id) note",
        "named_struct('name', concat('n', id % 9), 'zip', id % 100, 'tags', array(id, 1)) customer",
        "transform(sequence(0, id % 3), i -> named_struct('sku', concat('s', i), 'price', id + i / 2)) items",
        "id % 2 part",
    ).write.partitionBy("part").parquet(path)
    return spark.read.parquet(path)


@pytest.fixture(autouse=True)
def any_size(settings):
    settings({MIN_BYTES: 0, "spark.sql.maxMetadataStringLength": 1000})


def scan_of(df):
    return dict(re.findall(r"(PushedFilters|PartitionFilters|ReadSchema): (\[.*?\]|\S+)", plan_of(df)))


def test_filters_and_pruning_reach_the_scan(spark, orders):
    def query():
        edited = nested.with_fields(orders, {**DOUBLE, "customer.name": F.upper("customer.name")})
        return edited.where("id > 10 AND customer.zip = 7 AND part = 1").select("items", "customer.name")

    assert "FiresteelNested [items, name] from batches where" in plan_of(query())
    scan = scan_of(query())
    assert "GreaterThan(id,10)" in scan["PushedFilters"] and "EqualTo(customer.zip,7)" in scan["PushedFilters"]
    assert "part" in scan["PartitionFilters"]
    assert "note" not in scan["ReadSchema"] and "tags" not in scan["ReadSchema"]
    assert on_both_engines(spark, query).count() == 59


@pytest.mark.parametrize(
    "transform",
    [
        lambda df: nested.rename_fields(df, {"customer.name": "n", "items!.sku": "s"}),
        lambda df: nested.drop_fields(df, "customer.name"),
        lambda df: nested.select(df, {"customer.zip": None, "customer.tags!": lambda tag: -tag}),
        X.sort_all_arrays,
    ],
)
def test_rebuilt_structs_are_pruned_too(orders, transform):
    scan = scan_of(transform(orders).where("customer.zip = 7").select("customer.zip"))
    assert "EqualTo(customer.zip,7)" in scan["PushedFilters"]
    assert scan["ReadSchema"] == "struct<customer:struct<zip:bigint>>"


def test_auto_says_why_spark_runs(spark, orders, settings):
    def reason(df):
        assert "Firesteel" not in plan_of(df)
        return nested.explain_engine(df)

    assert nested.explain_engine(nested.with_fields(orders, DOUBLE)) == "items: native."
    hashed = nested.with_fields(orders, {"items!.sku": lambda item: F.soundex(item["sku"])})
    assert reason(hashed) == "items: Spark. `items`: SoundEx of STRING is not supported."
    assert "not a Parquet scan" in reason(nested.with_fields(orders.repartition(2), DOUBLE))
    assert "no array or map" in reason(nested.with_fields(orders, {"customer.zip": "id"}))
    assert "no nested value that firesteel" in reason(orders.select(F.transform("items", lambda item: item["sku"])))
    settings({MIN_BYTES: "1g"})
    assert f"smaller than {MIN_BYTES}" in reason(nested.with_fields(orders, DOUBLE))


def test_native_fails_with_the_reason(spark, orders, settings):
    with engine(spark, "native"), pytest.raises(Exception, match="SoundEx of STRING is not supported"):
        nested.with_fields(orders, {"items!.sku": lambda item: F.soundex(item["sku"])}).collect()
    settings({ENGINE: "fast"})
    with pytest.raises(IllegalArgumentException, match="use auto, spark or native"):
        nested.with_fields(orders, DOUBLE)
    settings({ENGINE: "native", "spark.firesteel.host": "python"})
    with pytest.raises(IllegalArgumentException, match="host is python"):
        nested.with_fields(orders, DOUBLE)


def test_spark_computes_the_rest_of_a_projection(spark, orders):
    def query():
        return nested.with_fields(orders, DOUBLE).select(F.soundex("note"), F.hash("items"), "id")

    on_both_engines(spark, query)
    shown = []
    for name in ("spark", "native"):
        with engine(spark, name):
            shown.append(show_string(nested.with_fields(orders, DOUBLE), 3, truncate=False))
    assert shown[0] == shown[1]


def test_joins_groups_and_caches_see_ordinary_rows(spark, orders):
    with engine(spark, "spark"):
        expected = nested.with_fields(orders, DOUBLE).select("id", "items")
    actual = nested.with_fields(orders, DOUBLE).select("id", "items")
    both = actual.union(expected).groupBy("items").count().where("count <> 2")
    assert both.collect() == [] and "FiresteelNested" in plan_of(both)
    joined = actual.alias("l").join(actual.alias("r").hint("merge"), "id").where("l.items <=> r.items")
    assert joined.count() == 6000
    try:
        assert actual.cache().exceptAll(expected).count() == 0
    finally:
        actual.unpersist()


def test_declined_rows_keep_their_place(spark, orders, settings):
    settings({"spark.sql.ansi.enabled": False})
    edits = {"customer.tags!": lambda tag: F.when(tag == 300, tag * 100).otherwise(tag).cast("decimal(4,0)")}
    result = on_both_engines(spark, lambda: nested.with_fields(orders, edits), may_decline=True)
    assert 0 < rows_left_to_spark(result) < 3000


@pytest.mark.parametrize("method", ["fingerprint", "one_pass"])
def test_a_diff_gets_batches(spark, orders, settings, method):
    settings({MIN_BYTES: "1g", "spark.firesteel.diff.method": method, "spark.sql.ansi.enabled": False})
    # The cast overflows in one row, so that Spark computes one slice among the engine's.
    rare = {"customer.tags!": lambda tag: F.when(tag == 300, tag * 100).otherwise(tag).cast("decimal(4,0)")}
    with engine(spark, "spark"):
        right = nested.with_fields(orders, {**DOUBLE, **rare}).where("id <> 5")
    left = nested.with_fields(orders, {**DOUBLE, **rare})
    with sql_metrics.recording(spark) as operators, compare_dataframes(left, right, ["id"]) as result:
        assert (result.diff_stats.no_change, result.diff_stats.only_in_left) == (5999, 1)
    fed = [after for after, before in zip(operators, operators[1:]) if before.name == "FiresteelNested"]
    assert fed and all("from batches" in operator.description for operator in fed)


def test_wide_and_deep_tables(spark, parquet):
    members = ", ".join(f"id + {n} f{n}" for n in range(130))
    deep = "array(struct(" * 12 + "id x" + ")) x" * 12
    table = parquet(spark.range(3).selectExpr(f"array(struct({members}), NULL) a", deep, "sequence(1, 70) long"))
    edits = {f"a!.f{n}": F.lit(None).cast("string") for n in range(60, 80)}
    edits.update({"x" + "!.x" * 12: lambda e: e["x"] + 1, "long!": lambda n: F.when(n % 9 > 0, n)})
    assert "from batches" in plan_of(on_both_engines(spark, lambda: nested.with_fields(table, edits)))


def test_a_cube_and_a_profile_get_batches(spark, orders, settings):
    settings({MIN_BYTES: "1g"})

    def results():
        edited = nested.with_fields(orders, DOUBLE)
        totals = edited.withColumn("total", nested_functions.sum("items!.price"))
        return cube(totals, ["part"], ["sum(total)"]), X.analyze(edited.select("items"))

    with engine(spark, "spark"):
        expected = [set(frame.collect()) for frame in results()]
    for frame, rows in zip(results(), expected):
        assert set(frame.collect()) == rows
        assert "native" in nested.explain_engine(frame)
        assert re.search(r"Firesteel\w+ from batches\n[ :+-]*FiresteelNested", plan_of(frame)), plan_of(frame)


def test_long_texts_that_only_pass_through_are_left_to_spark(spark, parquet):
    table = parquet(spark.range(0, 9, 1, 1).selectExpr("repeat(string(id), 5000) text", "array(string(id)) a"))
    copied = on_both_engines(spark, lambda: nested.with_fields(table, {"a!": F.isnull}), may_decline=True)
    assert rows_left_to_spark(copied) == 9
    on_both_engines(spark, lambda: nested.with_fields(table, {"a!": F.length("text")}))


def test_a_filter_raises_nothing_under_a_guard(spark, parquet, settings):
    settings({"spark.sql.ansi.enabled": True})
    table = parquet(spark.sql("VALUES (0, NULL), (2, named_struct('x', 1)) t(n, s)").coalesce(1))
    ratio = 1 / F.col("n")
    assert nested.select(table, {"s.x": ratio}).where("s.x > 0").collect() == [((0.5,),)]
    own = nested.with_fields(table, {"r": F.when(F.col("s").isNotNull(), ratio)})
    assert own.where("r > 0").collect() == [(2, (1,), 0.5)]


def test_streams_are_left_to_spark(spark, tmp_path):
    spark.sql("SELECT array(1, 2) a").write.parquet(str(tmp_path / "in"))
    sums = spark.readStream.schema("a ARRAY<INT>").parquet(str(tmp_path / "in")).select(nested_functions.sum("a!"))
    query = sums.writeStream.format("memory").queryName("nested_sums").trigger(availableNow=True).start()
    query.awaitTermination()
    plan = query._jsq.explainInternal(False)
    assert "nested_sum" in plan and "Firesteel" not in plan
    assert spark.table("nested_sums").collect() == [(3,)]

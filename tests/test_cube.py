"""The cube against Spark's grouping sets: every function, type of key, plan and host."""

import random
import re
from decimal import Decimal

import pytest
from pyspark import errors
from pyspark.sql import functions as F
from pyspark.sql import types as T

from bench import sql_metrics
from case_files import each_case
from cube_oracle import assert_same_cube, by_grouping_sets, digest, is_native, plan_of
from firesteel import cube
from firesteel.exceptions import AnalysisException, IllegalArgumentException
from random_tables import POOLS, random_rows, random_type

ANSI = "spark.sql.ansi.enabled"
HOST = "spark.firesteel.host"


@pytest.fixture(autouse=True)
def interpreted(settings):
    """Generating the oracle's code would take far longer than running it on these few rows."""
    settings({"spark.sql.codegen.wholeStage": False, "spark.sql.codegen.factoryMode": "NO_CODEGEN"})


@pytest.fixture(scope="module")
def sales(spark, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("sales") / "data")
    spark.range(0, 20_000, 1, 2).selectExpr(
        "if(id % 11 = 0, NULL, concat('c', id % 5)) country",
        "int(id % 3) channel",
        "date_add(date'2024-01-01', int(id DIV 7000)) day",
        "if(id % 7 = 0 OR id % 15 = 1, NULL, hash(id) % 100) qty",
        "hash(id, 1) / 1e7 amount",
        "CAST(hash(id, 2) / 1000 AS DECIMAL(9,2)) price",
        "CAST(hash(id, 3) / 7 AS DECIMAL(16,3)) cost",
        "CAST(xxhash64(id) AS DECIMAL(25,0)) * 1.001 huge",
        "if(id % 13 = 0, NULL, concat('u', pmod(hash(id, 4), 3000))) user",
        "if(id % 4 = 0, NULL, id % 5 <> 0) flag",
    ).write.parquet(path)
    return spark.read.parquet(path)


@each_case("cube")
def test_case(case, spark):
    result = cube(spark.sql(case["inputs"][0]), **case["arguments"])
    rows = sorted(map(list, result.collect()), key=str)
    assert is_native(result)
    assert len(rows) == case["expect"].get("row_count", len(rows))
    assert rows == sorted(case["expect"].get("rows", rows), key=str)


SIMPLE = [
    "count(*)",
    "count(user)",
    "count_if(flag)",
    *(f"{f}({c})" for f in ("sum", "avg", "min", "max") for c in ("qty", "amount", "price", "cost", "huge")),
    *(f"{f}({c})" for f in ("variance", "var_pop", "stddev", "stddev_pop") for c in ("qty", "amount")),
    *(f"{f}(flag)" for f in ("bool_and", "bool_or", "every", "some", "max")),
    *(f"{f}(qty)" for f in ("bit_and", "bit_or", "bit_xor", "try_sum", "mean")),
    "min(user) AS `first user`",
    "max(day)",
    "sum(channel)",
    "sum(qty * amount) FILTER (WHERE flag) AS some",
    "count(*) FILTER (WHERE qty > 90)",
    "stddev(qty) FILTER (WHERE user = 'u7')",
    "count(NULL)",
]
DISTINCT = ["count(DISTINCT user)", "count(DISTINCT qty, flag)", "count(DISTINCT country) FILTER (WHERE qty > 98) n"]
GUARDED = "sum(100 DIV qty) FILTER (WHERE qty <> 0) AS guarded"


@pytest.mark.parametrize(
    ("host", "aggs"), [("auto", [*SIMPLE, GUARDED]), ("auto", DISTINCT), ("python", SIMPLE + DISTINCT)]
)
def test_every_function_matches_spark(sales, settings, host, aggs):
    settings({HOST: host, ANSI: True})
    result = cube(sales, ["country", "channel"], aggs, partition_columns="day")
    assert is_native(result)
    assert_same_cube(result, by_grouping_sets(sales, ["country", "channel"], aggs, ["day"]))


@pytest.mark.classic
def test_columns_expressions_of_aggregates_and_implicit_casts_are_native(sales):
    texts = ["round(sum(amount) / count(qty), 3) r", "sum(amount) s", "stddev(price) d", "sum(string(qty)) t", "7 n"]
    columns = [F.round(F.sum(sales.amount) / F.count("qty"), 3).alias("r"), F.sum("amount").alias("s"), *texts[2:]]
    result = cube(sales, ["COUNTRY", F.year("day").alias("year")], columns, sets=[["country"], "year", []])
    assert is_native(result)
    table = sales.selectExpr("country COUNTRY", "year(day) year", "amount", "qty", "price")
    assert_same_cube(result, by_grouping_sets(table, ["COUNTRY", "year"], texts, sets=[["COUNTRY"], ["year"], []]))


def test_columns_that_are_one_call_are_native(sales):
    columns = [F.sum(F.col("qty") + 1).alias("s"), F.count("*"), F.count_distinct("user", "flag"), F.expr("max(day)")]
    result = cube(sales, "country", columns)
    assert is_native(result)
    texts = ["sum(qty + 1) s", "count(*)", "count(DISTINCT user, flag)", "max(day)"]
    assert_same_cube(result, by_grouping_sets(sales, ["country"], texts))


def test_the_dict_form_has_sparks_names(sales):
    functions = {"qty": "mean", "amount": "std", "*": "count", "user": "size", "price": "sum"}
    assert sorted(cube(sales, [], functions).dtypes[1:]) == sorted(sales.agg(functions).dtypes)
    assert cube(sales, [], {"qty": ["min", "count_distinct"]}).columns[1:] == ["min(qty)", "count(DISTINCT qty)"]


def has_map(data_type):
    return "map<" in data_type.simpleString()


@pytest.mark.parametrize("seed", range(6))
def test_random_types_as_keys_and_values(spark, parquet, settings, seed):
    rng = random.Random(seed)
    types = list(POOLS)[seed::6]
    while len(types) < 5:
        types += [nested for nested in [random_type(rng)] if nested not in POOLS and not has_map(nested)]
    schema = T.StructType([T.StructField(f"f{position}", data_type) for position, data_type in enumerate(types)])
    table = spark.createDataFrame(random_rows(rng, schema, 200), schema)
    table = parquet(table) if seed % 3 else table
    settings({HOST: "python" if seed == 5 else "auto", "spark.sql.codegen.factoryMode": "FALLBACK"})
    aggs = [text.format(name) for name in table.columns for text in ("min({})", "max({})", "count(DISTINCT {})")]
    sets = [table.columns, *map(list, zip(table.columns)), rng.sample(table.columns, 2), []]
    result = cube(table, table.columns, aggs, sets=sets)
    assert is_native(result)
    assert_same_cube(result, by_grouping_sets(table, table.columns, aggs, sets=sets))


def test_nan_infinity_and_zeros(spark):
    values = {"nan": ["NaN", "1"], "inf": ["Infinity", "2"], "both": ["Infinity", "-Infinity"], "zero": ["-0.0"]}
    rows = [(key, float(text)) for key, texts in values.items() for text in texts]
    table = spark.createDataFrame([*rows, ("null", None)], "k string, x double").selectExpr("*", "float(x) f")
    aggs = [f"string({f}({c})) {f}_{c}" for f in ("sum", "avg", "min", "max", "var_pop", "stddev") for c in "xf"]
    assert_same_cube(cube(table, "k", aggs), by_grouping_sets(table, ["k"], aggs))


@pytest.mark.parametrize("value", ["9223372036854775807L", "9" * 38 + "BD"])
def test_overflow_follows_the_ansi_setting(spark, settings, value):
    table = spark.sql(f"SELECT * FROM VALUES (1, {value}), (2, {value}), (3, -5) t(k, x)")
    settings({ANSI: False})
    aggs = ["sum(x)", "avg(x)", "try_sum(x)", "try_avg(x)"]
    assert_same_cube(cube(table, "k", aggs), by_grouping_sets(table, ["k"], aggs))
    settings({ANSI: True})
    with pytest.raises(Exception, match=r"ARITHMETIC_OVERFLOW\] sum\(x\) overflows"):
        cube(table, "k", "sum(x)").collect()


def test_approximate_counts_meet_their_error(spark):
    table = spark.range(200_000).selectExpr("id % 100 k", "id", "string(id) s")
    aggs = ["approx_count_distinct(id)", F.approx_count_distinct("s", 0.02), "approx_count_distinct(s, 0.001)"]
    result = cube(table, "k", aggs)
    rows = result.collect()
    assert is_native(result)
    for position, deviation in enumerate([0.05, 0.02, 0.001], 2):
        errors = [row[position] / (200_000 if row.grouping_id else 2000) - 1 for row in rows]
        assert (sum(error**2 for error in errors) / len(errors)) ** 0.5 <= deviation


@pytest.mark.parametrize("host", ["auto", "python"])
def test_other_aggregates_go_to_spark_in_the_same_shape(sales, settings, host):
    settings({HOST: host, ANSI: True})
    aggs = ["percentile(qty, 0.5)", "round(avg(qty))", "sum(DISTINCT channel)", "count(*)"]
    # Of no rows, the ratio would be an error.
    aggs.insert(0, "count(qty) / count(*)")
    result = cube(sales, ["country", "channel"], aggs)
    assert not is_native(result)
    assert_same_cube(result, by_grouping_sets(sales, ["country", "channel"], aggs))
    settings({"spark.firesteel.cube.engine": "native"})
    with pytest.raises(AnalysisException, match=r"only Spark computes sum\(DISTINCT channel"):
        cube(sales, "country", aggs[-2:])


@pytest.mark.parametrize("engine", ["native", "spark"])
def test_values_with_the_same_text_stay_apart_under_a_label(spark, settings, engine):
    settings({"spark.firesteel.cube.engine": engine})
    table = spark.sql("SELECT * FROM VALUES (array('a, b')), (array('a', 'b')) t(k)")
    rows = sorted(map(tuple, cube(table, "k", "count(*)", all_label="[a, b]").collect()))
    assert rows == [("[a, b]", 0, 1), ("[a, b]", 0, 1), ("[a, b]", 1, 2)]


def test_sparks_total_is_of_the_rows_that_its_cells_have(spark):
    drawn = spark.range(0, 4, 1, 1).selectExpr("id % 2 k", "reflect('java.util.UUID', 'randomUUID') v")
    *cells, total = sorted(cube(drawn, "k", "collect_set(v) vs").collect(), key=lambda row: row.grouping_id)
    assert set(total.vs) == {value for cell in cells for value in cell.vs}


def test_sparks_groupings_agree_on_a_random_dimension(spark, settings):
    settings({"spark.firesteel.cube.engine": "spark"})
    rows = cube(spark.range(0, 200, 1, 1), [F.lit(0).alias("k"), F.floor(F.rand(1) * 5)], "count(*)").collect()
    fine, coarse = ({row[1]: row[3] for row in rows if row.grouping_id == wanted} for wanted in (0, 2))
    assert len(fine) == 5
    assert fine == coarse


def test_a_star_never_takes_in_other_columns(sales):
    with pytest.raises(IllegalArgumentException, match="must be one column"):
        cube(sales, F.col("*"), "sum(qty)")
    with pytest.raises(Exception, match="name the columns"):
        cube(sales, "country", ["median(qty)", "max(hash(*))"], "day").collect()


def test_decimal_averages_round_as_in_spark(spark):
    shapes = [(5, 0, 1e5), (11, 2, 7.0), (12, 3, 7.0), (30, 10, 0.007), (38, 20, 0.007)]
    values = (f"CAST(hash(id, {p}) / {divisor} AS DECIMAL({p},{s})) d{p}" for p, s, divisor in shapes)
    # A group of 32 can have an average that ends in a half.
    table = spark.range(0, 3200, 1, 2).selectExpr("id % 100 k", *values)
    aggs = [f"avg({name})" for name in table.columns[1:]]
    assert_same_cube(cube(table, "k", aggs), by_grouping_sets(table, ["k"], aggs))


@pytest.mark.classic
def test_a_large_cube_of_a_small_table_is_not_broadcast(spark):
    table = spark.range(5000).selectExpr(*(f"pmod(hash(id, {n}), 9) d{n}" for n in range(12)))
    result = cube(table, table.columns, "count(*)")
    assert "Broadcast" not in plan_of(spark.range(10**9).join(result, F.expr("id = d0")))


def test_a_collated_key_groups_as_in_spark(spark):
    if spark.version < "4":
        pytest.skip("Spark 3 has no collations")
    table = spark.sql("SELECT collate(k, 'UTF8_LCASE') k, 1 one FROM VALUES ('a'), ('A') t(k)")
    assert sorted(row[1:] for row in cube(table, "k", "count(*)").collect()) == [(0, 2), (1, 2)]
    assert cube(table, "one", "count(DISTINCT k)", sets=[[]]).first()[2] == 1


@pytest.mark.parametrize("engine", ["native", "spark"])
def test_labels_awkward_names_and_empty_input(spark, settings, engine):
    settings({"spark.firesteel.cube.engine": engine})
    label = "it's ${all}"
    table = spark.createDataFrame(
        [(label, (True,), 1), (None, (True,), 2)], "`a.b` string, s struct<`x y`: boolean>, v int"
    )
    result = cube(table, ["a.b", "s.x y"], "sum(v) total", max_dimensions=1, all_label=label)
    assert result.dtypes == [("a.b", "string"), ("x y", "string"), ("grouping_id", "bigint"), ("total", "bigint")]
    expected = {(label, label, 1, 1), (None, label, 1, 2), (label, "true", 2, 3), (label, label, 3, 3)}
    assert set(map(tuple, result.collect())) == expected
    aggs = ["count(*)", "count(DISTINCT v)", "max(v)"]
    assert [tuple(row) for row in cube(table.limit(0), "v", aggs).collect()] == [(None, 1, 0, 0, None)]
    assert cube(table.where("v > 5"), "v", aggs, partition_columns="a.b").collect() == []


def test_sixteen_and_sixty_three_dimensions(spark):
    table = spark.range(40).selectExpr(*(f"pmod(hash(id, {n}), 5) d{n}" for n in range(63)))
    full = cube(table.limit(2), table.columns[:16], "count(*) n")
    assert tuple(full.agg(F.count_distinct("grouping_id"), F.sum("n")).first()) == (2**16, 2 * 2**16)
    rows = table.collect()
    for options in ({"max_dimensions": 1}, {"sets": [table.columns, table.columns[3:], ["d0", "d62"]]}):
        expected = {}
        for names in options.get("sets", [[], *zip(table.columns)]):
            grouping_id = sum(1 << 62 - n for n, name in enumerate(table.columns) if name not in names)
            for row in rows:
                key = (*(row[name] if name in names else None for name in table.columns), grouping_id)
                expected[key] = expected.get(key, 0) + 1
        assert {row[:-1]: row[-1] for row in cube(table, table.columns, "count(*)", **options).collect()} == expected


@pytest.mark.parametrize("aggs", [["sum(id) s", "max(text) m"], ["count(DISTINCT text) d", "count(DISTINCT hot) h"]])
@pytest.mark.classic
def test_spills_within_the_budget(spark, settings, aggs):
    settings({"spark.firesteel.memory": "4m", "spark.sql.codegen.factoryMode": "FALLBACK"})
    table = spark.range(0, 150_000, 1, 2).selectExpr(
        "id", "id % 120000 a", "id % 3 b", "id % 2 hot", "string(id % 99991) text"
    )
    with sql_metrics.recording(spark) as operators:
        found = digest(cube(table, ["a", "b"], aggs))
    assert found == digest(by_grouping_sets(table, ["a", "b"], aggs))
    assert any(operator.metrics["number of spills"] not in ("", "0") for operator in operators)
    assert sql_metrics.peak_bytes(operators) < 4 * 2**20


@pytest.mark.classic
def test_spills_cells_that_differ_only_in_null_and_zero(spark, settings):
    settings({"spark.firesteel.memory": "2m", "spark.sql.codegen.factoryMode": "FALLBACK"})
    table = spark.range(0, 12_000, 1, 1).selectExpr(*(f"if(getbit(id, {n % 14}) = 1, 0, NULL) d{n}" for n in range(40)))
    rows = cube(table, table.columns, "count(*) n", sets=[["d0"]]).collect()
    assert {row.d0: row.n for row in rows} == {0: 6000, None: 6000}


@pytest.mark.classic
def test_is_lazy_and_composes(spark, sales, parquet, settings):
    settings({"spark.sql.codegen.wholeStage": True})
    with sql_metrics.recording(spark) as operators:
        result = cube(sales.where("qty > 0"), ["country", "channel"], "sum(price) total")
    assert operators == []
    assert re.search(r"FiresteelCubeScan from batches where", plan_of(result))
    cells, totals = result.where("grouping_id = 0").alias("c"), result.where("grouping_id = 1").alias("t")
    shares = cells.join(totals, F.expr("c.country <=> t.country")).agg(F.sum(F.expr("c.total / t.total"))).first()[0]
    assert shares == pytest.approx(Decimal(6), abs=Decimal("0.001"))
    try:
        assert sorted(parquet(result.cache()).collect(), key=str) == sorted(result.collect(), key=str)
    finally:
        result.unpersist()


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"dimensions": [f"d{n}" for n in range(40)]}, IllegalArgumentException, "1099511627776 .* sets or max_dim"),
        ({"dimensions": [f"d{n}" for n in range(64)], "max_dimensions": 1}, IllegalArgumentException, "limit is 63"),
        ({"partition_columns": ["D0"]}, IllegalArgumentException, "`D0` is given twice"),
        ({"sets": [["d1"]]}, IllegalArgumentException, "sets has `d1`"),
        ({"sets": []}, IllegalArgumentException, "sets is empty"),
        ({"sets": "d0"}, TypeError, "sets takes"),
        ({"max_dimensions": -1}, IllegalArgumentException, "max_dimensions"),
        ({"dimensions": "grouping_id"}, IllegalArgumentException, "its own `grouping_id`"),
        ({"dimensions": ["d00"]}, errors.AnalysisException, "`d00`.*Did you mean"),
        ({"dimensions": [1]}, TypeError, "dimensions takes"),
        ({"aggs": []}, IllegalArgumentException, "aggs is empty"),
        ({"aggs": "d1"}, errors.AnalysisException, "MISSING_GROUP_BY"),
        ({"aggs": {"d1": "sum("}}, IllegalArgumentException, "not the name of a function"),
    ],
)
def test_refuses_bad_arguments(spark, arguments, error, words):
    table = spark.range(1).selectExpr("id grouping_id", *(f"id d{n}" for n in range(64)))
    with pytest.raises(error, match=words):
        cube(table, **{"dimensions": ["d0"], "aggs": "count(*)"} | arguments)

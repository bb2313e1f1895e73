"""The profile against its own statistics as Spark computes them, and against counts made in Python."""

import random

import pytest
from pyspark.sql import functions as F
from pyspark.sql import types as T

from bench import sql_metrics
from case_files import each_case
from cube_oracle import is_native
from firesteel.exceptions import AnalysisException, IllegalArgumentException
from firesteel.transformations_impl import analyze_aggs
from firesteel.transformations_impl.analyze import analyze, default_aggs
from random_tables import POOLS, random_rows, random_struct

# Another list than the default one, so Spark computes it.
BY_SPARK = [lambda *field, statistic=statistic: statistic(*field) for statistic in default_aggs]


@each_case("profile")
def test_case(case, spark):
    result = analyze(spark.sql(case["inputs"][0]), **case["arguments"])
    found = {row.column_name: row.asDict() for row in result.collect()}
    assert is_native(result)
    assert list(found) == list(case["expect"]["fields"])
    for path, expected in case["expect"]["fields"].items():
        assert expected.items() <= found[path].items()


def leaves(values, data_type):
    """Each leaf's values, in order."""
    if isinstance(data_type, T.StructType):
        parts = [([value and value[at] for value in values], field.dataType) for at, field in enumerate(data_type)]
    elif isinstance(data_type, T.ArrayType):
        parts = [([element for value in values for element in value or []], data_type.elementType)]
    elif isinstance(data_type, T.MapType):
        entries = [entry for value in values for entry in (value or {}).items()]
        parts = [([key for key, _ in entries], data_type.keyType), ([v for _, v in entries], data_type.valueType)]
    else:
        return [values]
    return [leaf for part in parts for leaf in leaves(*part)]


def counts(values):
    present = [value for value in values if value is not None]
    return len(values), len({"NaN" if value != value else value for value in present}), len(values) - len(present)


@pytest.mark.parametrize("seed", range(4))
def test_random_nested_tables(spark, parquet, settings, seed):
    rng = random.Random(seed)
    schema = T.StructType([T.StructField("k", T.BooleanType()), *random_struct(rng, 6)])
    rows = random_rows(rng, schema, 120)
    table = spark.createDataFrame(rows, schema)
    settings({"spark.firesteel.host": "python" if seed == 3 else "auto"})
    found = analyze(parquet(table) if seed else table, "k").collect()
    groups = {key: leaves([row for row in rows if row[0] is key], schema) for key in (None, False, True)}
    expected = [((key,), n, *counts(groups[key][n])) for n in range(1, len(groups[None])) for key in groups]
    assert [
        (row.group, row.column_number, row["count"], row.count_distinct, row.count_null) for row in found
    ] == expected


def test_every_type_reads_as_spark_writes_it(spark, settings):
    settings({"spark.sql.session.timeZone": "Europe/Paris", "spark.sql.codegen.wholeStage": False})
    rng = random.Random(0)
    schema = T.StructType([T.StructField(f"f{n}", data_type) for n, data_type in enumerate(POOLS)])
    table = spark.createDataFrame(random_rows(rng, schema, 100), schema)
    table = table.selectExpr("*", "NULL nothing", "map(f0 IS NULL, array(named_struct('a.b', f1))) m")
    ours, theirs = analyze(table), analyze(table, _aggs=BY_SPARK)
    assert ours.dtypes == theirs.dtypes
    assert not is_native(theirs)

    def rows(result):
        return result.withColumns({name: F.col(name).cast("binary") for name in ("min", "max")}).collect()

    assert rows(ours) == rows(theirs)


def test_groups_with_any_names(spark, capsys):
    table = spark.sql(
        "SELECT * FROM VALUES (named_struct('x', 1, 'y', 'a'), 5, 1, array(1, 2)), "
        "(named_struct('x', 2, 'y', 'a'), 6, 1, NULL) t(s, group, `a.b`, xs)"
    )
    result = analyze(table, ["s.y", "a.b"])
    assert capsys.readouterr().out == "Analyzing 3 columns ...\n"
    assert result.dtypes[0] == ("group", "struct<y:string,a.b:int>")
    assert [row[1:3] for row in result.collect()] == [(0, "s.x"), (2, "group"), (4, "xs!")]
    assert result.collect() == analyze(table, ["s.y", "a.b"], _aggs=BY_SPARK).collect()
    by_struct = analyze(table, "s", group_alias="of").where("column_name = 'xs!'")
    assert [(row.of.s.x, row["count"], row["max"]) for row in by_struct.collect()] == [(1, 2, "2"), (2, 0, None)]


def test_empty_input_and_own_statistics(spark):
    table = spark.range(4)
    assert [tuple(row) for row in analyze(table.limit(0)).collect()] == [(0, "id", "LONG", 0, 0, 0, None, None)]
    own = [analyze_aggs.column_number, lambda col, field, number: F.sum(col).alias("sum")]
    assert [tuple(row) for row in analyze(table, _aggs=own).collect()] == [(0, 6)]
    with pytest.raises(IllegalArgumentException, match="column_number"):
        analyze(table, _aggs=own[1:])


@pytest.mark.classic
def test_scans_once_and_spills(spark, settings):
    settings({"spark.firesteel.memory": "4m"})
    table = spark.range(0, 200_000, 1, 2).selectExpr("id", "md5(string(id % 150000)) token", "array(id % 7, -id) xs")
    with sql_metrics.recording(spark) as operators:
        found = [(row["count"], row.count_distinct) for row in analyze(table).collect()]
    assert found == [(200_000, 200_000), (200_000, 150_000), (400_000, 200_006)]
    by_name = {operator.name: operator.metrics for operator in operators}
    assert len(operators) == 3
    assert by_name["FiresteelProfileScan"]["number of input rows"] == "200,000"
    assert by_name["FiresteelProfileCount"]["number of spills"] != "0"


def test_refuses_bad_arguments(spark):
    table = spark.sql("SELECT 1 id, array(1) xs, map(1, 2) m")
    for path, words in [("idd", "Did you mean `id`"), ("xs!", "inside an array"), ("m", "holds a map")]:
        with pytest.raises(AnalysisException, match=words):
            analyze(table, path)
    with pytest.raises(IllegalArgumentException, match="group_alias"):
        analyze(table, "id", group_alias="min")
    if spark.version >= "4":
        with pytest.raises(AnalysisException, match="`xs!` has the collation UTF8_LCASE"):
            analyze(spark.sql("SELECT array(collate('a', 'UTF8_LCASE')) xs"))

"""The functions of ``firesteel.transformations``, apart from ``analyze``."""

import datetime as dt
import warnings

import pytest
from pyspark.sql import functions as F
from pyspark.sql import types as T

from firesteel import transformations as X
from firesteel.exceptions import AnalysisException
from nested_engines import ENGINE, records

NULL_STRUCT = "CAST(NULL AS STRUCT<x: ARRAY<ARRAY<INT>>>)"


def test_null_structs_stay_null(spark):
    df = spark.sql(f"SELECT {NULL_STRUCT} s, array({NULL_STRUCT}) a, CAST(NULL AS STRUCT<m: MAP<INT, INT>>) t")
    wider = spark.sql("SELECT CAST(NULL AS STRUCT<x: ARRAY<ARRAY<BIGINT>>>) s").selectExpr("s", "array(s) a")
    for result in (
        X.transform_all_fields(df, lambda column, kind: column + 1 if kind == T.IntegerType() else None),
        X.transform_all_field_names(df, str.upper),
        X.sort_all_arrays(df),
        X.flatten_all_arrays(df),
        X.convert_all_maps_to_arrays(df),
        X.harmonize_dataframes(df, wider, keep_missing_columns=True)[0],
    ):
        assert tuple(result.first()) == (None, [None], None)


def test_flatten_and_unflatten(spark):
    df = spark.sql("SELECT 1 id, named_struct('a!', 2, 'b', named_struct('c`', 3, 'd', array(struct(4 e)))) s")
    flat = X.flatten(df)
    assert records(flat) == [{"id": 1, "s.a!": 2, "s.b.c`": 3, "s.b.d": [{"e": 4}]}]
    assert records(X.unflatten(flat)) == records(X.unflatten(X.flatten(df, "__"), "__")) == records(df)
    with pytest.raises(AnalysisException, match=r"two fields called `s\.x`"):
        X.flatten(spark.sql("SELECT named_struct('x', 1) s, 2 `s.x`"))


def test_a_presence_marker_makes_flattening_lossless(spark):
    df = spark.createDataFrame([(None,), ((None,),), (((None,),),)], "s STRUCT<t: STRUCT<x: INT>>").coalesce(1)
    assert [row.s for row in X.unflatten(X.flatten(df)).collect()] == [None] * 3
    assert X.unflatten(X.flatten(df, presence_marker="_"), presence_marker="_").collect() == df.collect()


def test_unflatten_loses_nothing(spark):
    for columns in ("1 `a.b`, 2 a", "2 a, 1 `a.b`"):
        with pytest.raises(AnalysisException, match="`a` would be both a value and a struct"):
            X.unflatten(spark.sql(f"SELECT {columns}"))
    df = spark.sql("SELECT named_struct('x', 1) s, 2 t__y, 3 s__z")
    assert records(X.unflatten(df, "__")) == [{"s": {"x": 1, "z": 3}, "t": {"y": 2}}]
    deep = X.unflatten(spark.range(1).toDF(".".join("a" * 21)))
    assert deep.select(".".join("a" * 21)).first() == (0,)


@pytest.mark.parametrize("choice", ["auto", "spark"])
def test_transform_all_fields_visits_children_first(spark, settings, choice):
    settings({ENGINE: choice})
    df = spark.sql("SELECT 'x' s, array(named_struct('a.b', 1, 'c', 'y')) a, map(2, array(3)) m, struct('z' z) t")
    seen = []

    def visit(column, data_type):
        seen.append(data_type.typeName())
        return column / 2 if data_type == T.IntegerType() else None

    assert records(X.transform_all_fields(df, visit)) == [
        {"s": "x", "a": [{"a.b": 0.5, "c": "y"}], "m": {1.0: [1.5]}, "t": {"z": "z"}}
    ]
    assert " ".join(seen) == "string integer string struct array integer integer array map string struct"
    assert X.transform_all_fields(df, lambda column, data_type: None) is df


def test_schema_driven_rewrites(spark):
    df = spark.sql("SELECT array(array(3, NULL, 1), NULL, array(0)) a, map('b', array(2, 1), 'a', array()) m")
    assert tuple(X.sort_all_arrays(df).first()) == ([None, [None, 1, 3], [0]], {"b": [1, 2], "a": []})
    assert X.flatten_all_arrays(df).first().a == [3, None, 1, 0]
    assert records(X.convert_all_maps_to_arrays(df))[0]["m"] == [
        {"key": "b", "value": [2, 1]},
        {"key": "a", "value": []},
    ]
    with pytest.raises(AnalysisException, match="`a` cannot be sorted, because `a!` is a map"):
        X.sort_all_arrays(spark.sql("SELECT array(map(1, 2)) a"))
    named = spark.sql("SELECT map(named_struct('k.', 1), array(named_struct('v!', 2))) `m%`")
    renamed = X.transform_all_field_names(named, lambda name: name[0])
    assert renamed.schema.simpleString() == "struct<m:map<struct<k:int>,array<struct<v:int>>>>"


def test_harmonize(spark):
    left = spark.sql("SELECT 1 id, array(named_struct('a', 1, 'b', 2, 'l', 3)) s, map('k', 1) m, true odd")
    right = spark.sql("SELECT map('k', 1L) m, array(named_struct('b', 'x', 'a', 1.5D)) s, 1 odd, 2L id, 3 r")
    shared = "id:bigint,s:array<struct<a:double,b:string{}>>,m:array<struct<key:string,value:bigint>>,odd:{}"

    def schemas(**options):
        return [side.schema.simpleString()[7:-1] for side in X.harmonize_dataframes(left, right, **options)]

    assert schemas() == [shared.format("", "boolean"), shared.format("", "int")]
    assert schemas(keep_missing_columns=True) == [shared.format(",l:int", "boolean"), shared.format("", "int,r:int")]
    chosen = schemas(common_columns={"s!.a": "string", "id": None})
    assert chosen == ["s:array<struct<a:string>>,id:int", "s:array<struct<a:string>>,id:bigint"]
    assert X.harmonize_dataframes(left, right)[0].first() == (1, [(1.0, "2")], [("k", 1)], True)


def test_union(spark):
    first, second = spark.sql("SELECT 1 a, 2 b"), spark.sql("SELECT 2 b, 1 a")
    assert X.union_dataframes(first, second, first).collect() == [(1, 2), (2, 1), (1, 2)]
    assert X.union_dataframes(first, second, by_name=True).collect() == [(1, 2), (1, 2)]
    assert X.union_dataframes(first, second.drop("a"), allow_missing_columns=True).collect() == [(1, 2), (None, 2)]
    with pytest.raises(ValueError, match="at least one"):
        X.union_dataframes()


def test_unpivot(spark):
    df = spark.sql("SELECT 2018 `the.year`, 1 `it's`, CAST(NULL AS INT) key")
    assert records(X.unpivot(df, ["the.year"], value_alias="n")) == [
        {"the.year": 2018, "key": "it's", "n": 1},
        {"the.year": 2018, "key": "key", "n": None},
    ]
    with pytest.raises(AssertionError, match="`b` is string"):
        X.unpivot(spark.sql("SELECT 1 a, 'x' b"), [])
    with pytest.raises(ValueError, match="no column to unpivot"):
        X.unpivot(df, df.columns)


def test_parse_json_columns(spark):
    df = spark.sql("""VALUES ('[{"a": 1}]', struct('2' n)), ('[{"b": "x"}]', struct('2.5' n)), (NULL, NULL) t(j, s)""")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        assert records(X.parse_json_columns(df, ["j", "s.n"]).drop("s")) == [
            {"j": [{"a": 1, "b": None}], "s.n": 2.0},
            {"j": [{"a": None, "b": "x"}], "s.n": 2.5},
            {"j": None, "s.n": None},
        ]


def test_malformed_json_is_reported(spark):
    df = spark.sql("""VALUES ('{"a": 1}'), ('{bad'), ('1, "z": 2'), ('1}'), ('') t(j)""")
    with pytest.warns(UserWarning, match="j is not valid JSON in 4 of"):
        assert [row.p for row in X.parse_json_columns(df, {"j": "p"}).collect()] == [(1,), None, None, None, None]
    with pytest.raises(ValueError, match="not valid JSON"):
        X.parse_json_columns(df, "j", on_malformed="error")
    assert X.parse_json_columns(df.where("j = '{bad'"), "j", on_malformed="null").collect() == [(None,)]
    with pytest.raises(AnalysisException, match="id is bigint"):
        X.parse_json_columns(spark.range(1), "id")


def test_generic_typed_struct_loses_nothing(spark):
    df = spark.sql(
        """SELECT named_struct('i', 1, 'd', 9007199254740993BD, 'short', CAST(-1200.5 AS DECIMAL(38, 18)),
           'day', DATE'2024-01-02', 't', TIMESTAMP_NTZ'2024-01-01 00:00:00.000001', 'in.ner', struct(true b)) s"""
    )
    row = records(X.with_generic_typed_struct(df, ["s", "s.`in.ner`"]))[0]
    assert list(row["s"][0]["value"]) == ["boolean", "bytes", "date", "float", "int", "string", "timestamp"]
    assert [(entry["key"], entry["type"], entry["value"][entry["type"]]) for entry in row["s"] + row["s.in.ner"]] == [
        ("i", "int", 1),
        ("d", "string", "9007199254740993"),
        ("short", "float", -1200.5),
        ("day", "date", dt.date(2024, 1, 2)),
        ("t", "string", "2024-01-01 00:00:00.000001"),
        ("in.ner", "string", '{"b":true}'),
        ("b", "boolean", True),
    ]
    with pytest.raises(ValueError, match="nope is not in"):
        X.with_generic_typed_struct(df, ["nope"])
    with pytest.raises(AssertionError, match="not a struct"):
        X.with_generic_typed_struct(df, ["s.i"])
    absent = spark.range(1).select(F.lit(None).cast("struct<x: int>").alias("s"))
    assert X.with_generic_typed_struct(absent, ["s"]).first().s is None


def test_parse_json_columns_takes_non_finite_numbers_and_raw_tabs(spark):
    texts = ['{"a": NaN, "b": "NaN"}', '{"a": -Infinity, "b": "x\ty"}', '{"a": 1NaN}']
    df = spark.range(0, 1, 1, 1).select(F.explode(F.lit(texts)).alias("j"))
    with pytest.warns(UserWarning, match="not valid JSON in 1 of"):
        rows = records(X.parse_json_columns(df, "j"))
    assert [row["j"] and (str(row["j"]["a"]), row["j"]["b"]) for row in rows] == [
        ("nan", "NaN"),
        ("-inf", "x\ty"),
        None,
    ]

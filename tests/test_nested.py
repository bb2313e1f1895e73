"""Edits by path, unnesting, and sums over paths."""

from decimal import Decimal

import pytest
from pyspark.sql import functions as F
from pyspark.sql import types as T

from case_files import each_case
from firesteel import nested, nested_functions
from firesteel.exceptions import AnalysisException, IllegalArgumentException
from firesteel.fp import PrintableFunction, compose
from nested_engines import ENGINE, on_both_engines, records


@pytest.fixture(scope="module")
def orders(spark):
    items = [("a", 2, [(0.5,), (0.25,)]), ("b", 3, None)]
    schema = "id INT, s STRUCT<k: INT, t: STRUCT<v: INT>>, items ARRAY<STRUCT<sku: STRING, qty: INT, taxes: ARRAY<STRUCT<rate: DOUBLE>>>>"  # noqa: E501
    rows = spark.createDataFrame([(1, (7, (8,)), items), (2, None, []), (3, (None, None), None)], schema)
    return rows.coalesce(1).localCheckpoint()


@each_case("nested")
def test_case(case, spark, parquet):
    table = parquet(spark.sql(case["inputs"][0]).coalesce(1))
    arguments = case["arguments"]
    if path := arguments.get("add_one_to"):
        arguments = {"fields": {path: lambda value: value[path.rpartition(".")[2]] + 1}}
    result = on_both_engines(spark, lambda: getattr(nested, case["call"])(table, **arguments))
    assert records(result) == case["expect"]["records"]


def test_fields_and_schema(spark, capsys):
    df = spark.sql("SELECT 1 id, array(map('k', array(1.5))) a, named_struct('b.c', CAST(NULL AS INT)) `x y`")
    assert nested.fields(df) == ["id", "a!%key", "a!%value!", "`x y`.`b.c`"]
    assert nested.fields(df, keep_non_leaf_fields=True)[1:6] == ["a", "a!", "a!%key", "a!%value", "a!%value!"]
    nested.print_schema(df)
    assert capsys.readouterr().out == (
        "root\n |-- id: integer (nullable = false)\n |-- a!%key: string (nullable = false)\n"
        " |-- a!%value!: decimal (nullable = false)\n |-- `x y`.`b.c`: integer (nullable = true)\n\n"
    )


@pytest.mark.parametrize("choice", ["auto", "spark"])
def test_every_kind_of_value(orders, settings, choice):
    settings({ENGINE: choice})
    double = PrintableFunction(lambda column: column * 2, lambda text: f"{text} * 2")
    quantity = compose(double, PrintableFunction(lambda item: item["qty"], lambda text: f"{text}.qty"))
    assert repr(quantity) == "lambda x: x.qty * 2"
    fields = {
        "items!.taxes!.all": lambda df, item, tax: df["id"] + item["qty"] + tax["rate"],
        "n.id": lambda df: "id",
        "items!.sku": None,
        "items!.order": "id",
        "items!.qty": quantity,
        "s.t": F.lit("x"),
    }
    first, second, third = records(nested.select(orders, fields))
    assert list(first) == ["items", "n", "s"]
    assert [tuple(item.items()) for item in first["items"]] == [
        (("taxes", [{"all": 3.5}, {"all": 3.25}]), ("sku", "a"), ("order", 1), ("qty", 4)),
        (("taxes", None), ("sku", "b"), ("order", 1), ("qty", 6)),
    ]
    assert second == {"items": [], "n": {"id": 2}, "s": None}
    assert third == {"items": None, "n": {"id": 3}, "s": {"t": "x"}}


def test_with_fields_replaces_in_place_and_sees_old_values(orders):
    result = nested.with_fields(orders, {"s.new.k": "s.k", "s.k": F.col("id") * 10, "id": "s.t.v", "items": F.lit(0)})
    assert result.schema.simpleString() == "struct<id:int,s:struct<k:int,t:struct<v:int>,new:struct<k:int>>,items:int>"
    assert records(result)[0] == {"id": 8, "s": {"k": 10, "t": {"v": 8}, "new": {"k": 7}}, "items": 0}


def test_null_structs_stay_null(spark):
    df = spark.sql("SELECT 1 id, CAST(NULL AS STRUCT<x:INT>) s, array(CAST(NULL AS STRUCT<x:INT>)) a")
    for result in (
        nested.with_fields(df, {"n": F.lit(1)}),
        nested.with_fields(df, {"s.x": F.lit(1), "a!.y": F.lit(1)}),
        nested.select(df, {"s.x": F.lit(1), "a!.x": None}),
        nested.rename_fields(df, {"s.x": "y", "a!.x": "y"}),
    ):
        row = result.first()
        assert (row.s, row.a) == (None, [None])


@pytest.mark.parametrize("choice", ["auto", "spark"])
def test_what_is_not_named_keeps_its_metadata(spark, settings, choice):
    settings({ENGINE: choice})

    def field(name, data_type):
        return T.StructField(name, data_type, True, {"comment": name})

    def schema(*last):
        inner = T.StructType([field("kept", T.IntegerType()), *last])
        outer = T.StructType([field("beside", T.StringType()), field("inner", T.ArrayType(inner))])
        return T.StructType([field("id", T.IntegerType()), field("outer", outer)])

    df = spark.createDataFrame([], schema(field("x", T.IntegerType())))
    assert nested.drop_fields(df, "outer.inner!.x").schema == schema()
    changed = nested.with_fields(df, {"outer.inner!.x": lambda element: element["x"] + 1})
    assert changed.schema == schema(T.StructField("x", T.IntegerType()))
    renamed = nested.rename_fields(df, {"outer.inner!.x": "y"})
    assert renamed.schema == schema(T.StructField("y", T.IntegerType(), True, {"comment": "x"}))


def test_maps_and_arrays_mix(spark):
    df = spark.sql("SELECT map(1, 10) m, map('k', array(1)) ma, array(map('k', 1)) am")
    assert nested.select(df, {"m%value": lambda v: v + 1, "m%key": None}).first().m == {1: 11}
    assert nested.select(df, {"m%key": lambda k: k + 1}).first().m == {2: 10}
    edits = {"ma%value!": lambda x: x + 1, "am!%key": F.upper, "am!%value": lambda m, v: v + F.size(m)}
    assert tuple(nested.with_fields(df, edits).first()) == ({1: 10}, {"k": [2]}, [{"K": 2}])


def test_any_name_can_be_quoted(spark):
    df = spark.sql("SELECT 1 id, 2 `rate%`, array(named_struct('a.b', 3, 'ti`ck', 4, '!', 5)) `x.y`")
    edits = {"`rate%`": F.col("id"), "`x.y`!.`a.b`": lambda e: e["ti`ck"], "`x.y`!.`n.w`": F.lit(6)}
    result = nested.drop_fields(nested.with_fields(df, edits), "`x.y`!.`!`")
    result = nested.rename_fields(result, {"`x.y`!.`ti``ck`": "%", "`x.y`": "z!"})
    assert records(result) == [{"id": 1, "rate%": 1, "z!": [{"a.b": 4, "%": 4, "n.w": 6}]}]
    assert records(nested.select(df, dict.fromkeys(nested.fields(df)))) == records(df)


def test_case_follows_the_session(spark, settings):
    df = spark.sql("SELECT named_struct('a', 1, 'A', 2, 'b', 3) S")
    assert tuple(nested.with_fields(df, {"s.B": F.lit(0)}).first().S) == (1, 2, 0)
    with pytest.raises(AnalysisException, match=r"could be `S\.a` or `S\.A`"):
        nested.rename_fields(df, {"s.a": "c"})
    settings({"spark.sql.caseSensitive": True})
    assert records(nested.with_fields(df, {"S.A": F.lit(0), "S.B": F.lit(4)})) == [
        {"S": {"a": 1, "A": 0, "b": 3, "B": 4}}
    ]


def test_renames_can_swap(orders):
    result = nested.rename_fields(orders, {"s.k": "t", "s.t": "k", "s.t.v": "w", "id": "key"})
    assert records(result.select("key", "s")) == [
        {"key": 1, "s": {"t": 7, "k": {"w": 8}}},
        {"key": 2, "s": None},
        {"key": 3, "s": {"t": None, "k": None}},
    ]


@pytest.mark.parametrize(
    ("call", "argument", "words"),
    [
        (nested.select, {"itemz!.sku": None}, "`itemz` is not in the DataFrame. Did you mean `items`"),
        (nested.with_fields, {"new!.x": "id"}, "`new!` is not in"),
        (nested.with_fields, {"items.x": "id"}, "`items` is an array, whose elements are `items!`"),
        (nested.with_fields, {"id.x": "id"}, "`id` is of type INT"),
        (nested.with_fields, {"s": "id", "s.k": "id"}, "`s` and `s.k` overlap"),
        (nested.with_fields, {"s..k": "id"}, "is not a valid path"),
        (nested.drop_fields, ["items!"], "`items!` cannot be dropped"),
        (nested.drop_fields, ["s.t.v"], "would leave `s.t` without fields"),
        (nested.drop_fields, ["s.nope"], "`s.nope` is not in"),
        (nested.rename_fields, {"s.k": "T"}, "two fields called `s.t`"),
        (nested.rename_fields, {"s.k": "a", "S.K": "b"}, "is renamed twice"),
        (nested.rename_fields, {"s.nope": "a"}, "`s.nope` is not in"),
    ],
)
def test_mistakes_name_the_path(orders, call, argument, words):
    with pytest.raises(AnalysisException) as error:
        call(orders, argument)
    assert words in str(error.value)


def test_bad_values_name_the_path(orders):
    with pytest.raises(IllegalArgumentException, match=r"items!\.qty takes 3 arguments"):
        nested.with_fields(orders, {"items!.qty": lambda a, b, c: a})
    with pytest.raises(TypeError, match=r"s\.k must be a Column"):
        nested.with_fields(orders, {"s.k": 5})
    with pytest.raises(TypeError, match=r"must be a Spark DataFrame, not builtins\.list"):
        nested.with_fields([], {"s.k": "id"})


def test_nesting_up_to_the_limit(spark):
    def table(levels):
        return spark.range(1).selectExpr("array(" * levels + "id" + ")" * levels + " a")

    value = nested.with_fields(table(64), {"a" + "!" * 64: lambda x: x + 1}).first().a
    assert str(value) == "[" * 64 + "1" + "]" * 64
    with pytest.raises(AnalysisException, match="more than 64 levels"):
        nested.fields(table(65))


def test_unnest_field(orders):
    result = nested.unnest_field(orders, "items!.taxes!.rate", keep_columns=["id", "items!.sku"])
    assert result.columns == ["id", "items!.sku", "items!.taxes!.rate"]
    assert result.collect() == [(1, "a", 0.5), (1, "a", 0.25)]
    outer = nested.unnest_field(orders, "items!.sku", ["id"], outer=True)
    assert outer.collect() == [(1, "a"), (1, "b"), (2, None), (3, None)]
    with pytest.raises(AnalysisException, match=r"`items!\.sku` cannot be kept"):
        nested.unnest_field(orders, "id", ["items!.sku"])


def test_unnest_all_fields(spark):
    df = spark.sql("SELECT named_struct('k', 1) s, 2 v, array(array(3, 4)) a, map('x', array(5)) m")
    levels = nested.unnest_all_fields(df, keep_columns=["s.k", "m%key"])
    assert {level: records(frame) for level, frame in levels.items()} == {
        "": [{"s.k": 1, "v": 2}],
        "a!!": [{"s.k": 1, "a!!": 3}, {"s.k": 1, "a!!": 4}],
        "m%": [{"s.k": 1, "m%key": "x"}],
        "m%value!": [{"s.k": 1, "m%key": "x", "m%value!": 5}],
    }


@pytest.mark.parametrize("host", ["auto", "python"])
def test_sums_skip_nulls_and_take_any_number(spark, settings, host):
    settings({"spark.firesteel.host": host})
    df = spark.sql(
        """SELECT array(4, NULL, 6) a, array(array(1.5D), NULL, array(2D)) b, array(0.1, 0.25) c, map('k', 2Y) m,
           CAST(array() AS ARRAY<INT>) empty, array(CAST(NULL AS INT)) nulls, CAST(NULL AS ARRAY<INT>) missing,
           array(2147483647, 1) large"""
    )
    paths = ["a!", "b!!", "c!", "m%value", "empty!", "nulls!", "missing!", "large!"]
    sums = df.select(*map(nested_functions.sum, paths))
    assert tuple(sums.first()) == (10, 3.5, Decimal("0.35"), 2, 0, None, None, 2**31)
    assert [data_type for _, data_type in sums.dtypes][:2] == ["bigint", "double"]
    assert tuple(df.select(*map(nested_functions.average, paths)).first()) == (5, 1.75, 0.175, 2, *[None] * 3, 2**30)


def test_sums_inside_elements_and_of_a_frame(orders):
    result = nested.select(
        orders,
        {
            "items!.tax": lambda item: nested_functions.sum("taxes!.rate", starting_level=item),
            "qty": lambda df: nested_functions.average("items!.qty", starting_level=df),
        },
    )
    assert records(result)[0] == {"items": [{"tax": 0.75}, {"tax": None}], "qty": 2.5}


def test_aggregate_starts_once(spark):
    df = spark.sql("SELECT array(array(1), NULL, array(2, 3)) a")
    row = df.select(
        nested_functions.aggregate("a!!", F.lit(100), lambda a, b: a + b),
        nested_functions.aggregate("a!!", F.lit(100), lambda a, b: a + b, lambda x: x * 10, lambda x: -x),
        nested_functions.aggregate("a!!", F.lit(0), lambda count, _: count + 1),
    ).first()
    assert tuple(row) == (106, -160, 3)


def test_select_after_a_join_that_repeats_a_name(spark):
    left, right = spark.sql("SELECT 1 id, array(2) a"), spark.sql("SELECT 3 id, 4 n")
    fields = {"a!": lambda df, x: x + df["n"], "ids.l": "l.id", "ids.r": right["id"]}
    assert nested.select(left.alias("l").crossJoin(right), fields).collect() == [([6], (1, 3))]

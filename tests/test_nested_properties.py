"""Random edits of random schemas: the native engine against Spark's expressions, and both against plain Python."""

import random

import pytest
from pyspark.sql import functions as F
from pyspark.sql import types as T

from firesteel import nested
from firesteel import transformations as X
from nested_engines import on_both_engines
from random_tables import random_rows, random_struct

SEEDS = range(4)


@pytest.fixture(scope="module", params=SEEDS)
def table(request, spark, tmp_path_factory):
    rng = random.Random(request.param)
    schema = T.StructType([T.StructField("id", T.IntegerType()), *random_struct(rng, 10, depth=4)])
    rows = [(position, *row[1:]) for position, row in enumerate(random_rows(rng, schema, 300))]
    path = str(tmp_path_factory.mktemp("random") / "data")
    writer = spark.createDataFrame(rows, schema).coalesce(1).write
    writer.option("parquet.enable.dictionary", request.param % 2 == 0).parquet(path)
    return spark.read.parquet(path)


def plain(value):
    """A struct as a list of pairs after the word "struct", and any leaf as text, so that NaN equals itself."""
    if isinstance(value, T.Row):
        return ("struct", [(name, plain(member)) for name, member in zip(value.__fields__, value)])
    if isinstance(value, dict):
        return {repr(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else None if value is None else repr(value)


def edited(value, path, edits, row_id):
    """The oracle: a walk over one value."""
    if edits.get(path) == "set":
        return repr(row_id)
    if isinstance(value, list):
        return [edited(item, path + "!", edits, row_id) for item in value]
    if isinstance(value, dict):
        return {key: edited(item, path + "%value", edits, row_id) for key, item in value.items()}
    if not isinstance(value, tuple):
        return value
    members = []
    for name, member in value[1]:
        inner = f"{path}.{name}".lstrip(".")
        if edits.get(inner) != "drop":
            members.append((name + "_" * (edits.get(inner) == "rename"), edited(member, inner, edits, row_id)))
    return ("struct", members + [("new", repr(row_id))] * (edits.get(f"{path}.new") == "set"))


def test_edits_by_path(spark, table):
    rng = random.Random(table.schema.json())
    paths = [path for path in nested.fields(table, keep_non_leaf_fields=True)[1:] if not path.endswith("%key")]
    rows = [plain(row) for row in table.collect()]

    def check(kind, chosen, call):
        result = on_both_engines(spark, call)
        edits = dict.fromkeys(chosen, kind)
        assert [plain(row) for row in result.collect()] == [edited(row, "", edits, n) for n, row in enumerate(rows)]

    inner = [path for path in paths if path not in table.columns]
    structs = sorted({path[:-3] for path in inner if path.endswith(".f0")})
    targets = rng.sample(inner, len(inner) // 4) + [f"{path}.new" for path in rng.sample(structs, len(structs) // 2)]
    targets = [a for a in targets if not any(a.startswith((b + ".", b + "!", b + "%")) for b in targets)]
    check("set", targets, lambda: nested.with_fields(table, dict.fromkeys(targets, "id")))
    dropped = [path for path in paths if path.endswith((".f1", ".f2")) and rng.random() < 0.7]
    check("drop", dropped, lambda: nested.drop_fields(table, dropped))
    names = {path: path[-2:] + "_" for path in paths if path[-1].isdigit() and rng.random() < 0.5}
    check("rename", names, lambda: nested.rename_fields(table, names))


def test_rewrites(spark, table):
    def without_zero_signs(column, data_type):
        return F.abs(column) if isinstance(data_type, (T.FloatType, T.DoubleType)) else None

    def sort():
        return X.sort_all_arrays(X.convert_all_maps_to_arrays(X.transform_all_fields(table, without_zero_signs)))

    on_both_engines(spark, sort)
    on_both_engines(spark, lambda: X.flatten_all_arrays(X.convert_all_maps_to_arrays(table)))
    on_both_engines(spark, lambda: X.unflatten(X.flatten(X.convert_all_maps_to_arrays(table))))


@pytest.mark.parametrize("is_columnar", [True, False])
def test_expressions_at_every_level(spark, table, settings, is_columnar):
    settings({"spark.sql.parquet.enableVectorizedReader": is_columnar})

    def build():
        rng = random.Random(f"{is_columnar}{table.schema.json()}")

        def visit(column, data_type):
            if isinstance(data_type, T.ArrayType):
                choices = [F.filter(column, lambda _, i: i != 1), F.when(F.col("id") % 3 > 0, column), None]
            elif isinstance(data_type, (T.StructType, T.MapType)):
                choices = [F.array(column, F.lit(None)), F.struct(column.alias("v"), "id"), None, None]
            elif isinstance(data_type, T.StringType):
                choices = [F.concat(F.rtrim(column), F.col("id").cast("string")), F.concat(column, F.lit("é"))]
            else:
                choices = [F.when(F.col("id") % 2 == 0, column).otherwise(F.coalesce(column, column)), None]
            return rng.choice(choices)

        return X.transform_all_fields(table.where("id % 7 <> 3"), visit)

    on_both_engines(spark, build)

"""The small modules: functions, schemas, types, files and text."""

import itertools

import pytest
from pyspark.errors import AnalysisException as SparkAnalysisException
from pyspark.sql import functions as F
from pyspark.sql import types as T

from firesteel import data_type_utils, field_utils, filesystem, functions, schema_utils, utils
from firesteel.exceptions import FileAlreadyExistsError, IllegalArgumentException


def test_functions(spark):
    result = spark.sql("SELECT 1 `a.b`, 'x' c").select(
        functions.empty_array("struct<a: int>"),
        functions.empty_array(T.LongType()),
        functions.nullable(F.lit(1)),
        functions.generic_struct("a.b", "c", col_name_alias="n"),
        functions.array_union(F.lit([1, 1]), F.lit([3]), F.lit([2, 1])),
    )
    assert result.first() == ([], [], 1, [("a.b", "1"), ("c", "x")], [1, 3, 2])
    assert [data_type for _, data_type in result.dtypes[:2]] == ["array<struct<a:int>>", "array<bigint>"]
    assert result.schema[2].nullable
    with pytest.raises(IllegalArgumentException):
        functions.array_union()


def test_schemas_as_text(spark):
    schema = schema_utils.schema_from_simple_string("a int, b array<string>")
    assert schema_utils.schema_to_simple_string(schema) == "struct<a:int,b:array<string>>"
    assert schema_utils.schema_from_simple_string("decimal(10,2)") == T.DecimalType(10, 2)
    assert schema_utils.schema_from_json(schema_utils.schema_to_json(schema)) == schema
    assert schema_utils.schema_to_pretty_json(schema).startswith('{\n  "fields": [\n    {\n      "metadata": {},')


def test_wider_types_are_those_of_a_union(spark, settings):
    settings({"spark.sql.ansi.enabled": False})
    groups = [
        ["tinyint", "bigint", "float", "decimal(5,2)", "string", "boolean", "void"],
        ["date", "timestamp", "timestamp_ntz", "string", "binary"],
        ["array<int>", "array<double>", "map<int,int>", "map<bigint,string>", "struct<a:int>", "struct<a:double>"],
    ]
    for names in groups:
        for left, right in itertools.combinations([spark.sql(f"SELECT CAST(NULL AS {name}) c") for name in names], 2):
            try:
                expected = left.union(right).dtypes[0][1]
            except SparkAnalysisException:
                expected = None
            types = left.schema[0].dataType, right.schema[0].dataType
            assert data_type_utils.find_wider_type_for_two(*types) == expected, types


def test_common_columns_and_flat_schemas(spark):
    left = schema_utils.schema_from_simple_string("a int, b int, c array<int>, d int")
    right = schema_utils.schema_from_simple_string("c int, b int, a double")
    assert list(data_type_utils.get_common_columns(left, right).items()) == [("a", "double"), ("b", None), ("c", None)]
    schema = schema_utils.schema_from_simple_string("s struct<a: array<struct<x: int not null>>>, m map<int, int>")
    assert data_type_utils.flatten_schema(schema, explode=False).names == ["s.a", "m"]
    flat = data_type_utils.flatten_schema(schema, explode=True, struct_separator="/", keep_non_leaf_fields=True)
    assert flat.names == ["s", "s/a", "s/a!", "s/a!/x", "m", "m%key", "m%value"]
    assert all(map(data_type_utils.is_nullable, flat))
    assert [data_type_utils.is_struct(flat[0]), data_type_utils.is_repeated(flat[1])] == [True, True]


def test_text_helpers(spark):
    assert utils.split_col_name("a.`b.c`.`d``e`") == ["a", "b.c", "d`e"]
    assert utils.unquote(utils.quote_idempotent(utils.quote("a`b"))) == "a`b"
    assert utils.strip_margin("\n  |a\n  | b") == "a\n b"
    assert utils.group_by_key([("a", 1), ("b", 2), ("a", 3)]) == {"a": [1, 3], "b": [2]}
    assert utils.show_string(spark.range(1)) == "+---+\n| id|\n+---+\n|  0|\n+---+\n"
    assert utils.schema_string(spark.range(1)) == "root\n |-- id: long (nullable = false)\n"
    assert field_utils.get_granularity("a!.b!.`c!`") == "a!.b!"
    assert field_utils.is_sub_field_or_equal("a!.b", "a") and not field_utils.is_sub_field_or_equal("ab", "a")


def test_write_and_read_files(spark, tmp_path):
    path = str(tmp_path / "a folder" / "größe 100%.txt")
    with pytest.raises(FileNotFoundError):
        filesystem.read_file(path)
    filesystem.write_file("old", path, mode="append")
    with pytest.raises(FileAlreadyExistsError):
        filesystem.write_file("lost", path)
    with pytest.raises(IllegalArgumentException, match="use overwrite, append"):
        filesystem.write_file("lost", path, mode="replace")
    assert filesystem.read_file(path) == "old"
    filesystem.write_file("é\r\n", path, mode="OVERWRITE", encoding="utf-16")
    filesystem.write_file("ü", path, mode=filesystem.MODE_APPEND, encoding="utf-16")
    assert filesystem.read_file(f"file://{path}", encoding="utf-16") == "é\r\nü"


def test_copy_folders(spark, tmp_path):
    source, target = tmp_path / "the source", tmp_path / "target"
    for name in ("a.txt", "sub dir/b.txt"):
        filesystem.write_file(name, str(source / name))
    listed = sorted(filesystem.recursively_list_all_files_in_folder(str(source)))
    assert listed == [f"file:{source}/a.txt", f"file:{source}/sub dir/b.txt"]
    filesystem.copy_to_local_folder(str(source), str(target), delete_source=True)
    assert {file.read_text() for file in target.rglob("*") if file.is_file()} == {"a.txt", "sub dir/b.txt"}
    assert (target / "sub dir" / "b.txt").exists() and not (source / "a.txt").exists()


@pytest.mark.classic
def test_a_copy_onto_itself_loses_nothing(spark, tmp_path):
    file = tmp_path / "data" / "a.txt"
    filesystem.write_file("kept", str(file))
    (tmp_path / "link").symlink_to(file.parent)
    for target in (file, f"file://{file}", file.parent, tmp_path / "link" / "a.txt"):
        filesystem.copy_to_local_file(str(file), str(target), delete_source=True)
    filesystem.copy_to_local_folder(str(file.parent), str(file.parent), delete_source=True)
    assert file.read_text() == "kept"


@pytest.mark.classic
def test_a_copy_leaves_no_stale_checksum(spark, tmp_path):
    spark.sql("SELECT 'old'").write.text(str(tmp_path / "out"))
    [target] = (tmp_path / "out").glob("part-*")
    filesystem.write_file("new", str(tmp_path / "a.txt"))
    filesystem.copy_to_local_file(str(tmp_path / "a.txt"), str(target))
    assert filesystem.read_file(str(target)) == "new"

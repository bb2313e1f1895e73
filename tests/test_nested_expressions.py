"""Each expression that the native engine runs, against Spark's own, with ANSI mode on and off."""

import itertools
import math
import re
from decimal import Decimal

import pytest
from pyspark.sql import functions as F

from firesteel import nested, nested_functions
from firesteel import transformations as X
from nested_engines import engine, on_both_engines, rows_left_to_spark

ANSI = "spark.sql.ansi.enabled"
BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
FLOATS = ["float", "double"]
DECIMALS = ["decimal(7,2)", "decimal(18,4)", "decimal(38,10)"]
NUMBERS = [*BITS, *FLOATS, *DECIMALS]
STRINGS = ["", " ", "a", "  a b ", "\tab\n", "aaa", "Straße", "İıſŉ", "ΐσς", "привет", "日本語", "😀 a", None]


def mild(kind):
    """Values on which nothing overflows or divides by zero."""
    if kind in BITS:
        return [1, -1, 7, -11, None]
    return [*map(float if kind in FLOATS else Decimal, ["0.5", "-2.5", "0.05", "-0.95", "10.99"]), None]


def extreme(kind):
    if kind in BITS:
        return [0, -1, 3, 2 ** (BITS[kind] - 1) - 1, -(2 ** (BITS[kind] - 1)), None]
    if kind in FLOATS:
        return [0.0, -0.0, 300.7, -3e9, 2.0**63, math.inf, math.nan, None]
    precision, scale = map(int, re.findall(r"\d+", kind))
    return [Decimal(0), Decimal(f"-9{'1' * (precision - 1)}e-{scale}"), Decimal(f"5e-{scale}"), None]


def write(spark, tmp_path_factory, pools):
    """One row, with a column for each type: an array of all the pairs of its values."""
    schema = ", ".join(f"`{kind}` ARRAY<STRUCT<a: {kind}, b: {kind}>>" for kind in pools)
    row = [list(itertools.product(pool, repeat=2)) for pool in pools.values()]
    path = str(tmp_path_factory.mktemp("pairs") / "data")
    spark.createDataFrame([row], schema).coalesce(1).write.parquet(path)
    return spark.read.parquet(path)


@pytest.fixture(scope="module")
def mild_pairs(spark, tmp_path_factory):
    pools = {kind: mild(kind) for kind in NUMBERS}
    return write(spark, tmp_path_factory, {**pools, "string": STRINGS, "boolean": [True, False, None]})


@pytest.fixture(scope="module")
def extreme_pairs(spark, tmp_path_factory):
    return write(spark, tmp_path_factory, {kind: extreme(kind) for kind in NUMBERS})


def computed(table, expressions):
    """Each type's pairs, replaced by what a function makes of the two."""
    fields = {f"`{kind}`!": lambda e, f=f: F.struct(*f(e["a"], e["b"])) for kind, f in expressions.items()}
    return nested.select(table, fields)


def comparisons(a, b):
    return [a == b, a != b, a < b, a <= b, a > b, a >= b, a.eqNullSafe(b), a.isNull(), a.isin(a, b), F.coalesce(a, b)]


def arithmetic(a, b):
    return [a + b, a - b, a * b, -a, F.abs(a), F.when(a > b, a).when(a < b, b - 1)]


def divisions(a, b):
    return [a / b, a % b]


def casts(kind):
    targets = [*BITS, "double", *(["float"] * (kind not in DECIMALS)), *(["string"] * (kind in BITS))]
    return targets + ["decimal(5,1)", "decimal(30,12)"] * (kind not in FLOATS)


def text(a, b):
    edits = [F.upper(a), F.lower(a), F.trim(a), F.ltrim(a), F.rtrim(a), F.length(a), F.concat(a, F.lit("-"), b)]
    searches = [a.startswith(b), a.endswith(b), a.contains(b), a.like("a%"), F.replace(a, b, F.lit("é"))]
    parts = [a.substr(F.length(b) - 4, F.length(b)), *(F.substring(a, *at) for at in [(0, 2), (-2, 9), (2, -1)])]
    return [*edits, *searches, *parts, *comparisons(a, b)]


@pytest.mark.parametrize("ansi", [True, False])
def test_ordinary_values(spark, settings, mild_pairs, ansi):
    settings({ANSI: ansi})

    def numbers(kind):
        return lambda a, b: [
            *comparisons(a, b),
            *arithmetic(a, b),
            *([] if kind in DECIMALS else divisions(a, b)),
            *map(a.cast, casts(kind)),
        ]

    expressions = {kind: numbers(kind) for kind in NUMBERS}
    expressions.update(string=text, boolean=lambda a, b: [a & b, a | b, ~a, *comparisons(a, b)])
    on_both_engines(spark, lambda: computed(mild_pairs, expressions))


def test_overflow_and_special_values_without_ansi(spark, settings, extreme_pairs):
    settings({ANSI: False})

    def numbers(kind):
        targets = [target for target in casts(kind) if not target.startswith("decimal")]
        return lambda a, b: [*comparisons(a, b), *arithmetic(a, b), *divisions(a, b), *map(a.cast, targets)]

    expressions = {kind: numbers(kind) for kind in [*BITS, *FLOATS]}
    expressions.update({kind: lambda a, b: [*comparisons(a, b), a.cast("double")] for kind in DECIMALS})
    on_both_engines(spark, lambda: computed(extreme_pairs, expressions))
    overflowing = dict.fromkeys(DECIMALS, lambda a, b: [*arithmetic(a, b), a.cast("tinyint"), a.cast("decimal(3,1)")])
    on_both_engines(spark, lambda: computed(extreme_pairs, overflowing), may_decline=True)
    on_both_engines(spark, lambda: computed(extreme_pairs, {DECIMALS[2]: lambda a, b: [-a]}), may_decline=True)


@pytest.mark.parametrize(
    ("kind", "expression", "error"),
    [
        ("tinyint", lambda a, b: a + b, "OVERFLOW"),
        ("bigint", lambda a, b: a * b, "OVERFLOW"),
        ("int", lambda a, b: F.abs(a), "OVERFLOW"),
        ("double", lambda a, b: a / b, "DIVIDE_BY_ZERO"),
        ("int", lambda a, b: a % b, "_BY_ZERO"),
        ("double", lambda a, b: a.cast("int"), "CAST_OVERFLOW"),
        ("bigint", lambda a, b: a.cast("decimal(5,1)"), "NUMERIC_VALUE_OUT_OF_RANGE"),
        ("decimal(38,10)", lambda a, b: a * b, "NUMERIC_VALUE_OUT_OF_RANGE"),
    ],
)
def test_ansi_errors_are_sparks_own(spark, settings, extreme_pairs, kind, expression, error):
    settings({ANSI: True})
    with engine(spark, "native"), pytest.raises(Exception, match=error):
        computed(extreme_pairs, {kind: lambda a, b: [expression(a, b)]}).collect()


def test_untaken_branches_and_hidden_values_raise_nothing(spark, settings, extreme_pairs, parquet):
    settings({ANSI: True})

    def guarded(a, b):
        is_small = (a > -9) & (a < 9)
        return [
            F.when(b != 0, a / b),
            F.when(~is_small, 0).otherwise(a * 2),
            (b == 0) | (a / b > 1),
            is_small & (-a > 0),
            F.coalesce(F.when(~is_small, 0), F.abs(a)),
            F.try_add(a, b),
            F.try_divide(a, b),
        ]

    on_both_engines(spark, lambda: computed(extreme_pairs, dict.fromkeys(["int", "bigint"], guarded)))
    rows = [(0, None, None), (0, [None], None), (0, [], None), (2, [(4, [1])], (1,))]
    table = parquet(spark.createDataFrame(rows, "n INT, a ARRAY<STRUCT<x: INT, ys: ARRAY<INT>>>, s STRUCT<x: INT>"))
    edits = {"a!.x": lambda e: e["x"] % F.col("n"), "a!.ys!": lambda e, y: y / F.col("n"), "s.x": 1 / F.col("n")}
    on_both_engines(spark, lambda: nested.with_fields(table, edits))


def test_case_of_every_character(spark, parquet):
    """The engine must take all the settled blocks itself, and decline the rest."""
    settled = [(0, 0x17F), (0x386, 0x3A2), (0x3A4, 0x3CE), (0x400, 0x4FF), (0x590, 0xE7F), (0x1EA0, 0x1EF9)]
    settled += [(0x2000, 0x20CF), (0x3000, 0x9FFF), (0xAC00, 0xD7A3), (0xFE00, 0xFFEF), (0x1F300, 0x1FAFF)]
    rows = [(True, ["".join(map(chr, range(first, last + 1))).encode()]) for first, last in settled]
    rows += [(False, [value]) for value in ("ΟΔΟΣ Σ".encode(), "ǅᲐ".encode(), b"a\xff\xc3")]
    table = spark.createDataFrame(rows, "settled BOOLEAN, a ARRAY<BINARY>").coalesce(1)
    table = parquet(table.selectExpr("settled", "CAST(a AS ARRAY<STRING>) a"))
    edits = {"a!": lambda s: F.struct(F.upper(s), F.lower(s), F.length(s), F.substring(s, 2, 2))}
    on_both_engines(spark, lambda: nested.with_fields(table.where("settled"), edits))
    assert rows_left_to_spark(on_both_engines(spark, lambda: nested.with_fields(table, edits), may_decline=True)) > 0


@pytest.mark.parametrize("ansi", [True, False])
def test_sums_and_averages(spark, settings, mild_pairs, extreme_pairs, ansi):
    settings({ANSI: ansi})

    def totals(table, kinds):
        functions = (nested_functions.sum, nested_functions.average)
        return table.select(*(function(f"`{kind}`!.a") for kind in kinds for function in functions))

    row = on_both_engines(spark, lambda: totals(mild_pairs, NUMBERS)).first()
    for position, kind in enumerate(NUMBERS):
        values = [value for value in mild(kind) if value is not None]
        expected = (sum(values) * len(mild(kind)), sum(values) / len(values))
        assert list(map(float, row[2 * position : 2 * position + 2])) == pytest.approx(list(map(float, expected)))
    on_both_engines(spark, lambda: totals(extreme_pairs, ["tinyint", "int", *FLOATS, *DECIMALS[:2]]))
    if ansi:
        with engine(spark, "native"), pytest.raises(Exception, match="overflow"):
            totals(extreme_pairs, ["bigint"]).collect()
    else:
        on_both_engines(spark, lambda: totals(extreme_pairs, ["bigint", DECIMALS[2]]), may_decline=True)


def test_sorting_special_values(spark, extreme_pairs, mild_pairs):
    on_both_engines(spark, lambda: X.sort_all_arrays(extreme_pairs))
    descending = {"`string`": F.sort_array("string", asc=False), "`boolean`": F.sort_array("boolean.a", asc=False)}
    on_both_engines(spark, lambda: nested.select(mild_pairs, descending))
    on_both_engines(spark, lambda: nested.select(extreme_pairs, {"d": F.sort_array("double.b")}), may_decline=True)


def test_repeated_map_keys_follow_the_setting(spark, settings, parquet):
    table = parquet(spark.sql("SELECT map('a', 1, 'A', 2) m"))
    with engine(spark, "native"), pytest.raises(Exception, match="DUPLICATED_MAP_KEY"):
        nested.with_fields(table, {"m%key": F.upper}).collect()
    settings({"spark.sql.mapKeyDedupPolicy": "LAST_WIN"})
    with engine(spark, "native"):
        assert nested.with_fields(table, {"m%key": F.upper}).collect() == [({"A": 2},)]

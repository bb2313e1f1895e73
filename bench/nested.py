"""Nested transformations to a ``noop`` sink, beside hand-written ``transform`` and ``withField``."""

from __future__ import annotations

import functools
import tempfile
from collections.abc import Callable, Iterator

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, StringType

from bench.harness import Case, Data
from firesteel import compare_dataframes, nested, nested_functions, transformations

Transform = Callable[[DataFrame], DataFrame]

# Where firesteel has nothing to gain, it must not lose either.
NO_SLOWER = 0.95


def edit(df: DataFrame) -> DataFrame:
    edits = {"items!.price": lambda item: item["price"] * 1.1, "items!.taxes!.rate": lambda tax: tax["rate"] + 0.01}
    return nested.with_fields(df, edits)


def edit_by_hand(df: DataFrame) -> DataFrame:
    def item(old: Column) -> Column:
        taxes = F.transform(old["taxes"], lambda tax: tax.withField("rate", tax["rate"] + 0.01))
        return old.withField("price", old["price"] * 1.1).withField("taxes", taxes)

    return df.withColumn("items", F.transform("items", item))


def tidy(text: Column) -> Column:
    return F.upper(F.trim(text))


def tidy_strings(df: DataFrame) -> DataFrame:
    def visit(column: Column, data_type: DataType) -> Column | None:
        return tidy(column) if isinstance(data_type, StringType) else None

    return transformations.transform_all_fields(df, visit)


def tidy_strings_by_hand(df: DataFrame) -> DataFrame:
    def item(old: Column) -> Column:
        taxes = F.transform(old["taxes"], lambda tax: tax.withField("kind", tidy(tax["kind"])))
        return old.withField("sku", tidy(old["sku"])).withField("taxes", taxes)

    customer = F.col("customer").withField("name", tidy(F.col("customer.name")))
    customer = customer.withField("address.city", tidy(F.col("customer.address.city")))
    attrs = F.transform_values(F.transform_keys("attrs", lambda key, _: tidy(key)), lambda _, value: tidy(value))
    return df.withColumns({"customer": customer, "items": F.transform("items", item), "attrs": attrs})


def sort_by_hand(df: DataFrame) -> DataFrame:
    items = F.transform("items", lambda item: item.withField("taxes", F.sort_array(item["taxes"])))
    return df.withColumn("items", F.sort_array(items))


def total(df: DataFrame) -> DataFrame:
    return df.select("id", nested_functions.sum("items!.taxes!.rate").alias("total"))


def total_by_hand(df: DataFrame) -> DataFrame:
    rates = F.flatten("items.taxes")["rate"]
    return df.select("id", F.aggregate(rates, F.lit(0.0), lambda so_far, rate: so_far + rate).alias("total"))


def checksum(df: DataFrame) -> object:
    columns = [F.map_entries(name) if kind.startswith("map") else F.col(name) for name, kind in df.dtypes]
    return df.dtypes, df.select(F.count("*"), F.bit_xor(F.xxhash64(*columns))).first()


def case(name: str, required: float | None, table: DataFrame, ours: Transform, by_hand: Transform) -> Case:
    def write(transform: Transform) -> None:
        transform(table).write.format("noop").mode("overwrite").save()

    def check() -> None:
        assert checksum(ours(table)) == checksum(by_hand(table)), f"{name}: the results differ"

    return Case(name, functools.partial(write, ours), {"by hand": functools.partial(write, by_hand)}, required, check)


def planning(data: Data) -> Iterator[Case]:
    """Without running anything, on an array of structs that have 2,000 leaves."""
    members = ", ".join(f"f{n}: {'ARRAY<INT>' if n == 7 else 'STRING'}" for n in range(2000))
    table = data.spark.createDataFrame([], f"a ARRAY<STRUCT<{members}>>")

    def planned(transform: Transform) -> Callable[[], list[str]]:
        def plan() -> list[str]:
            result = transform(table)
            result._jdf.queryExecution().executedPlan()
            return result.columns

        return plan

    def by_hand(name: str, function: Callable[[Column], Column]) -> dict[str, Callable[[], list[str]]]:
        value = F.transform("a", lambda element: element.withField(name, function(element[name])))
        return {"by hand": planned(lambda df: df.withColumn("a", value))}

    edits = {"a!.f9": lambda element: tidy(element["f9"])}
    name = "Planning {}, 2,000 leaves"
    yield Case(name.format("an edit"), planned(lambda df: nested.with_fields(df, edits)), by_hand("f9", tidy))
    yield Case(name.format("a sort"), planned(transformations.sort_all_arrays), by_hand("f7", F.sort_array))


def cases(data: Data) -> Iterator[Case]:
    table = data.table("nested/left")
    # Spark 4.3 is much faster at `transform` than earlier versions.
    required = 1.2 if tuple(map(int, data.spark.version.split(".")[:2])) >= (4, 3) else 1.7
    yield case("Edit two fields in arrays", required, table, edit, edit_by_hand)
    yield case("Trim and upper-case every string", required, table, tidy_strings, tidy_strings_by_hand)
    yield case("Sort all arrays", required, table, transformations.sort_all_arrays, sort_by_hand)
    yield case("Sum a field in arrays of arrays", NO_SLOWER, table, total, total_by_hand)
    yield case("The edit, after a filter that keeps 1%", NO_SLOWER, table.where("id % 100 = 0"), edit, edit_by_hand)
    rows = table.where("id % 10 = 0").localCheckpoint(eager=False)
    yield case("The edit, on checkpointed rows", NO_SLOWER, rows, edit, edit_by_hand)
    yield case("The edit, 200 rows", NO_SLOWER, data.table("nested/left", 0.0002), edit, edit_by_hand)

    with tempfile.TemporaryDirectory() as folder:
        texts = data.spark.range(0, 200_000, 1, 4).selectExpr("repeat(sha2(string(id), 256), 60) text", "array(id) a")
        texts.write.parquet(f"{folder}/texts")
        yield case(
            "A small edit beside 4 KB of text a row",
            NO_SLOWER,
            data.spark.read.parquet(f"{folder}/texts"),
            lambda df: nested.with_fields(df, {"a!": F.negative}),
            lambda df: df.withColumn("a", F.transform("a", F.negative)),
        )

    def diff(transform: Transform) -> object:
        with compare_dataframes(transform(table), transform(data.table("nested/right")), ["id"]) as result:
            return result.diff_stats

    yield Case("The edit, into a diff", lambda: diff(edit), {"by hand": lambda: diff(edit_by_hand)}, NO_SLOWER)
    yield from planning(data)

"""Each ETL verb and the CSV reader, beside the same operation written in PySpark. Planning is timed too."""

from __future__ import annotations

import csv
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import firesteel
from bench.harness import Case, Data
from firesteel import etl

WITHIN_5_PERCENT = 0.95
# Spark's writer would trim values and escape with backslashes.
AS_WRITTEN = {"header": True, "escape": '"', "ignoreLeadingWhiteSpace": False, "ignoreTrailingWhiteSpace": False}


def digest(frame: DataFrame) -> tuple[int, int]:
    numbered = frame.toDF(*map(str, range(len(frame.columns))))
    return tuple(numbered.agg(F.count("*"), F.sum(F.hash("*"))).first())


def lazy(
    name: str, ours: Callable[[], DataFrame], theirs: Callable[[], DataFrame], required: float | None = WITHIN_5_PERCENT
) -> Case:
    def to_sink(frame: Callable[[], DataFrame]) -> Callable[[], None]:
        return lambda: frame().write.format("noop").mode("overwrite").save()

    def check() -> None:
        assert digest(ours()) == digest(theirs()), name

    return Case(name, to_sink(ours), {"PySpark": to_sink(theirs)}, required, check)


def writing(name: str, folder: Path, ours: Callable[[str], object], theirs: Callable[[str], object]) -> Case:
    def rows(path: Path) -> list[list[str]]:
        found = []
        for part in [path] if path.is_file() else sorted(path.rglob("*.csv")):
            with part.open(newline="") as file:
                found += list(csv.reader(file))[1:]
        return found

    def run(write: Callable[[str], object], side: str) -> Callable[[], None]:
        def job() -> None:
            write(str(folder / name / side))

        return job

    def check() -> None:
        assert rows(folder / name / "ours") == rows(folder / name / "theirs"), name

    return Case(name, run(ours, "ours"), {"PySpark": run(theirs, "theirs")}, WITHIN_5_PERCENT, check)


def verbs(data: Data) -> Iterator[Case]:
    facts = data.table("facts")
    tenth = facts.where("qty < 10")
    text = facts.select("d0", "d7", F.col("qty").cast("string").alias("qty"))
    users = data.spark.range(0, 300_000, 2, 2).selectExpr("id user", "concat('user-', id) name")
    amount, qty = F.col("amount"), F.col("qty")
    command, condition = "d2(d2-1..d2-3) amount(>=100)", F.col("d2").between("d2-1", "d2-3") & (amount >= 100)
    yield lazy(
        "add_column",
        lambda: etl.add_column(facts, "qty, amount => multiply(total)"),
        lambda: facts.withColumn("total", qty * amount),
    )
    yield lazy("filter", lambda: etl.filter(facts, command), lambda: facts.where(condition))
    yield lazy("filter_unmatch", lambda: etl.filter_unmatch(facts, command), lambda: facts.where(~condition))
    yield lazy(
        "filter, text as numbers",
        lambda: etl.filter(text, "qty(float>=50)"),
        lambda: text.where(qty.cast("double") >= 50),
    )
    yield lazy(
        "select", lambda: etl.select(facts, "d0, d1, d7, amount"), lambda: facts.select("d0", "d1", "d7", amount)
    )
    yield lazy("select_unmatch", lambda: etl.select_unmatch(facts, "d0, user"), lambda: facts.drop("d0", "user"))
    yield lazy("distinct", lambda: etl.distinct(facts, "d6, d7"), lambda: facts.select("d6", "d7").distinct())
    yield lazy(
        "groupby",
        lambda: etl.groupby(facts, "d6, d7 => count() sum(qty) max(amount)"),
        lambda: facts.groupBy("d6", "d7").agg(F.count("*"), F.sum(qty), F.max(amount)),
    )
    yield lazy("orderby", lambda: etl.orderby(tenth, "amount(D) d7(A)"), lambda: tenth.orderBy(amount.desc(), "d7"))
    yield lazy(
        "build_keyvalue, join_keyvalue",
        lambda: etl.join_keyvalue(facts, etl.build_keyvalue(users, "user => users"), "user => inner(users)"),
        lambda: facts.join(users.dropDuplicates(["user"]), "user").select(*facts.columns, "name"),
    )
    yield lazy(
        "jointable",
        lambda: etl.jointable(facts, users, "user => all_match()"),
        lambda: facts.join(users, "user", "left").select(*facts.columns, "name"),
    )


def files(data: Data, folder: Path) -> Iterator[Case]:
    rows, source = data.table("facts").where("qty < 5"), str(folder / "source.csv")
    etl.write_csv(rows, source)

    def save(frame: DataFrame, path: str, *keys: str) -> None:
        frame.write.partitionBy(*keys).options(**AS_WRITTEN).mode("overwrite").csv(path)

    def read() -> DataFrame:
        return data.spark.read.csv(source, header=True, multiLine=True, escape='"', mode="FAILFAST")

    def split(path: str) -> None:
        numbered = read().withColumn("n", F.monotonically_increasing_id())
        save(numbered.repartitionByRange(4, "n").sortWithinPartitions("n").drop("n"), path)

    yield writing(
        "write_csv", folder, lambda path: etl.write_csv(rows, path), lambda path: save(rows.coalesce(1), path)
    )
    yield writing(
        "create_folder_lake",
        folder,
        lambda path: etl.create_folder_lake(rows, f"d1 => {path}", overwrite=True),
        lambda path: save(rows, path, "d1"),
    )
    yield writing("split_file", folder, lambda path: etl.split_file(source, 4, path, overwrite=True), split)
    yield lazy("csv.read", lambda: firesteel.csv.read(data.spark, source), read, required=None)


def cases(data: Data) -> Iterator[Case]:
    yield from verbs(data)
    with tempfile.TemporaryDirectory() as folder:
        yield from files(data, Path(folder))

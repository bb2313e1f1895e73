"""The cube, beside the best plain Spark: group by all dimensions first, then cube those cells."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from bench.harness import Case, Data
from firesteel import cube

MEASURES = ["sum(qty) total", "avg(amount) mean", "max(amount) most", "count(*) n"]
OF_ROWS = ["sum(qty) total", "sum(amount) amounts", "count(amount) priced", "max(amount) most", "count(*) n"]
OF_CELLS = ["sum(total) total", "sum(amounts) / sum(priced) mean", "max(most) most", "sum(n) n"]


def by_cube(table: DataFrame, dimensions: list[str], aggs: list[str]) -> DataFrame:
    return table.cube(*dimensions).agg(F.grouping_id().alias("grouping_id"), *map(F.expr, aggs))


def by_explode(table: DataFrame, dimensions: list[str], aggs: list[str]) -> DataFrame:
    """The same with one copy of the generated code, where `cube` has one for each grouping."""
    copies = table.withColumn("grouping_id", F.expr(f"explode(sequence(0L, {2 ** len(dimensions) - 1}))"))
    bits = reversed(range(len(dimensions)))
    keys = [F.expr(f"if(grouping_id & {1 << bit} = 0, {name}, NULL) {name}") for name, bit in zip(dimensions, bits)]
    return copies.groupBy(*keys, "grouping_id").agg(*map(F.expr, aggs))


def by_hand(table: DataFrame, dimensions: list[str], expand: Callable[..., DataFrame] = by_cube) -> DataFrame:
    return expand(table.groupBy(*dimensions).agg(*map(F.expr, OF_ROWS)), dimensions, OF_CELLS)


def to_sink(frame: Callable[[], DataFrame]) -> Callable[[], None]:
    return lambda: frame().write.format("noop").mode("overwrite").save()


def summary(result: DataFrame) -> tuple[int, int, float]:
    """Averages differ in their last digits with the order of addition, so they are summed, and all else is hashed."""
    exact = F.xxhash64(*(name for name in result.columns if name != "mean"))
    means = F.sum(F.col("mean") * F.pmod(exact, F.lit(7))) if "mean" in result.columns else F.lit(0.0)
    return tuple(result.agg(F.count("*"), F.bit_xor(exact), means).first())


def case(name: str, required: float, ours: Callable[[], DataFrame], peers: dict[str, Callable[[], DataFrame]]) -> Case:
    def check() -> None:
        found, expected = summary(ours()), summary(next(iter(peers.values()))())
        assert found[:2] == expected[:2] and abs(found[2] - expected[2]) <= 1e-9 * expected[2], (name, found, expected)

    return Case(name, to_sink(ours), {peer: to_sink(frame) for peer, frame in peers.items()}, required, check)


def cases(data: Data) -> Iterator[Case]:
    def measured(name: str, required: float, table: DataFrame, dimensions: list[str], expand=by_cube) -> Case:
        peers = {"by hand": lambda: by_hand(table, dimensions, expand)}
        return case(name, required, lambda: cube(table, dimensions, MEASURES), peers)

    facts, flat = data.table("facts"), data.table("flat/left")
    names = [f"d{number}" for number in range(7)]
    yield measured("6 dimensions", 4, facts, names[:6])
    yield measured("7 dimensions, 1.7M result rows", 12, facts, names)
    users = ["count(DISTINCT user) users"]
    yield case(
        "3 dimensions, `count(DISTINCT user)`",
        15,
        lambda: cube(facts, names[:3], users),
        {"`df.cube`": lambda: by_cube(facts, names[:3], users)},
    )
    numbers = flat.selectExpr("qty", "weight amount", "rating", "int(customer % 20) region", "year(shipped) year")
    yield measured("4 integer dimensions, two computed", 1, numbers, ["qty", "rating", "region", "year"])
    many = flat.selectExpr("id % 1000000 item", "status", "qty", "weight amount")
    yield measured("2 dimensions, one of a million values", 1, many, ["item", "status"])
    bits = [f"b{bit}" for bit in range(12)]
    small = facts.selectExpr(*(f"getbit(user, {bit}) {name}" for bit, name in enumerate(bits)), "qty", "amount")
    # Spark cannot compile `cube` of this many.
    yield measured("12 dimensions of 2 values, computed", 1, small, bits, by_explode)

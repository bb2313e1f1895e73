"""The diff, beside full outer joins that count the same differences."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterator
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import MapType

from bench.harness import Case, Data
from firesteel import compare_dataframes

JOINS = {"sort-merge join": "merge", "shuffled-hash join": "shuffle_hash"}

# Whether a column differs, where `NOT l.c <=> r.c` would not say the same as the option.
WITHIN_TOLERANCE = "NOT (l.{0} <=> r.{0} OR coalesce(abs(l.{0} - r.{0}) <= 0.001, false))"
SORTED_ITEMS = "NOT array_sort(l.items) <=> array_sort(r.items)"
UNORDERED_ITEMS = "NOT {} <=> {}".format(
    *(
        f"array_sort(transform({side}.items, i -> struct(i.line, i.sku, i.qty, i.price, array_sort(i.taxes) AS taxes)))"
        for side in "lr"
    )
)


def by_join(left: DataFrame, right: DataFrame, key: list[str], hint: str, differs: dict[str, str]) -> Any:
    def difference(field: Any) -> str:
        compared = "array_sort(map_entries({}))" if isinstance(field.dataType, MapType) else "{}"
        return differs.get(
            field.name, f"NOT {compared.format('l.' + field.name)} <=> {compared.format('r.' + field.name)}"
        )

    # No key is NULL here, so plain equality will do, and a key column tells whether a side is present.
    on = functools.reduce(operator.and_, (F.expr(f"l.{name} = r.{name}") for name in key))
    joined = left.alias("l").join(right.alias("r").hint(hint), on, "full")
    values = [field for field in left.schema if field.name not in key]
    paired = f"l.{key[0]} IS NOT NULL AND r.{key[0]} IS NOT NULL"
    flags = joined.selectExpr(
        f"r.{key[0]} IS NULL AS only_in_left",
        f"l.{key[0]} IS NULL AS only_in_right",
        *(f"{paired} AND {difference(field)} AS {field.name}" for field in values),
    )
    changed = f"count_if(array_contains(array({', '.join(field.name for field in values)}), true))"
    changed, *counts = flags.selectExpr(changed, *(f"count_if({name})" for name in flags.columns)).first()
    return changed, counts[0], counts[1], {field.name: n for field, n in zip(values, counts[2:]) if n}


def case(
    name: str,
    required: float,
    left: DataFrame,
    right: DataFrame,
    key: tuple[str, ...] = ("id",),
    differs: dict[str, str] | None = None,
    with_report: bool = False,
    **options: Any,
) -> Case:
    def firesteel() -> Any:
        with compare_dataframes(left, right, key, **options) as result:
            if with_report:
                result.report().to_html()
            rows = result.diff_stats
            return rows.changed, rows.only_in_left, rows.only_in_right, result.changed_columns

    row_key = [name for name in key if "!" not in name]
    peers = {
        peer: functools.partial(by_join, left, right, row_key, hint, differs or {}) for peer, hint in JOINS.items()
    }
    return Case(name, firesteel, peers, required)


def cases(data: Data) -> Iterator[Case]:
    flat, wide, nested = (
        [data.table(f"{name}/{side}") for side in ("left", "right")] for name in ("flat", "wide", "nested")
    )
    yield case("`wide`", 3, *wide)
    yield case("`nested`", 2.5, *nested)
    yield case("`flat`, a filter on one side drops 2%", 2.5, flat[0], flat[1].where("qty <> 7"))
    yield case("`flat`", 3, *flat)
    yield case("`flat`, every row changed", 1.2, flat[0], data.table("flat/all_changed"))
    yield case("`flat` against an equal copy", 4.5, flat[0], data.table("flat/copy"))
    yield case("`flat`, 1,000 rows", 1, data.table("flat/left", 0.0002), data.table("flat/right", 0.0002))

    numbers = {name: WITHIN_TOLERANCE.format(name) for name in ("discount", "weight")}
    yield case("`flat`, a tolerance", 2, *flat, differs=numbers, abs_tol=dict.fromkeys(numbers, 0.001))
    yield case("`flat`, a string key", 2, *flat, key=("token",))
    yield case("`flat`, a composite key", 2, *flat, key=("id", "country", "shipped"))
    yield case(
        "`nested`, keyed by `items!.line`", 2, *nested, key=("id", "items!.line"), differs={"items": SORTED_ITEMS}
    )
    yield case("`nested`, unordered arrays", 2, *nested, differs={"items": UNORDERED_ITEMS}, ignore_array_order=True)
    yield case("`flat`, with the HTML report", 1.5, *flat, with_report=True)

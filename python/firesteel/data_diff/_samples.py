"""spark-frame's frames of sample rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def sampled_rows(shard: DataFrame, top_values: DataFrame, level: int) -> DataFrame:
    """The rows of a level's shard that ``top_values`` names: ``__SAMPLE_ID__``, then both sides of each field."""
    *names, _exists, _is_equal, id_name = shard.columns
    numbered = [f"c{position}" for position in range(len(shard.columns))]
    fields = [
        f"struct(string({field}.left_value) AS left_value, string({field}.right_value) AS right_value, "
        f"{field}.exists_left, {field}.exists_right) AS {field}"
        for field in numbered[: len(names)]
    ]
    rows = shard.toDF(*numbered).selectExpr(f"{numbered[-1]}[{level}] AS id", *fields)
    wanted = top_values.selectExpr(f"sample_ids[{level}] AS id")
    # Rows that share a key share an id, and without a key all do.
    return rows.join(wanted, "id", "left_semi").dropDuplicates(["id"]).toDF(id_name, *names)

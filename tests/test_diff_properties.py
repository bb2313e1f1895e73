"""Random nested tables, compared by firesteel and by a naive oracle, through every method, host and kind of input."""

import os
import random
from collections import Counter

import pytest
from pyspark.sql import types as T

from bench import sql_metrics
from diff_oracle import Oracle
from firesteel import compare_dataframes
from random_tables import mutated, random_rows, random_struct, random_type, random_value

SEEDS = int(os.environ.get("FIRESTEEL_TEST_SEEDS", "20"))

# How the tables are stored, the settings, and the method that must then run.
ROUTES = [
    ("parquet", {"spark.firesteel.diff.method": "fingerprint"}, "fingerprint"),
    ("rows", {}, "one_pass"),
    ("parquet", {"spark.sql.parquet.columnarReaderBatchSize": 7}, "single_task"),
    ("parquet", {"spark.firesteel.diff.method": "one_pass", "spark.sql.adaptive.enabled": False}, "one_pass"),
    ("orc", {"spark.firesteel.diff.earlyCheckBytes": 0}, "fingerprint"),
    ("parquet", {"spark.firesteel.host": "python"}, "one_pass"),
    (
        "parquet",
        {"spark.firesteel.diff.method": "fingerprint", "spark.sql.columnVector.offheap.enabled": True},
        "fingerprint",
    ),
]


def random_pair(rng):
    key = [
        T.StructField(f"k{position}", random_type(rng, rng.choice([0, 0, 1])))
        for position in range(rng.choice([0, 1, 1, 2]))
    ]
    serial = [T.StructField("serial", T.LongType())] * (bool(key) and rng.random() < 0.5)
    schema = T.StructType([*serial, *key, *random_struct(rng, rng.randint(2, 6))])
    left = random_rows(rng, schema, rng.randint(60, 200))
    left = [(number // 2, *row[1:]) for number, row in enumerate(left)] if serial else left
    left += rng.choices(left, k=10)
    right = [row for row in left if rng.random() > 0.05] + rng.choices(left, k=5) + random_rows(rng, schema, 5)
    right = [mutated(rng, row, schema) or random_value(rng, schema, 0) if rng.random() < 0.3 else row for row in right]
    rng.shuffle(right)
    return schema, [field.name for field in [*serial, *key]], left, right


@pytest.mark.parametrize("seed", range(SEEDS))
def test_agrees_with_the_oracle(seed, spark, settings, tmp_path):
    rng = random.Random(seed)
    storage, route_settings, method = ROUTES[seed % len(ROUTES)]
    schema, key, *sides = random_pair(rng)
    options = {name: True for name in ("ignore_array_order", "ignore_case") if rng.random() < 0.3}

    def table(name, rows):
        frame = spark.createDataFrame(spark.sparkContext.parallelize(rows, 2), schema)
        if storage == "rows":
            return frame
        dictionaries = {"parquet.enable.dictionary": rng.random() < 0.7}
        frame.write.format(storage).options(**dictionaries).save(str(tmp_path / name))
        return spark.read.format(storage).load(str(tmp_path / name))

    left, right = map(table, ("left", "right"), sides)
    # What Spark reads back, since ORC does not keep every value exactly.
    oracle = Oracle(left.collect(), right.collect(), schema, key, **options)
    settings(route_settings)
    with sql_metrics.recording(spark) as operators:
        result = compare_dataframes(left, right, key, **options)
    with result:
        assert result.method == method
        ran_in_the_jvm = "FiresteelDiffCompare" in {operator.name for operator in operators}
        assert ran_in_the_jvm != ("spark.firesteel.host" in route_settings)

        stats = result.diff_stats
        assert (stats.in_left, stats.in_right, stats.no_change) == (*map(len, sides), oracle.no_change)
        assert (result.changed_columns, result.changed_fields) == (oracle.changed_columns, oracle.changed_fields)
        assert Counter(map(oracle.row, result.only_in_left().collect())) == oracle.only_in_left
        assert Counter(map(oracle.row, result.only_in_right().collect())) == oracle.only_in_right
        changed = result.changed_rows().collect()
        assert Counter((oracle.row(row.left), oracle.row(row.right)) for row in changed) == oracle.changed
        assert Counter(path for row in changed for path in row.changed_fields) == oracle.changed_fields
        if seed % 2 and not options:
            repeated = result.duplicate_keys().select("left_count", "right_count").collect()
            assert sorted(map(tuple, repeated)) == oracle.duplicate_keys
        else:
            assert "differ" in result.report().to_text(show_examples=True)

"""Two versions of a table that every format can hold, and what a diff, a cube and a profile must say of them."""

from firesteel import compare_dataframes, cube
from firesteel.transformations_impl.analyze import analyze


def versions(spark):
    def table(ids, extra):
        return ids.selectExpr(
            "id",
            "if(id % 5 = 0, NULL, concat('città-', id % 3)) city",
            f"CAST(id / 4 + {extra} AS DECIMAL(9, 2)) price",
            "timestamp_seconds(id * 1000) seen",
        )

    return table(spark.range(0, 300, 1, 2), "0"), table(spark.range(2, 301, 1, 3), "int(id % 10 = 3)")


def assert_same_results(left, right):
    with compare_dataframes(left, right, ["id"]) as result:
        stats = result.diff_stats
        assert (result.changed_columns, stats.only_in_left, stats.only_in_right) == ({"price": 30}, 2, 1)
    by_spark = left.cube("city").agg({"price": "sum"}).collect()
    by_firesteel = cube(left, ["city"], {"price": "sum"}).drop("grouping_id").collect()
    assert sorted(by_firesteel, key=str) == sorted(by_spark, key=str)
    assert {row.column_name: row.count_distinct for row in analyze(left).collect()} == {
        "id": 300,
        "city": 3,
        "price": 300,
        "seen": 300,
    }

import pytest
from pyspark.sql import functions as F

from firesteel import BitwiseSparkAggregator


@pytest.fixture
def table(spark):
    return spark.sql("SELECT * FROM VALUES ('ALL', true, 7, 1), (NULL, true, 7, 2) t(a, b, p, v)")


def test_masks_start_with_the_first_dimension():
    masks = BitwiseSparkAggregator(["a", "b"], []).get_bitwise_aggregates()
    assert [(mask["a"], mask["b"]) for mask in masks] == [(False, False), (True, False), (False, True), (True, True)]


def test_totals_are_told_from_real_values_and_nulls(table):
    result = BitwiseSparkAggregator(["b", "a"], ["p"]).get_bitwise_aggregated_df(table, {"v": "sum", "*": "count"})
    assert result.columns == ["b", "a", "p", "sum(v)", "count(1)", "grouping_id"]
    cells = [("ALL", 1, 1, 0), (None, 2, 1, 0), ("ALL", 3, 2, 1)]
    expected = {(b, a, 7, total, n, off + more) for a, total, n, off in cells for b, more in (("true", 0), ("ALL", 2))}
    assert set(map(tuple, result.collect())) == expected
    assert [row.grouping_id for row in result.collect()] == [3, 1, 2, 2, 0, 0]
    assert not table.is_cached


def test_without_a_label_dimensions_keep_their_types(table):
    result = BitwiseSparkAggregator(["b"], [], all_label=None).get_bitwise_aggregated_df(table, {"v": "sum"})
    assert list(map(tuple, result.collect())) == [(None, 3, 1), (True, 3, 0)]


@pytest.mark.parametrize("host", ["auto", "python"])
def test_writes_replace_the_directory_whole_or_not_at_all(spark, table, settings, tmp_path, capsys, host):
    settings({"spark.firesteel.host": host})
    aggregator, folder = BitwiseSparkAggregator(["b", "a"], []), tmp_path / "cube"

    def lines():
        (file,) = folder.glob("part-*")
        return sorted(file.read_text().splitlines())

    aggregator.bitwise_aggregate_to_dir(table, {"v": "max"}, str(folder), "json", coalesce_num=0, batch_num=5)
    assert spark.read.json(str(folder)).agg(F.count("max_v")).first()[0] == 6
    aggregator.bitwise_aggregate_to_dir(table, {"v": "sum"}, str(folder), batch_num=2)
    assert capsys.readouterr().out == "b,a,sum_of_v,grouping_id\n"
    written = ["ALL,,2,2", "ALL,ALL,1,2", "ALL,ALL,3,3", "true,,2,0", "true,ALL,1,0", "true,ALL,3,1"]
    assert lines() == written
    failing = table.withColumn("v", F.expr("if(v = 2, raise_error('no luck'), v)"))
    with pytest.raises(Exception, match="no luck"):
        aggregator.bitwise_aggregate_to_dir(failing, {"v": "sum"}, str(folder))
    with pytest.raises(Exception, match="UNSUPPORTED_DATA_TYPE"):
        aggregator.bitwise_aggregate_to_dir(table, {"v": "collect_list"}, str(folder))
    assert lines() == written
    assert list(tmp_path.iterdir()) == [folder]


def test_wrong_types_are_refused(table):
    aggregator = BitwiseSparkAggregator(["a"], [])
    calls = [
        lambda: BitwiseSparkAggregator("a", []),
        lambda: BitwiseSparkAggregator(["a"], [1]),
        lambda: aggregator.get_bitwise_aggregated_df([], {"v": "sum"}),
        lambda: aggregator.get_bitwise_aggregated_df(table, ["sum(v)"]),
        lambda: aggregator.bitwise_aggregate_to_dir(table, {"v": "sum"}, None),
        lambda: aggregator.bitwise_aggregate_to_dir(table, {"v": "sum"}, "out", coalesce_num=None),
    ]
    for call in calls:
        with pytest.raises(TypeError):
            call()

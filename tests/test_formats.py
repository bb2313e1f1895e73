"""The same rows give the same results, whatever they are read from."""

import pytest

from format_checks import assert_same_results, versions


@pytest.mark.parametrize("source", ["parquet", "orc", "csv", "json", "cache"])
def test_every_source_gives_the_same_results(source, spark, settings, tmp_path):
    def stored(name, table):
        if source == "cache":
            return table.cache()
        table.write.format(source).save(str(tmp_path / name))
        return spark.read.format(source).schema(table.schema).load(str(tmp_path / name))

    settings({"spark.firesteel.diff.method": "fingerprint"})
    left, right = map(stored, ("left", "right"), versions(spark))
    try:
        assert_same_results(left, right)
    finally:
        left.unpersist()
        right.unpersist()

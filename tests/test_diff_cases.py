import dataclasses

import pytest

from case_files import each_case
from firesteel import compare_dataframes
from firesteel.exceptions import AnalysisException


@each_case("diff")
def test_case(case, spark, settings):
    settings(case.get("spark_conf", {}))
    left, right = map(spark.sql, case["inputs"])
    expected = dict(case["expect"])
    if words := expected.get("error_mentions"):
        with pytest.raises(AnalysisException) as error:
            compare_dataframes(left, right, **case["arguments"])
        assert all(word in str(error.value) for word in words), error.value
        return
    with compare_dataframes(left, right, **case["arguments"]) as result:
        for level, counts in expected.pop("diff_stats_shards", {}).items():
            assert counts.items() <= dataclasses.asdict(result.diff_stats_shards[level]).items()
        assert {name: getattr(result, name) for name in expected} == expected
        assert ("differ" in result.report().to_text(show_examples=True).splitlines()[0]) != result.is_ok

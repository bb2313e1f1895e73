"""Runs a nested transformation on both engines, with Spark's own expressions as the oracle."""

import contextlib

ENGINE = "spark.firesteel.nested.engine"


@contextlib.contextmanager
def engine(spark, name):
    spark.conf.set(ENGINE, name)
    try:
        yield
    finally:
        spark.conf.unset(ENGINE)


def plan_of(df):
    return df._jdf.queryExecution().executedPlan().toString()


def rows_left_to_spark(df):
    """Of a frame that has run. It must have run natively."""
    node = df._jdf.queryExecution().executedPlan()
    while node.nodeName() != "FiresteelNested":
        assert node.children().nonEmpty(), plan_of(df)
        node = node.children().head()
    return node.metrics().apply("numDeclinedRows").value()


def on_both_engines(spark, build, may_decline=False):
    """Asserts that the rows are the same byte for byte, which Spark's joins and groups rely on. Gives the frame."""
    frames, rows = [], []
    for name in ("spark", "native"):
        with engine(spark, name):
            frames.append(build())
            rows.append(frames[-1]._jdf.queryExecution().executedPlan().executeCollect())
    expected, actual = frames
    assert "Firesteel" not in plan_of(expected)
    assert actual.schema == expected.schema
    if not spark._jvm.java.util.Objects.deepEquals(*rows):
        assert list(map(repr, actual.collect())) == list(map(repr, expected.collect()))
        raise AssertionError("The values are the same, but their bytes are not")
    assert rows_left_to_spark(actual) == 0 or may_decline
    return actual


def records(df):
    return [row.asDict(recursive=True) for row in df.collect()]

"""Algorithms on tables that describe graphs."""

from __future__ import annotations

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from firesteel._hosts import is_connect
from firesteel.exceptions import IllegalArgumentException
from firesteel.utils import assert_true, quote


def ascending_forest_traversal(
    input_df: DataFrame, node_id: str, parent_id: str, keep_labels: bool = False
) -> DataFrame:
    """Finds the root above each node, at once, in a number of rounds that is logarithmic in the depth.

    The result has the two named columns, and ``parent_id`` holds the root. A node whose parent is NULL or itself is a
    root, and so is a parent that has no row. A node in or under a cycle has NULL. Ids must be unique.

    ``keep_labels`` adds the whole input rows of the ``node`` and of its ``furthest_ancestor``, as structs.
    """
    for name in (node_id, parent_id):
        assert_true(name in input_df.columns, f"The DataFrame has no column {quote(name)}. It has {input_df.columns}")
    node, parent = F.col(quote(node_id)), F.col(quote(parent_id))
    is_root = parent.isNull() | parent.eqNullSafe(node)
    start = [node.alias("node"), F.coalesce(parent, node).alias("ancestor"), is_root.alias("done")]
    state = _materialised(input_df.select(*start))
    if repeated := state.groupBy("node").count().where("count > 1").take(1):
        raise IllegalArgumentException(f"{quote(node_id)} must be unique, but {repeated[0].node!r} is repeated")

    # Each round finishes some node of every path that has a root, so those left when none finishes are in cycles.
    before, left = None, state.where("NOT done").count()
    while left not in (0, before):
        earlier, state = state, _materialised(_jump(state))
        _release(earlier)
        before, left = left, state.where("NOT done").count()

    roots = state.select("node", F.when(F.col("done"), F.col("ancestor")).alias("root"))
    if not keep_labels:
        return roots.toDF(node_id, parent_id)
    row = F.struct(*(F.col(quote(name)) for name in input_df.columns))
    own, top = (input_df.select(node.alias(f"{role}_id"), row.alias(role)) for role in ("own", "top"))
    labelled = roots.join(own, F.expr("node <=> own_id"), "left").join(top, F.expr("root = top_id"), "left")
    return labelled.select("node", "root", "own", "top").toDF(node_id, parent_id, "node", "furthest_ancestor")


def _jump(state: DataFrame) -> DataFrame:
    """Moves each unfinished node from its ancestor to that ancestor's own, which doubles the distance covered.

    A window does the work of a self-join here. A join would square Spark's estimate of the size in every round, and
    that number alone would soon have millions of digits.
    """
    answers = state.selectExpr("node AS key", "false AS asks", "node", "ancestor", "done")
    questions = state.where("NOT done").selectExpr("ancestor AS key", "true AS asks", "node", "ancestor", "done")
    answer_first = Window.partitionBy("key").orderBy("asks").rowsBetween(Window.unboundedPreceding, Window.currentRow)
    answer = F.first(F.expr("IF(asks, NULL, struct(ancestor, done))")).over(answer_first)
    return (
        answers.union(questions)
        .withColumn("answer", answer)
        .where("asks OR done")
        .selectExpr("node", "coalesce(answer.ancestor, ancestor) AS ancestor", "coalesce(answer.done, true) AS done")
    )


def _materialised(df: DataFrame) -> DataFrame:
    """Cuts the plan short. A checkpoint directory, if there is one, lets the result outlive an executor."""
    spark = df.sparkSession
    has_directory = not is_connect(spark) and spark.sparkContext.getCheckpointDir() is not None
    return df.checkpoint() if has_directory else df.localCheckpoint()


def _release(checkpoint: DataFrame) -> None:
    """Frees a round's blocks now, where the driver's next garbage collection could be many rounds away."""
    if not is_connect(checkpoint.sparkSession):
        checkpoint._jdf.queryExecution().analyzed().rdd().unpersist(False)

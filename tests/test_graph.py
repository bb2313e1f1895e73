"""The forest traversal, against a walk from each node."""

import random

import pytest

from firesteel import graph
from firesteel.exceptions import IllegalArgumentException


def root_by_walking(parents, node):
    seen = set()
    while parents.get(node) not in (None, node):
        if node in seen:
            return None
        seen.add(node)
        node = parents[node]
    return node


def test_random_forests_with_cycles_and_missing_parents(spark):
    rng = random.Random(1)
    # Each ten nodes are a small graph of their own.
    parents = {n: rng.choice([None, -n, *range(n - n % 10, n - n % 10 + 10)]) for n in range(1, 400)}
    df = spark.createDataFrame([(*edge, f"n{edge[0]}") for edge in parents.items()], "`the.id` INT, p INT, name STRING")
    rows = graph.ascending_forest_traversal(df, "the.id", "p", keep_labels=True).collect()
    expected = {node: root_by_walking(parents, node) for node in parents}
    assert sorted((row["the.id"], row.p) for row in rows) == sorted(expected.items())
    assert None in expected.values() and any(root not in parents for root in expected.values() if root)
    for row in rows:
        assert row.node.name == f"n{row['the.id']}"
        assert (row.furthest_ancestor and row.furthest_ancestor.name) == (f"n{row.p}" if row.p in parents else None)


def test_a_chain_takes_logarithmic_rounds(spark, monkeypatch):
    rounds, jump = [], graph._jump
    monkeypatch.setattr(graph, "_jump", lambda state: rounds.append(1) or jump(state))
    chain = spark.range(0, 256, 1, 1).selectExpr("id", "nullif(id - 1, -1) p")
    assert graph.ascending_forest_traversal(chain, "id", "p").groupBy("p").count().collect() == [(0, 256)]
    assert len(rounds) == 8


def test_bad_input(spark):
    df = spark.sql("VALUES (1, 2), (1, 3) t(id, p)")
    with pytest.raises(IllegalArgumentException, match="`id` must be unique, but 1 is repeated"):
        graph.ascending_forest_traversal(df, "id", "p")
    with pytest.raises(AssertionError, match="no column `parent`"):
        graph.ascending_forest_traversal(df, "id", "parent")

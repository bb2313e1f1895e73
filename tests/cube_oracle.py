"""Spark's own grouping sets, and a way to compare results with them."""

import contextlib
import io
import math
from collections import Counter

import pytest
from pyspark.sql import functions as F


def by_grouping_sets(frame, dimensions, aggs, partition_columns=(), sets=None):
    """What ``cube`` must give for rows that are not empty."""
    if sets is None:
        sets = [
            [name for bit, name in enumerate(dimensions) if mask >> bit & 1] for mask in range(2 ** len(dimensions))
        ]
    keys = [*dimensions, *partition_columns]
    groupings = ", ".join(f"({', '.join([*names, *partition_columns])})" for names in sets)
    grouping_id = f"shiftright(grouping_id(), {len(partition_columns)}) AS grouping_id"
    frame.createOrReplaceTempView("oracle")
    columns, grouped = ", ".join([*keys, grouping_id, *aggs]), ", ".join(keys)
    return frame.sparkSession.sql(f"SELECT {columns} FROM oracle GROUP BY {grouped} GROUPING SETS ({groupings})")


def plan_of(frame):
    with contextlib.redirect_stdout(io.StringIO()) as plan:
        frame.explain()
    return plan.getvalue()


def is_native(frame):
    plan = plan_of(frame)
    return "Firesteel" in plan or "MapInArrow" in plan


def _close(value):
    """Floats are added up in another order. Two zeros are equal, and which is the least depends on order too."""
    if isinstance(value, float):
        return pytest.approx(value, rel=1e-9, abs=1e-9, nan_ok=True)
    return [_close(part) for part in value] if isinstance(value, (list, tuple)) else value


def _listed(value):
    return [_listed(part) for part in value] if isinstance(value, (list, tuple)) else value


def assert_same_cube(actual, expected):
    assert actual.dtypes == expected.dtypes
    keys = actual.columns.index("grouping_id") + 1
    ours, theirs = actual.collect(), expected.collect()
    # As text, in which NaN equals itself and -0.0 is not 0.0.
    assert Counter(repr(row[:keys]) for row in ours) == Counter(repr(row[:keys]) for row in theirs)
    wanted = {repr(row[:keys]): row for row in theirs}
    for row in ours:
        for name, value, right in list(zip(actual.columns, row, wanted[repr(row[:keys])]))[keys:]:
            is_nan = isinstance(value, float) and isinstance(right, float) and math.isnan(value) and math.isnan(right)
            assert is_nan or value == right or _listed(value) == _close(right), (name, row[:keys], value, right)


def digest(frame):
    """The count and the sum of the hashes of rows too many to collect, with NULLs told apart by position."""
    parts = [part for name in frame.columns for part in (F.col(name), F.isnull(name))]
    return tuple(frame.agg(F.count("*"), F.sum(F.xxhash64(*parts).cast("decimal(20,0)"))).first())

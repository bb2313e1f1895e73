"""The verbs that give a lazy DataFrame."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from firesteel.etl._output import write_lake
from firesteel.etl._plan import apply, describe, plan
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True)
class KeyValue:
    """A table to look values up in, from ``build_keyvalue``."""

    df: DataFrame
    name: str
    keys: list[str]


def add_column(df: DataFrame, command: str) -> DataFrame:
    """``qty, price => multiply(amount)``, or ``add``, ``subtract`` or ``divide``. A column of that name is replaced."""
    return apply(plan("add_column", df, command), df)


def filter(df: DataFrame, command: str) -> DataFrame:
    """The rows that meet every clause: ``shop(S20..S50, S99) amount(float >= 100)``."""
    return apply(plan("filter", df, command), df)


def filter_unmatch(df: DataFrame, command: str) -> DataFrame:
    """Exactly the rows that ``filter`` leaves out."""
    return apply(plan("filter_unmatch", df, command), df)


def select(df: DataFrame, command: str) -> DataFrame:
    """Some columns: ``shop, unit price``."""
    return apply(plan("select", df, command), df)


def select_unmatch(df: DataFrame, command: str) -> DataFrame:
    """All but some columns."""
    return apply(plan("select_unmatch", df, command), df)


def distinct(df: DataFrame, command: str) -> DataFrame:
    """The distinct combinations of some columns, without the other columns."""
    return apply(plan("distinct", df, command), df)


def groupby(df: DataFrame, command: str) -> DataFrame:
    """``shop => count() sum(qty)``, or ``avg``, ``min`` or ``max``. Those give ``Count`` and ``Sum_qty``."""
    return apply(plan("groupby", df, command), df)


def orderby(df: DataFrame, command: str, **output: Any) -> DataFrame:
    """``shop(A) amount(floatD)``.

    Ending the command with ``=> create_folder_lake(shop, folder)`` also writes the rows at once, in order within each
    folder. ``output`` then takes the keywords of ``create_folder_lake``.
    """
    planned = plan("orderby", df, command)
    result = apply(planned, df)
    if planned["target"] is not None:
        write_lake(result, planned, **output)
    elif output:
        raise IllegalArgumentException(f"{', '.join(output)} needs a command that ends in => create_folder_lake(…)")
    return result


def build_keyvalue(df: DataFrame, command: str) -> KeyValue:
    """Names a table and its keys, for ``join_keyvalue``: ``product, style => products``."""
    planned = plan("build_keyvalue", df, command)
    return KeyValue(df, planned["target"], planned["keys"])


def _join(verb: str, df: DataFrame, other: KeyValue | DataFrame, command: str) -> DataFrame:
    frame, keyed = (other.df, [other.name, other.keys]) if isinstance(other, KeyValue) else (other, None)
    return apply(plan(verb, df, command, {"table": describe(frame, "other"), "keyed": keyed}), df, frame)


def join_keyvalue(df: DataFrame, other: KeyValue | DataFrame, command: str) -> DataFrame:
    """Adds the other columns of the one row with the same key: ``product, style => inner(products)``.

    ``inner`` drops the rows that find none, and ``all_match`` keeps them. A key that repeats in ``other`` fails the
    job. The keys of a plain DataFrame have the same names as those of ``df``.
    """
    return _join("join_keyvalue", df, other, command)


def jointable(df: DataFrame, other: KeyValue | DataFrame, command: str) -> DataFrame:
    """Like ``join_keyvalue``, but keys may repeat, and give a row for each match."""
    return _join("jointable", df, other, command)

"""Takes aggregates apart without Catalyst, which is possible for those that are a single call."""

from __future__ import annotations

from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from firesteel import _native
from firesteel._aggregates import Expression, as_column
from firesteel._native import Json


def _as_sql(aggregate: Expression, stand_ins: dict[str, Column]) -> str:
    """The aggregate's call, or "" if it is none. The arguments of a Connect Column get names in ``stand_ins``."""
    if isinstance(aggregate, str):
        return aggregate
    # Looked up this way because a Column takes any unknown attribute for a struct member.
    node: Any = vars(aggregate).get("_expr")
    while type(node).__name__ == "ColumnAlias":
        node = node._child if hasattr(node, "_child") else node._parent
    if type(node).__name__ == "SQLExpression":
        return str(node._expr)
    if type(node).__name__ != "UnresolvedFunction":
        return ""

    def argument(child: Any) -> str:
        if type(child).__name__ == "UnresolvedStar":
            return "*" if child._unparsed_target is None else ""
        if node._name == "approx_count_distinct" and child is not node._args[0]:
            return str(getattr(child, "_value", ""))
        name = f"_firesteel_{len(stand_ins)}"
        stand_ins[name] = type(aggregate)(child)
        return name

    return f"{node._name}({'DISTINCT ' * node._is_distinct}{', '.join(map(argument, node._args))})"


class SqlCalls:
    """The twin of Scala's ``AggregateCalls``."""

    def __init__(self, table: DataFrame, keys: list[Expression], aggregates: list[Expression]) -> None:

        self._results = table.agg(*map(as_column, aggregates)).schema
        stand_ins: dict[str, Column] = {}
        texts = [_as_sql(aggregate, stand_ins) for aggregate in aggregates]
        calls = [_native.call({"cube": {"parse_call": text}})["value"] for text in texts]
        self._calls, arguments = None, []
        if all(calls):
            arguments = list(dict.fromkeys(text for call in calls for text in call["arguments"]))
            position = {text: number for number, text in enumerate(arguments, len(keys))}
            self._calls = [call | {"arguments": [position[text] for text in call["arguments"]]} for call in calls]
        # A Python worker gets no rows from a frame without columns.
        self._arguments = [stand_ins.get(text, F.expr(text)) for text in arguments or ["true"]]
        self.input = table.select(*keys, *self._arguments)

    def describe(self) -> Json:
        names = self.input.columns[: -len(self._arguments)]
        return {"key_names": names, "calls": self._calls, "results": self._results.jsonValue()}

    def complete(self, result: DataFrame) -> DataFrame:
        return result

"""Asks Rust how to carry out a nested operation, and applies the projections that it plans. See ``nested/mod.rs``."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pyspark.sql import DataFrame

from firesteel import _native
from firesteel._frames import require_frame
from firesteel._native import Json
from firesteel._nested import engine
from firesteel._nested.recipes import Hooks, JvmRecipes, Recipes


def ask(request: str, **arguments: Any) -> Any:
    """The answer to one of the nested feature's requests."""
    return _native.call({"nested": {request: arguments}})["value"]


def is_case_sensitive(df: DataFrame) -> bool:
    """Whether the DataFrame's session tells names apart by case."""
    return str(df.sparkSession.conf.get("spark.sql.caseSensitive")).lower() == "true"


def list_fields(df: DataFrame) -> list[Json]:
    """Every field, depth first and each container before its contents."""
    require_frame("df", df)
    return list(ask("fields", schema=df.schema.jsonValue()))


def outputs(df: DataFrame, operation: Json, hooks: Hooks | None = None) -> dict[str, DataFrame]:
    """Each DataFrame of the result, under the name of its level."""
    require_frame("df", df)
    case_sensitive, host = is_case_sensitive(df), engine.chosen_host(df.sparkSession)
    schema, hooks = df.schema, hooks or Hooks()
    results = {}
    for output in ask("plan", schema=schema.jsonValue(), case_sensitive=case_sensitive, operation=operation):
        result = df
        for step in output["steps"]:
            recipes = Recipes(hooks, schema) if host is None else JvmRecipes(hooks, schema, host.builder(result._jdf))
            result = recipes.project(result, step)
        if host is not None and output["rebuilds"] and result is not df:
            host.offer(result._jdf)
        results[output["level"]] = result
    return results


def transform(df: DataFrame, operation: Json, hooks: Hooks | None = None) -> DataFrame:
    """The only DataFrame of the result."""
    [result] = outputs(df, operation, hooks).values()
    return result


def as_list(paths: str | Iterable[str] | None) -> list[str]:
    """One path, several or None, as a list."""
    return [paths] if isinstance(paths, str) else list(paths or ())

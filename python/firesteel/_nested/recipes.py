"""Turns Rust's recipes into Columns. ``nested/plan/recipe.rs`` says what each one means."""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, MapType, StructType

from firesteel._native import Json
from firesteel.utils import quote, str_to_col


@dataclass(frozen=True)
class Hooks:
    """The user's part: new values, given the elements around them, and a function for every field."""

    values: Sequence[Callable[[list[Column]], Column]] = ()
    visit: Callable[[Column, DataType], Column | None] = lambda column, data_type: None


def type_in(schema: Json) -> DataType:
    """The type of a schema's only column, which is how Rust sends a type."""
    return StructType.fromJson(schema).fields[0].dataType


def _has_hook(recipe: Any) -> bool:
    """Whether the user has a say in a recipe, or in any part of one."""
    if isinstance(recipe, list):
        return any(map(_has_hook, recipe))
    if not isinstance(recipe, dict):
        return False
    parts = (part for key, part in recipe.items() if key not in ("metadata", "to"))
    return recipe.get("op") in ("given", "visit") or any(map(_has_hook, parts))


class Recipes:
    """Builds the Columns of one projection, with PySpark's functions."""

    def __init__(self, hooks: Hooks, schema: StructType) -> None:
        self._hooks = hooks
        self._schema = schema
        self._variables: dict[int, Column] = {}
        # Variables of the host's own, which Rust's never meet.
        self._spare_ids = itertools.count(-1, -1)
        # How many fields the user's function has changed so far.
        self._changes = 0

    def project(self, df: DataFrame, projection: Json) -> DataFrame:
        """Applies a projection."""
        columns = []
        for column in projection["columns"]:
            before = self._changes
            settled = self._settled(column)
            if not (projection["keeps_others"] and column["value"]["op"] == "visit" and self._changes == before):
                columns.append(settled)
        if projection["keeps_others"] and not columns:
            return df
        return self._project(df, {**projection, "columns": columns})

    def column(self, recipe: Json) -> Column:
        """The Column of a recipe."""
        built: Column = getattr(self, "_" + recipe["op"])(recipe)
        return built

    def _project(self, df: DataFrame, projection: Json) -> DataFrame:
        if projection["keeps_others"]:
            columns = {column["name"]: self._named(column) for column in projection["columns"]}
            has_metadata = any(column["metadata"] for column in projection["columns"])
            if not has_metadata or len({name.lower() for name in df.columns}) < len(df.columns):
                return df.withColumns(columns)
            # Spark Connect's `withColumns` would drop the metadata.
            return df.select(*{**{name: F.col(quote(name)) for name in df.columns}, **columns}.values())
        source = df.toDF(*projection["rename_input"]) if projection["rename_input"] else df
        return source.select(*map(self._named, projection["columns"]))

    def _settled(self, named: Json) -> Json:
        """Calls the user's functions in a named recipe, and gives one that has no need of them."""
        if not _has_hook(named["value"]):
            return named
        recipe, before = named["value"], self._changes
        value = self.column(recipe)
        if recipe["op"] == "visit" and self._changes == before and not _has_hook(recipe["of"]):
            return {**named, "value": recipe["of"]}
        variable = next(self._spare_ids)
        self._define(variable, value)
        return {**named, "value": {"op": "variable", "id": variable}}

    def _named(self, named: Json) -> Column:
        return self.column(named["value"]).alias(named["name"], metadata=named["metadata"] or None)

    def _define(self, variable: int, value: Column) -> None:
        self._variables[variable] = value

    def _bind(self, recipe: Json, value: Column) -> Column:
        self._define(recipe["id"], value)
        return self.column(recipe["body"])

    def _column(self, recipe: Json) -> Column:
        return F.col(recipe["quoted"])

    def _variable(self, recipe: Json) -> Column:
        return self._variables[recipe["id"]]

    def _let(self, recipe: Json) -> Column:
        return self._bind(recipe, self.column(recipe["value"]))

    def _member(self, recipe: Json) -> Column:
        return self.column(recipe["of"]).getField(recipe["name"])

    def _call(self, recipe: Json) -> Column:
        return F.call_function(recipe["function"], *map(self.column, recipe["arguments"]))

    def _given(self, recipe: Json) -> Column:
        return self._hooks.values[recipe["index"]]([self.column(element) for element in recipe["elements"]])

    def _cast(self, recipe: Json) -> Column:
        to = recipe["to"]
        return self.column(recipe["of"]).cast(to if isinstance(to, str) else type_in(to))

    def _struct(self, recipe: Json) -> Column:
        before = self._changes
        members = [self._settled(member) for member in recipe["members"]]
        if recipe["unvisited"] and self._changes == before:
            return self.column(recipe["unvisited"])
        return self._assemble({**recipe, "members": members, "unvisited": None})

    def _assemble(self, struct: Json) -> Column:
        built = F.struct(*map(self._named, struct["members"]))
        return F.when(self.column(struct["present"]), built) if struct["present"] else built

    def _update(self, recipe: Json) -> Column:
        struct = self.column(recipe["of"])
        for name, value in recipe["set"]:
            struct = struct.withField(name, self.column(value))
        return struct.dropFields(*recipe["drop"]) if recipe["drop"] else struct

    def _each(self, recipe: Json) -> Column:
        container = self.column(recipe["of"])
        before = self._changes
        if recipe["function"] == "transform_keys":
            built = F.transform_keys(container, lambda key, _: self._bind(recipe, key))
        elif recipe["function"] == "transform_values":
            built = F.transform_values(container, lambda _, value: self._bind(recipe, value))
        else:
            built = getattr(F, recipe["function"])(container, lambda element: self._bind(recipe, element))
        return container if recipe["optional"] and self._changes == before else built

    def _visit(self, recipe: Json) -> Column:
        data_type: Any = self._schema
        for position in recipe["route"]:
            if isinstance(data_type, ArrayType):
                data_type = data_type.elementType
            elif isinstance(data_type, MapType):
                data_type = (data_type.keyType, data_type.valueType)[position]
            else:
                data_type = data_type.fields[position].dataType
        field = self.column(recipe["of"])
        changed = self._hooks.visit(field, data_type)
        if changed is None:
            return field
        self._changes += 1
        return str_to_col(changed)


class JvmRecipes(Recipes):
    """Leaves to the jar all that the user has no say in. In classic PySpark each Column takes about a millisecond."""

    def __init__(self, hooks: Hooks, schema: StructType, builder: Any) -> None:
        super().__init__(hooks, schema)
        self._builder = builder

    def column(self, recipe: Json) -> Column:
        if (recipe["op"] == "variable" and recipe["id"] in self._variables) or _has_hook(recipe):
            return super().column(recipe)
        return Column(self._builder.column(json.dumps(recipe)))

    def _project(self, df: DataFrame, projection: Json) -> DataFrame:
        return DataFrame(self._builder.project(json.dumps(projection)), df.sparkSession)

    def _assemble(self, struct: Json) -> Column:
        return self.column(struct)

    def _update(self, recipe: Json) -> Column:
        values = [[name, self._settled({"value": value})["value"]] for name, value in recipe["set"]]
        return self.column({**recipe, "set": values})

    def _define(self, variable: int, value: Column) -> None:
        super()._define(variable, value)
        self._builder.bind(variable, value._jc)

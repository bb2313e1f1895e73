"""How two schemas differ."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING

from firesteel._job import Job
from firesteel._native import Json
from firesteel.data_diff import _options

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class DiffPrefix(str, Enum):
    """What begins a field's line in a schema diff."""

    ADDED = "+"
    REMOVED = "-"
    UNCHANGED = " "

    def __repr__(self) -> str:
        return f"'{self.value}'"


@dataclass(frozen=True)
class SchemaField:
    """A field of either schema. ``change`` is unchanged, moved, retyped, incomparable, added or removed."""

    path: str
    left_type: str | None
    right_type: str | None
    change: str


@dataclass(frozen=True)
class SchemaDiffResult:
    """How two schemas differ.

    Attributes:
        diff_str: A unified diff of ``path TYPE`` lines, or just the lines if the schemas are the same.
        nb_cols: The left side's number of top-level columns.
        fields: The fields of both sides, down to leaves and unkeyed arrays, in the left side's order.
    """

    diff_str: str
    nb_cols: int
    fields: tuple[SchemaField, ...]

    @classmethod
    def _of(cls, schema: Json) -> SchemaDiffResult:
        return cls(schema["diff_str"], schema["nb_cols"], tuple(SchemaField(**field) for field in schema["fields"]))

    @property
    def same_schema(self) -> bool:
        """Whether names, types and order agree. Nullability does not count."""
        return all(field.change == "unchanged" for field in self.fields)

    @property
    def column_names_diff(self) -> dict[str, DiffPrefix]:
        """Whether each path was added, removed or neither."""
        prefixes = {"added": DiffPrefix.ADDED, "removed": DiffPrefix.REMOVED}
        return {field.path: prefixes.get(field.change, DiffPrefix.UNCHANGED) for field in self.fields}

    @property
    def column_names(self) -> list[str]:
        """The paths of both sides."""
        return [field.path for field in self.fields]

    def display(self) -> None:
        """Prints the verdict, or the diff."""
        print(f"Schema: ok ({self.nb_cols} columns)" if self.same_schema else f"Schema has changed:\n{self.diff_str}")


def diff_dataframe_schemas(left_df: DataFrame, right_df: DataFrame, join_cols: Iterable[str] = ()) -> SchemaDiffResult:
    """Compares two schemas without reading any rows. Arrays that ``join_cols`` keys are listed by their fields."""
    job = Job(left_df=left_df, right_df=right_df)
    return SchemaDiffResult._of(
        job.start("diff", "schemas", {"join_cols": _options.paths("join_cols", join_cols)})["value"]
    )

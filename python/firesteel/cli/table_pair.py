"""Opens two tables for a comparison. A side that has no types of its own takes the other's."""

from __future__ import annotations

import argparse
import re
from typing import TYPE_CHECKING, Any

from firesteel.cli.csv_options import csv_options
from firesteel.cli.json_types import fitted_schema
from firesteel.cli.tables import format_of, read_with_spark
from firesteel.csv._read import MISFIT, Table, narrowest, type_of
from firesteel.data_diff import DiffResult, compare_dataframes

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType

_NOT_IN_CSV = ("array", "map", "struct", "void", "interval", "variant", "geometry", "geography")


def _column_name(path: str) -> str | None:
    """The column that a path names, unless it leads into one."""
    if re.fullmatch(r"`([^`]|``)*`", path):
        return path[1:-1].replace("``", "`")
    return None if re.search(r"[.!%`]", path) else path


class _Side:
    def __init__(self, spark: SparkSession, side: str, arguments: argparse.Namespace) -> None:
        self._spark, self._arguments = spark, arguments
        self._name: str = getattr(arguments, side)
        self._pairs = [*arguments.option, *getattr(arguments, f"{side}_option")]
        self.kind = getattr(arguments, f"{side}_format", None) or format_of(spark, self._name, arguments)
        mapping = [pair if side == "right" else pair[::-1] for pair in arguments.column_mapping]
        self._own_names = {str(_column_name(other)).lower(): _column_name(own) for other, own in mapping}
        self._maps_members = any(_column_name(path) is None for pair in mapping for path in pair)

    def own_name(self, name: str) -> str:
        """What this side calls a column of the other."""
        return self._own_names.get(name.lower()) or name

    def _renamed(self, other: StructType) -> StructType:
        from pyspark.sql.types import StructField, StructType

        return StructType([StructField(self.own_name(field.name), field.dataType) for field in other])

    def by_itself(self, schema: StructType | None = None) -> DataFrame:
        return read_with_spark(self._spark, self._name, self.kind, dict(self._pairs), schema)

    def csv(self, known_names: list[str]) -> tuple[Table, bool]:
        """The text, and whether it may be given types."""
        options = csv_options(self._arguments, self._pairs)
        is_typed = options.pop("infer_schema", True)
        return Table(self._spark, self._name, known_names, **options), is_typed

    def json_like(self, inferred: DataFrame, other: StructType) -> DataFrame:
        return self.by_itself(fitted_schema(inferred, self._renamed(other), not self._maps_members))

    def csv_like(self, other: StructType, widen: bool) -> DataFrame:
        other = self._renamed(other)
        table, is_typed = self.csv(other.names)
        if not table.has_header:
            table.types_of(other)
        positions = table.positions()
        types = {
            positions[table.fold(field.name)]: kind
            for field in other
            if is_typed and table.fold(field.name) in positions and field.dataType.typeName() not in _NOT_IN_CSV
            if isinstance((kind := type_of(field.dataType)).json, str) and kind.json != "string"
        }
        return table.typed(types | table.infer(list(types), types) if widen else types)


def _both_csv(left: _Side, right: _Side) -> tuple[DataFrame, DataFrame]:
    """A pair of columns gets the narrowest type that fits both, so that 1,5 equals 1.5 and tolerances apply."""
    (one, one_is_typed), (other, other_is_typed) = left.csv([]), right.csv([])
    positions = other.positions()
    partners = {
        position: positions[partner]
        for position, name in enumerate(one.columns)
        if one_is_typed and other_is_typed and (partner := other.fold(right.own_name(name))) in positions
    }
    theirs = other.candidates(list(partners.values()), {})
    sides = [(one, one.candidates(partners, {})), (other, {key: theirs[at] for key, at in partners.items()})]
    types = narrowest(sides)
    return one.typed(types), other.typed({partners[position]: name for position, name in types.items()})


def read_pair(spark: SparkSession, arguments: argparse.Namespace, widen: bool) -> tuple[DataFrame, DataFrame]:
    """Both tables. With ``widen``, a CSV column that the other side's type cannot hold gets its own."""
    left, right = _Side(spark, "left", arguments), _Side(spark, "right", arguments)
    if left.kind == right.kind == "csv":
        return _both_csv(left, right)
    leader, follower = sorted((left, right), key=lambda side: {"json": 1, "csv": 2}.get(side.kind, 0))
    leading = leader.by_itself()
    if follower.kind == "csv":
        following = follower.csv_like(leading.schema, widen)
        if leader.kind == "json":
            leading = leader.json_like(leading, following.schema)
    elif follower.kind == "json" and leader.kind != "json":
        following = follower.json_like(follower.by_itself(), leading.schema)
    else:
        following = follower.by_itself()
    return (leading, following) if leader is left else (following, leading)


def compare_pair(spark: SparkSession, arguments: argparse.Namespace, **options: Any) -> DiffResult:
    """Opens both tables and compares them, with the options of ``compare_dataframes``."""
    try:
        return compare_dataframes(*read_pair(spark, arguments, widen=False), **options)
    except Exception as error:
        # 2.5 in a CSV file against an integer is a difference. Looking for such values first would cost a pass.
        if MISFIT not in str(error):
            raise
        return compare_dataframes(*read_pair(spark, arguments, widen=True), **options)

"""Questions about types and schemas."""

from __future__ import annotations

from collections.abc import Iterator

from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from firesteel import _nested, conf
from firesteel._nested.recipes import type_in


def is_repeated(schema_field: StructField) -> bool:
    """Whether a field is an array."""
    return isinstance(schema_field.dataType, ArrayType)


def is_struct(schema_field: StructField) -> bool:
    """Whether a field is a struct."""
    return isinstance(schema_field.dataType, StructType)


def is_nullable(schema_field: StructField) -> bool:
    """Whether a field can be NULL."""
    return schema_field.nullable


def find_wider_type_for_two(t1: DataType, t2: DataType) -> str | None:
    """The type that Spark gives a union of the two when ANSI mode is off, or None if it has none."""
    left, right = (StructType([StructField("value", data_type)]).jsonValue() for data_type in (t1, t2))
    wider = _nested.ask("widen", left=left, right=right)
    return type_in(wider).simpleString() if wider else None


def find_common_type_for_fields(left_field: StructField, right_field: StructField) -> str | None:
    """The type to cast two fields to, or None if they have the same type already or no common one."""
    if left_field.dataType == right_field.dataType or is_repeated(left_field) != is_repeated(right_field):
        return None
    return find_wider_type_for_two(left_field.dataType, right_field.dataType)


def get_common_columns(left_schema: StructType, right_schema: StructType) -> dict[str, str | None]:
    """The columns that both schemas have, in the left one's order, with :func:`find_common_type_for_fields`."""
    right = {field.name: field for field in right_schema}
    return {
        left.name: find_common_type_for_fields(left, right[left.name]) for left in left_schema if left.name in right
    }


def flatten_schema(
    schema: StructType,
    explode: bool,
    struct_separator: str = conf.STRUCT_SEPARATOR,
    repetition_marker: str = conf.REPETITION_MARKER,
    map_marker: str = conf.MAP_MARKER,
    map_key: str = conf.MAP_KEY,
    map_value: str = conf.MAP_VALUE,
    keep_non_leaf_fields: bool = False,
) -> StructType:
    """A field for each leaf, under joined names that are never quoted. Only ``explode`` enters arrays and maps.

    A leaf can be NULL if anything around it can.
    """

    def children(field: StructField) -> list[StructField] | None:
        def child(suffix: str, data_type: DataType, nullable: bool, source: StructField = field) -> StructField:
            return StructField(field.name + suffix, data_type, field.nullable or nullable, source.metadata)

        parent = field.dataType
        if isinstance(parent, StructType):
            return [
                child(struct_separator + member.name, member.dataType, member.nullable, member) for member in parent
            ]
        if explode and isinstance(parent, ArrayType):
            return [child(repetition_marker, parent.elementType, parent.containsNull)]
        if explode and isinstance(parent, MapType):
            key = child(map_marker + map_key, parent.keyType, False)
            return [key, child(map_marker + map_value, parent.valueType, parent.valueContainsNull)]
        return None

    def flatten(fields: list[StructField]) -> Iterator[StructField]:
        for field in fields:
            inner = children(field)
            if inner is None or keep_non_leaf_fields:
                yield field
            yield from flatten(inner or [])

    return StructType(list(flatten(schema.fields)))

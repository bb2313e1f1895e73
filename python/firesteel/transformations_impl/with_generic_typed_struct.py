"""Structs of any shape as arrays of one type."""

from __future__ import annotations

from collections.abc import Iterable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from firesteel._nested import as_list
from firesteel.utils import quote, split_col_name

# The members of `value`, and their types.
_SLOTS = {
    "boolean": "boolean",
    "bytes": "binary",
    "date": "date",
    "float": "double",
    "int": "bigint",
    "string": "string",
    "timestamp": "timestamp",
}
_SLOT_OF_TYPE = {
    T.BooleanType: "boolean",
    T.BinaryType: "bytes",
    T.DateType: "date",
    T.FractionalType: "float",
    T.IntegralType: "int",
    T.TimestampType: "timestamp",
}

# Every decimal of this many digits comes back from a double unchanged.
_DOUBLE_DIGITS = 15

_LOSSLESS_JSON = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}


def with_generic_typed_struct(df: DataFrame, col_names: Iterable[str]) -> DataFrame:
    """Replaces each named struct with an array that has a ``key``, ``type`` and ``value`` for each member.

    ``value`` has a slot for each kind of value, and ``type`` names the one that is filled. What no other slot can hold
    without loss goes in ``string``, as JSON if it is nested. A struct inside another gives a new column.
    """
    columns = {}
    for col_name in as_list(col_names):
        names = split_col_name(col_name)
        data_type: T.DataType = df.schema
        for name in names:
            members = data_type.names if isinstance(data_type, T.StructType) else []
            if not isinstance(data_type, T.StructType) or name not in members:
                raise ValueError(f"{col_name} is not in the DataFrame: {quote(name)} is not one of {members}")
            data_type = data_type[name].dataType
        if not isinstance(data_type, T.StructType):
            raise AssertionError(f"{col_name} is {data_type.simpleString()}, and not a struct")
        struct = F.col(".".join(map(quote, names)))
        entries = F.array(*(_entry(struct.getField(member.name), member) for member in data_type))
        columns[".".join(names)] = (
            F.when(struct.isNotNull(), entries) if df.select(struct).schema[0].nullable else entries
        )
    return df.withColumns(columns)


def _entry(value: Column, member: T.StructField) -> Column:
    def filling(slot: str, content: Column) -> Column:
        slots = ((content if name == slot else F.lit(None)).cast(sql).alias(name) for name, sql in _SLOTS.items())
        return F.struct(F.lit(member.name).alias("key"), F.lit(slot).alias("type"), F.struct(*slots).alias("value"))

    data_type = member.dataType
    if isinstance(data_type, (T.StructType, T.ArrayType, T.MapType)):
        return filling("string", F.to_json(value, _LOSSLESS_JSON))
    entry = filling(
        next((slot for kind, slot in _SLOT_OF_TYPE.items() if isinstance(data_type, kind)), "string"), value
    )
    if isinstance(data_type, T.DecimalType) and data_type.precision > _DOUBLE_DIGITS:
        significant_digits = F.regexp_replace(value.cast("string"), r"^[-0.]+|[0.]*(E.*)?$|\.", "")
        return F.when(F.length(significant_digits) > _DOUBLE_DIGITS, filling("string", value)).otherwise(entry)
    return entry

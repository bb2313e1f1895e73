"""Fits the schema that Spark infers for JSON to another table's.

JSON has no order of members, no width of numbers and no dates, so those are no differences. A type is taken over only
if it holds every value unchanged, since Spark's reader would round a decimal or cut a timestamp without a word.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame
    from pyspark.sql.types import StructType

    Test = Callable[[Column], Column]

# The names that lead to a field of the other table.
Route = tuple[str, ...]

_NUMBERS = ("byte", "short", "integer", "long", "float", "double", "decimal")
_TIME = r"^[-+]?\d{4,}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?%s)?$"
_SPELLINGS = {
    "date": r"^[-+]?\d{4,}-\d\d-\d\d$",
    "timestamp": (_TIME % r"(Z|[-+]\d\d:\d\d)?").replace("T", "[T ]"),
    "timestamp_ntz": (_TIME % "").replace("T", "[T ]"),
    "binary": r"^[A-Za-z0-9+/]*={0,2}$",
    # A column with a NaN or an infinity, which JSON has to quote, is inferred as text.
    "float": r"^(NaN|-?Infinity|-?\d+(\.\d+)?([eE][-+]?\d+)?)$",
    "daytimeinterval": "^INTERVAL ",
    "yearmonthinterval": "^INTERVAL ",
}
_SPELLINGS["double"] = _SPELLINGS["float"]


def _member(struct: Any, name: str) -> Any:
    """The member of that name, or else the one that differs only in case."""
    matches = [field for field in struct if field.name.lower() == name.lower()]
    return next((field for field in matches if field.name == name), matches[0] if matches else None)


def _holds(found: Any, wanted: Any) -> Test:
    """Whether a value inferred as ``found`` is the same when read as ``wanted``."""
    from pyspark.sql import functions as F

    have, want = found.typeName(), wanted.typeName()
    if have == want != "decimal" or (have in _NUMBERS and want in ("float", "double")):
        return lambda value: F.lit(True)
    if have == "string" and want in _SPELLINGS:
        return lambda value: value.rlike(_SPELLINGS[want])
    if have in _NUMBERS and want == "decimal":
        limit = 10.0 ** (wanted.precision - wanted.scale)
        return lambda value: (F.abs(value.cast("double")) <= limit) & (F.round(value, wanted.scale) == value)
    if have == "long" and want in _NUMBERS:
        limit = {"byte": 2**7, "short": 2**15, "integer": 2**31}[want]
        return lambda value: value.between(-limit, limit - 1)
    return lambda value: value.isNull()


def _tests(found: Any, wanted: Any, route: Route) -> Iterator[tuple[Route, Test]]:
    from pyspark.sql import functions as F

    def in_member(name: str, test: Test) -> Test:
        return lambda value: test(value[name])

    def in_elements(test: Test) -> Test:
        return lambda value: F.forall(value, test)

    kinds = (found.typeName(), wanted.typeName())
    if kinds == ("array", "array"):
        yield from ((at, in_elements(test)) for at, test in _tests(found.elementType, wanted.elementType, (*route, "")))
    elif kinds == ("struct", "struct"):
        for field in wanted:
            if member := _member(found, field.name):
                for at, test in _tests(member.dataType, field.dataType, (*route, field.name)):
                    yield at, in_member(member.name, test)
    elif kinds == ("struct", "map"):
        # A map is taken over whole or not at all.
        for member in found:
            yield from (
                (route, in_member(member.name, test)) for _, test in _tests(member.dataType, wanted.valueType, ())
            )
            if _fitted(member.dataType, wanted.valueType, (), (), True) != wanted.valueType:
                yield route, lambda value: F.lit(False)
    else:
        yield route, _holds(found, wanted)


def _fitted(found: Any, wanted: Any, route: Route, misfits: Collection[Route], adds_absent: bool) -> Any:
    from pyspark.sql.types import ArrayType, StructField, StructType

    kinds = (found.typeName(), wanted.typeName())
    if kinds == ("array", "array"):
        element = _fitted(found.elementType, wanted.elementType, (*route, ""), misfits, adds_absent)
        return ArrayType(element)
    if kinds != ("struct", "struct"):
        return found if route in misfits else wanted
    fields = {}
    for field in wanted:
        if member := _member(found, field.name):
            fitted = _fitted(member.dataType, field.dataType, (*route, field.name), misfits, adds_absent)
            fields[member.name] = StructField(member.name, fitted)
        elif adds_absent:
            # Writers leave out a member that is NULL.
            fields[field.name] = StructField(field.name, field.dataType)
    return StructType([*fields.values(), *(member for member in found if member.name not in fields)])


def fitted_schema(inferred: DataFrame, wanted: StructType, adds_absent: bool) -> StructType:
    """The schema of ``inferred``, in the order and with the types of ``wanted`` wherever the values allow."""
    from pyspark.sql import functions as F

    wanted = _nullable(wanted)
    tests = list(_tests(inferred.schema, wanted, ()))
    rows = inferred.select(F.struct("*").alias("row"))
    results = rows.agg(*(F.bool_and(test(F.col("row"))) for _, test in tests)).collect()[0] if tests else []
    misfits = {route for (route, _), holds in zip(tests, results) if holds is False}
    schema: StructType = _fitted(inferred.schema, wanted, (), misfits, adds_absent)
    return schema


def _nullable(data_type: Any) -> Any:
    from pyspark.sql.types import ArrayType, MapType, StructField, StructType

    if isinstance(data_type, StructType):
        return StructType([StructField(field.name, _nullable(field.dataType)) for field in data_type])
    if isinstance(data_type, MapType):
        return MapType(data_type.keyType, _nullable(data_type.valueType))
    return ArrayType(_nullable(data_type.elementType)) if isinstance(data_type, ArrayType) else data_type

"""Seeded random schemas and values, with NULLs at every level. Values come from small pools, so that they collide."""

import datetime as dt
from decimal import Decimal

from pyspark.sql import types as T

UTC = dt.timezone.utc

# -0.0 and NaN are left out where Spark's own maps would choke on them as keys.
KEY_POOLS = [
    (T.IntegerType(), [0, 1, -1, 7, 2**31 - 1, -(2**31)]),
    (T.StringType(), ["", "a", "A", " a", "b", "NULL", "größe", "x" * 40, "x" * 40 + "y"]),
    (T.LongType(), [0, 1, 2**53, 2**53 + 1, -(2**63), 2**63 - 1]),
    (T.DateType(), [dt.date(1970, 1, 1), dt.date(1969, 12, 31), dt.date(2024, 2, 29), dt.date(1900, 1, 1)]),
]
POOLS = dict(
    [
        *KEY_POOLS,
        (T.BooleanType(), [True, False]),
        (T.ByteType(), [0, 1, -128, 127]),
        (T.ShortType(), [0, 256, -(2**15)]),
        (T.FloatType(), [0.0, -0.0, 1.5, -2.25, float("nan"), float("inf")]),
        (T.DoubleType(), [0.0, -0.0, 0.1, 1e300, -5e-324, float("nan"), float("-inf")]),
        (T.DecimalType(7, 2), [Decimal(text) for text in ("0.00", "0.01", "-99999.99", "12.50")]),
        (T.DecimalType(18, 4), [Decimal(text) for text in ("0.0000", "-0.0001", "99999999999999.9999")]),
        (T.DecimalType(38, 10), [Decimal(text) for text in ("0E-10", "-1E-10", "1.28E-8", "-" + "9" * 17 + ".5")]),
        (T.BinaryType(), [b"", b"\x00", b"\x00\x00", b"\xff\xfe"]),
        (
            T.TimestampType(),
            [dt.datetime(2024, 10, 27, hour, 30, 0, micros, UTC) for hour in (0, 1) for micros in (0, 1)],
        ),
        (T.TimestampNTZType(), [dt.datetime(1969, 12, 31, 23, 59, 59, 999999), dt.datetime(2024, 3, 31, 2, 30)]),
        (T.DayTimeIntervalType(), [dt.timedelta(0), dt.timedelta(microseconds=-1), dt.timedelta(days=400)]),
    ]
)


def random_type(rng, depth=3):
    kind = rng.choice(["leaf", "leaf", "struct", "array", "map"]) if depth else "leaf"
    if kind == "struct":
        return random_struct(rng, rng.randint(1, 3), depth - 1)
    if kind == "array":
        return T.ArrayType(random_type(rng, depth - 1))
    if kind == "map":
        return T.MapType(rng.choice(KEY_POOLS)[0], random_type(rng, depth - 1))
    return rng.choice(list(POOLS))


def random_struct(rng, width, depth=3):
    return T.StructType([T.StructField(f"f{position}", random_type(rng, depth)) for position in range(width)])


def random_value(rng, data_type, null_share=0.15):
    """A struct is a tuple, an array a list and a map a dict."""
    if rng.random() < null_share:
        return None
    if isinstance(data_type, T.StructType):
        return tuple(random_value(rng, field.dataType) for field in data_type)
    if isinstance(data_type, T.ArrayType):
        return [random_value(rng, data_type.elementType) for _ in range(rng.randint(0, 3))]
    if isinstance(data_type, T.MapType):
        keys = rng.sample(POOLS[data_type.keyType], rng.randint(0, 3))
        return {key: random_value(rng, data_type.valueType) for key in keys}
    return rng.choice(POOLS[data_type])


def random_rows(rng, schema, count):
    return [random_value(rng, schema, null_share=0) for _ in range(count)]


def mutated(rng, value, data_type):
    """The value with one part, at any depth, drawn again. Its lists and maps may also come back in another order."""
    if not value or rng.random() < 0.15:
        return random_value(rng, data_type)
    if isinstance(data_type, T.StructType):
        at = rng.randrange(len(value))
        return (*value[:at], mutated(rng, value[at], data_type[at].dataType), *value[at + 1 :])
    if isinstance(data_type, T.ArrayType):
        if rng.random() < 0.3:
            return rng.sample(value, len(value))
        at = rng.randrange(len(value))
        return [*value[:at], mutated(rng, value[at], data_type.elementType), *value[at + 1 :]]
    if isinstance(data_type, T.MapType):
        key = rng.choice(list(value))
        return dict(reversed({**value, key: mutated(rng, value[key], data_type.valueType)}.items()))
    return random_value(rng, data_type)

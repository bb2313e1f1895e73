"""Schemas to and from text."""

from __future__ import annotations

import json

from pyspark.sql import types as T

from firesteel.exceptions import SparkSessionNotStarted
from firesteel.utils import get_instantiated_spark_session


def schema_from_json(json_string: str) -> T.StructType:
    """The schema that Spark's JSON describes."""
    return T.StructType.fromJson(json.loads(json_string))


def schema_from_simple_string(schema_string: str) -> T.DataType:
    """The type that a text such as ``a int, b array<string>`` describes. Spark parses it, so it needs a session."""
    try:
        get_instantiated_spark_session()
    except SparkSessionNotStarted as error:
        raise AssertionError(str(error)) from None
    return T._parse_datatype_string(schema_string)


def schema_to_json(schema: T.DataType) -> str:
    """Spark's JSON for a type, on one line."""
    return schema.json()


def schema_to_pretty_json(schema: T.DataType) -> str:
    """Spark's JSON for a type, indented and with sorted keys."""
    return json.dumps(schema.jsonValue(), indent=2, sort_keys=True)


def schema_to_simple_string(schema: T.DataType) -> str:
    """A type as Spark prints it, such as ``struct<a:int>``."""
    return schema.simpleString()

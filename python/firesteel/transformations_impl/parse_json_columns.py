"""Columns of JSON text as typed values."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from firesteel._hosts import is_connect
from firesteel._nested import as_list
from firesteel.exceptions import AnalysisException, IllegalArgumentException
from firesteel.schema_utils import schema_from_simple_string
from firesteel.utils import split_col_name

_ON_MALFORMED = ("warn", "error", "null")

# Spark's reader takes these numbers, which Python's `json` writes too, but the functions that check a text do not.
_NON_FINITE = "NaN|[+-]?Infinity|[+-]INF"

# Those functions take a raw tab or line break in a string, so the reader must too.
_READER_OPTIONS = {"allowUnquotedControlChars": "true"}

# Spark Connect cannot infer from a DataFrame, so the distinct texts go through the client, up to this much.
_MAX_CONNECT_CHARACTERS = 16 << 20


def parse_json_columns(
    df: DataFrame,
    columns: str | Iterable[str] | Mapping[str, str],
    sampling_ratio: float = 1.0,
    on_malformed: str = "warn",
) -> DataFrame:
    """Parses columns of JSON objects, arrays or scalars, whose types it infers at once by Spark's rules.

    ``columns`` is a name, several, or ``{source: target}``. A target that exists is replaced, and a new one comes last.
    The types are inferred from a share of the rows, ``sampling_ratio``. Text that is not one JSON value gives NULL, and
    ``on_malformed`` says what else happens if those rows have any: ``warn``, ``error``, or nothing for ``null``.
    """
    if on_malformed not in _ON_MALFORMED:
        raise IllegalArgumentException(f'on_malformed is "{on_malformed}": use {", ".join(_ON_MALFORMED)}')
    if not 0 < sampling_ratio <= 1:
        raise IllegalArgumentException(f"sampling_ratio is {sampling_ratio}: use a number above 0, up to 1")
    targets = (
        columns if isinstance(columns, Mapping) else {name: ".".join(split_col_name(name)) for name in as_list(columns)}
    )
    sample = df if sampling_ratio == 1 else df.sample(fraction=sampling_ratio, seed=0)
    parsed = {}
    for source, target in targets.items():
        text = F.col(source)
        if not isinstance(found := df.select(text).schema[0].dataType, (T.StringType, T.NullType)):
            raise AnalysisException(f"{source} is {found.simpleString()}, and not a string of JSON")
        # Spark's reader wants an object at the top. It ignores what follows a value, but no text can both close the
        # object early and close the array early.
        finite = F.regexp_replace(text, _NON_FINITE, " 0 ")
        is_one_value = F.json_array_length(F.concat(F.lit("["), finite, F.lit("]"))).eqNullSafe(1)
        is_json = is_one_value & F.json_object_keys(_in_object(finite)).isNotNull()
        if on_malformed != "null":
            _report(sample.where(text.isNotNull() & ~is_json).count(), source, on_malformed)
        document = F.when(is_json, _in_object(text))
        schema = T.StructType([T.StructField("value", _infer(sample, document, source))])
        parsed[target] = F.from_json(document, schema, _READER_OPTIONS).getField("value")
    return df.withColumns(parsed)


def _in_object(text: Column) -> Column:
    return F.concat(F.lit('{"value":'), text, F.lit("}"))


def _report(malformed: int, source: str, on_malformed: str) -> None:
    if malformed and on_malformed == "error":
        raise ValueError(f"{source} is not valid JSON in {malformed} of the rows read")
    if malformed:
        warnings.warn(f"{source} is not valid JSON in {malformed} of the rows read. They give NULL", stacklevel=3)


def _infer(df: DataFrame, document: Column, source: str) -> T.DataType:
    spark = df.sparkSession
    documents = df.select(document.alias("document")).dropna()
    schema: Any
    if is_connect(spark):
        distinct = documents.distinct()
        if (distinct.agg(F.sum(F.length("document"))).collect()[0][0] or 0) > _MAX_CONNECT_CHARACTERS:
            raise IllegalArgumentException(
                f"{source} has over {_MAX_CONNECT_CHARACTERS >> 20} MB of distinct JSON, which is the most that can be "
                "inferred from under Spark Connect. Lower sampling_ratio"
            )
        together = "[" + ",".join(["{}", *(row[0] for row in distinct.collect())]) + "]"
        schema = schema_from_simple_string(
            spark.range(1).select(F.schema_of_json(together, _READER_OPTIONS).alias("type")).collect()[0][0]
        )
        schema = schema.elementType
    else:
        jvm: Any = spark._jvm
        texts = getattr(documents._jdf, "as")(jvm.org.apache.spark.sql.Encoders.STRING())
        schema = DataFrame(spark.read.options(**_READER_OPTIONS)._jreader.json(texts), spark).schema
    has_value = isinstance(schema, T.StructType) and "value" in schema.names
    return schema["value"].dataType if has_value else T.StringType()

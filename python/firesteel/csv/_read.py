"""CSV as a DataFrame: text from Spark's reader, and types only where every value has them."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from firesteel import _native
from firesteel._native import Json
from firesteel.csv._sample import check_types, layout_options
from firesteel.csv._scan import scan
from firesteel.exceptions import AnalysisException, IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import DataType, StructType

# In the error about a value that its column's type cannot hold.
MISFIT = ", which does not fit "


class Type(NamedTuple):
    """A type in Spark's JSON. ``is_plain`` says that every value is known to be spelled as Spark would."""

    json: Any
    is_plain: bool = False


_TEXT = Type("string")

# By the position of the column.
Types = dict[int, Type]
# For each column, narrowest first: a type, and the SQL aggregate that says whether all values have it.
Checks = dict[int, dict[Type, str]]


def type_of(data_type: DataType) -> Type:
    """One of Spark's types, with every kind of string as plain text."""
    return _TEXT if data_type.typeName() in ("string", "char", "varchar") else Type(data_type.jsonValue())


class Table:
    """CSV files, read as text, that can be given types. ``read`` describes the options."""

    def __init__(
        self,
        spark: SparkSession,
        path: str | os.PathLike[str],
        known_names: Collection[str] = (),
        *,
        encoding: str = "utf-8",
        delimiter: str | None = None,
        escape: str | None = None,
        header: bool | None = None,
        skip_rows: int | None = None,
        decimal: str | None = None,
        day_first: bool | None = None,
        date_format: str | None = None,
        null_value: str | None = None,
        trim: bool = False,
        keep_empty_rows: bool = False,
        lenient_encoding: bool = False,
    ) -> None:
        if not hasattr(type(spark), "createDataFrame"):
            raise TypeError(f"spark must be a SparkSession, not {type(spark).__name__}")
        switches = {"trim": trim, "keep_empty_rows": keep_empty_rows, "lenient_encoding": lenient_encoding}
        check_types(bool, day_first=day_first, **switches)
        check_types(str, date_format=date_format, null_value=null_value)
        if decimal not in (None, ".", ","):
            raise IllegalArgumentException(f'decimal is {decimal!r}: use "." or ","')
        self.name = os.fspath(path)
        layout = layout_options(encoding, delimiter, escape, header, skip_rows)
        self._text = scan(spark, self.name, layout, switches | {"null_value": null_value}, known_names)
        self._is_case_sensitive = str(spark.conf.get("spark.sql.caseSensitive")).lower() == "true"
        self.columns = self._text.columns
        self.has_header: bool = self._text.layout["header"]
        self.delimiter: str = self._text.layout["delimiter"]
        self._spelling = {"decimal": decimal, "day_first": day_first, "date_format": date_format}
        self._null_value = null_value

    def fold(self, name: str) -> str:
        """The form in which the session compares names."""
        return name if self._is_case_sensitive else name.lower()

    def positions(self) -> dict[str, int]:
        """Where each folded name is."""
        return {self.fold(name): position for position, name in enumerate(self.columns)}

    def types_of(self, schema: StructType) -> Types:
        """Places a schema's fields: by name under a header, and otherwise by position, which names the columns."""
        if not self.has_header:
            if len(schema) != len(self.columns):
                raise AnalysisException(
                    f"The schema has {len(schema)} columns, but {self.name} has {len(self.columns)}"
                )
            self.columns = list(schema.names)
            return {position: type_of(field.dataType) for position, field in enumerate(schema)}
        positions = self.positions()
        if missing := [name for name in schema.names if self.fold(name) not in positions]:
            raise AnalysisException(f"`{missing[0]}` is not in {self.name}, which has {', '.join(self.columns)}")
        return {positions[self.fold(field.name)]: type_of(field.dataType) for field in schema}

    def _ask(self, request: str, types: Types) -> Any:
        kinds = (types.get(position, _TEXT) for position in range(len(self.columns)))
        fields = [{"name": "", "type": kind.json, "metadata": {"is_plain": kind.is_plain}} for kind in kinds]
        columns: Json = self._spelling | {"name": self.name, "columns": self.columns, "rows": self._text.sampled_rows}
        columns |= {"delimiter": self.delimiter, "null_value": self._null_value}
        return _native.call({"csv": {request: {"columns": columns, "schema": {"fields": fields}}}})["value"]

    def candidates(self, positions: Collection[int], preferred: Types) -> Checks:
        """The types that the sample leaves open for some columns, after any preferred one."""
        found = self._ask("candidates", preferred)
        for note in filter(None, (found[position]["note"] for position in positions)):
            warnings.warn(note, stacklevel=4)
        return {
            position: {Type(check["data_type"], check["is_plain"]): check["sql"] for check in found[position]["checks"]}
            for position in positions
        }

    def check(self, aggregates: Sequence[str]) -> list[bool | None]:
        """Runs checks over every row. One gives None if its column is empty."""
        return list(self._text.frame.selectExpr(*aggregates).collect()[0]) if aggregates else []

    def infer(self, positions: Collection[int], preferred: Types | None = None) -> Types:
        """The first type, for those of some columns that have one, that fits every value."""
        return narrowest([(self, self.candidates(positions, preferred or {}))])

    def typed(self, types: Types) -> DataFrame:
        """The DataFrame. A value that does not fit its type fails the job that reads it."""
        return self._text.frame.selectExpr(*self._ask("convert", types)).toDF(*self.columns)


def narrowest(sides: Sequence[tuple[Table, Checks]]) -> Types:
    """For each key of the checks, the first type that fits all the tables."""
    shared = {
        key: [name for name in names if all(name in checks[key] for _, checks in sides)]
        for key, names in sides[0][1].items()
    }
    chosen: Types = {}
    # The sample is nearly always right, so a second pass for the wider types is rare.
    for wave in (slice(0, 1), slice(1, None)):
        tried = [(key, name) for key, names in shared.items() for name in names[wave]]
        results = [table.check([checks[key][name] for key, name in tried]) for table, checks in sides]
        for (key, name), fits in zip(tried, zip(*results)):
            if key in shared and False not in fits:
                del shared[key]
                if True in fits:
                    chosen[key] = name
    return chosen


def read(
    spark: SparkSession,
    path: str | os.PathLike[str],
    schema: StructType | str | None = None,
    infer_schema: bool = False,
    **options: Any,
) -> DataFrame:
    """Reads CSV with Spark's own reader, in the layout that a sample finds.

    A row of the wrong width, a quote that is never closed and a value that does not fit its type are errors.

    Args:
        spark: The session.
        path: A file, a folder or a glob. Files may differ in layout and in the order of their columns.
        schema: Types for some or all columns, by name. Without a header it also names them, by position.
        infer_schema: Give each other column the narrowest type that fits every value. This reads the files once.
            Otherwise they are strings.
        **options: ``encoding``, ``delimiter``, ``escape``, ``header`` and ``skip_rows`` as for ``sample``, and:

            - ``decimal``: the decimal mark, "." or ",". Detected by default.
            - ``day_first``: whether 01/02/2024 is in February. Detected by default.
            - ``date_format``: a Spark datetime pattern, for spellings that are not recognised.
            - ``null_value``: text that stands for NULL, besides an empty field.
            - ``trim``: drop the spaces around unquoted text.
            - ``keep_empty_rows``: read a row of nothing but delimiters as NULLs, rather than skip it.
            - ``lenient_encoding``: accept U+FFFD, which also stands for bytes that are not of the encoding.
    """
    check_types(bool, infer_schema=infer_schema)
    if isinstance(schema, str):
        schema = spark.createDataFrame([], schema).schema
    elif schema is not None and not hasattr(schema, "fields"):
        raise TypeError(f"schema must be a StructType or a string such as 'id INT', not {type(schema).__name__}")
    table = Table(spark, path, schema.names if schema else (), **options)
    types = table.types_of(schema) if schema else {}
    if infer_schema:
        types |= table.infer([position for position in range(len(table.columns)) if position not in types])
    return table.typed(types)

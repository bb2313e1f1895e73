"""pandas frames as rows and types of PostgreSQL, and back."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import psycopg
import pyarrow as pa

from firesteel.airflow import _catalog, _types
from firesteel.airflow._transfer import suits_csv
from firesteel.exceptions import AnalysisException

# By the column's type and not its values, so that all chunks agree and a NULL does not turn integers into floats.
_DTYPES = {
    "bool": "boolean",
    "int2": "Int16",
    "int4": "Int32",
    "int8": "Int64",
    "float4": "float32",
    "float8": "float64",
    "text": "string",
    "varchar": "string",
    "bpchar": "string",
    "timestamp": "datetime64[us]",
    "timestamptz": "datetime64[us, UTC]",
}
_DTYPES_BY_OID = {psycopg.postgres.types[name].oid: dtype for name, dtype in _DTYPES.items()}

# Arrow converts an object column exactly if its values are all of one of these classes.
_PLAIN = (str, bool, int, float, datetime.date)


def frame_of(description: Sequence[psycopg.Column], rows: Sequence[tuple[Any, ...]]) -> pd.DataFrame:
    """The rows of a query as a frame."""
    columns = zip(*rows) if rows else [()] * len(description)
    return pd.DataFrame(
        {
            column.name: pd.Series(list(values), dtype=_DTYPES_BY_OID.get(column.type_code, object))
            for column, values in zip(description, columns)
        }
    )


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its index as its leading columns."""
    if frame.index.names != [None]:
        return frame.reset_index(allow_duplicates=True)
    if "id" not in frame.columns:
        return frame.reset_index(names="id")
    return frame if pd.api.types.is_integer_dtype(frame.index) else frame.reset_index()


def names_of(frame: pd.DataFrame) -> list[str]:
    """The frame's column names, as PostgreSQL will have them."""
    return _catalog.checked_names("column", map(str, frame.columns))


def inferred_type(name: str, column: pd.Series) -> str:
    """The SQL type that holds a column's values."""
    try:
        if column.dtype != object:
            return _types.sql_type(pa.array(column).type)
        kinds = {_types.sql_type_of_value(value) for value in _values(column)} - {None}
    except (pa.ArrowException, TypeError) as error:
        raise AnalysisException(f"column {name!r} has no type in PostgreSQL ({error}): give it one in dtype") from None
    if (common := _types.common_type(kinds)) is None:
        raise AnalysisException(f"column {name!r} mixes {sorted(map(str, kinds))}: give it a type in dtype")
    return common


def _fitted(column: pd.Series, sql_type: str) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if isinstance(column.dtype, pd.DatetimeTZDtype) and _catalog.is_wall_clock(sql_type):
        return column.dt.tz_localize(None)
    # pandas makes floats of integers that have a gap.
    is_integer = sql_type in ("smallint", "integer", "bigint")
    if is_integer and column.dtype.kind == "f" and ((whole := column.dropna()) % 1 == 0).all():
        return column.astype("Int64") if (whole.abs() < 2**63).all() else column
    return column


def _fitted_columns(frame: pd.DataFrame, types: Mapping[str, str]) -> list[pd.Series]:
    return [_fitted(column, types[str(name)]) for name, column in frame.items()]


def _is_plain(column: pd.Series) -> bool:
    classes = set(map(type, column.dropna())) if column.dtype == object else set()
    return len(classes) <= 1 and classes.issubset(_PLAIN)


def arrow_columns(frame: pd.DataFrame, types: Mapping[str, str]) -> list[pa.Array] | None:
    """The frame's columns for a table of these types, or None if some values need psycopg to spell them."""
    columns = _fitted_columns(frame, types)
    if not all(map(_is_plain, columns)) or any(_catalog.is_json(types[str(name)]) for name in frame.columns):
        return None
    try:
        arrays = [pa.array(column, from_pandas=True) for column in columns]
    except (pa.ArrowException, OverflowError):
        return None
    return arrays if all(suits_csv(array.type) for array in arrays) else None


def rows_of(frame: pd.DataFrame, types: Mapping[str, str]) -> Iterator[tuple[Any, ...]]:
    """The frame's rows as Python values, for a table of these types."""
    return zip(*map(_values, _fitted_columns(frame, types)))


def _values(column: pd.Series) -> list[Any]:
    """Python's values, with None for whatever pandas counts as missing."""
    return [None if is_missing else _from_numpy(value) for value, is_missing in zip(column, column.isna())]


def _from_numpy(value: Any) -> Any:
    if not isinstance(value, (np.generic, np.ndarray)):
        return value
    # Nanoseconds would come out as integers.
    return (value.astype(f"{value.dtype.kind}8[us]") if value.dtype.kind in "mM" else value).tolist()

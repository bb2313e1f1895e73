"""Moves rows between Arrow and PostgreSQL.

Spark's executors are sent this module by value. It imports only psycopg and pyarrow, so that they need nothing else.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.csv
from psycopg.sql import SQL, Composable, Composed, Identifier

BATCH_ROWS = 10_000


def copy_statement(table: Composable, names: Iterable[str], form: str = "text") -> Composed:
    """The COPY that fills these columns."""
    columns = SQL(", ").join(map(Identifier, names))
    return SQL("COPY {} ({}) FROM STDIN (FORMAT {})").format(table, columns, SQL(form))


def limit_lock_wait(connection: psycopg.Connection[Any], seconds: int) -> None:
    """Ends this transaction's waits for a lock after a time, unless the connection has a limit of its own."""
    connection.execute(
        "SELECT set_config('lock_timeout', %s, true) WHERE current_setting('lock_timeout') = '0'", [f"{seconds}s"]
    )


def suits_csv(kind: pa.DataType) -> bool:
    """Whether Arrow's CSV writer spells this type as PostgreSQL reads it."""
    kinds = ("null", "boolean", "integer", "floating", "decimal", "string", "large_string", "date", "timestamp")
    return any(getattr(pa.types, f"is_{name}")(kind) for name in kinds)


def _in_utc(column: pa.Array) -> pa.Array:
    """Arrow would drop the seconds of an old zone's offset."""
    is_zoned = pa.types.is_timestamp(column.type) and column.type.tz
    return column.cast(pa.timestamp(column.type.unit, "UTC")) if is_zoned else column


def copy_columns(cursor: psycopg.Cursor[Any], table: Composable, names: Sequence[str], columns: Sequence[Any]) -> None:
    """Adds the rows of some Arrow arrays to a table, without making Python objects of them where their types allow."""
    rows = pa.table([_in_utc(column) for column in columns], names=names)
    is_csv = all(map(suits_csv, rows.schema.types))
    with cursor.copy(copy_statement(table, names, "csv" if is_csv else "text")) as copy:
        for batch in rows.to_batches(BATCH_ROWS):
            if is_csv:
                text = pa.BufferOutputStream()
                pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
                copy.write(text.getvalue().to_pybytes())
            else:
                for row in zip(*(column.to_pylist() for column in batch.columns)):
                    copy.write_row(row)


def write_partition(
    login: dict[str, Any], table: Composable, names: Sequence[str], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Stages one partition in one transaction, and gives that transaction's number and its count of rows."""
    rows = 0
    with psycopg.connect(**login) as connection, connection.cursor() as cursor:
        for batch in batches:
            copy_columns(cursor, table, names, batch.columns)
            rows += batch.num_rows
        [(attempt,)] = cursor.execute("SELECT txid_current()").fetchall()
    yield pa.RecordBatch.from_pydict({"attempt": [attempt], "rows": [rows]})


def read_partition(
    login: dict[str, Any], snapshot: str, query: Composed, schema: pa.Schema
) -> Iterator[list[pa.Array]]:
    """The columns of a query's rows as another transaction's snapshot shows them, a batch at a time."""
    with psycopg.connect(**login) as connection:
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        connection.execute(SQL("SET TRANSACTION SNAPSHOT {}").format(snapshot))
        # A DROP that waits for the driver's lock holds this read up in turn, and PostgreSQL cannot see that cycle.
        limit_lock_wait(connection, 300)
        with connection.cursor("firesteel", binary=True) as cursor:
            cursor.execute(query)
            while rows := cursor.fetchmany(BATCH_ROWS):
                yield [_array(field, values) for field, values in zip(schema, zip(*rows))]


def _array(field: pa.Field, values: Sequence[Any]) -> pa.Array:
    try:
        return pa.array(values, field.type)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise ValueError(f"column {field.name!r} has a value that Spark's {field.type} cannot hold: {error}") from None

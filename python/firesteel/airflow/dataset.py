"""One table of PostgreSQL."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import psycopg
import sqlalchemy as sa
from airflow.providers.postgres.hooks.postgres import PostgresHook
from psycopg.rows import RowFactory, dict_row, tuple_row
from psycopg.sql import SQL
from sqlalchemy.orm import Session

from firesteel.airflow import _catalog, _reflection
from firesteel.airflow._reflection import Dtype
from firesteel.airflow._target import Mode, chosen_mode
from firesteel.airflow.writer import PostgresDatasetWriter

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame, SparkSession

_ROWS_A_FETCH = 2_000


class PostgresDataset(PostgresHook):
    """A table, to read and write as rows, pandas frames or Spark DataFrames. Creating one opens no connection.

    Args:
        name: The table's exact name, without quotes.
        schema: Its schema. By default, the connection's search path decides.
        *args: For ``PostgresHook``.
        **kwargs: For ``PostgresHook``, such as ``postgres_conn_id`` and ``database``.
    """

    template_fields: Sequence[str] = ("name", "pg_schema", "postgres_conn_id")

    def __init__(self, name: str, schema: str | None = None, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.name = name
        self.pg_schema = schema
        self._given_connection = kwargs.get("connection")
        self._mapped: dict[tuple[str, ...], type[Any]] = {}

    def __repr__(self) -> str:
        return f"PostgresDataset({self.name!r}, {self.pg_schema!r}, postgres_conn_id={self.get_conn_id()!r})"

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle holds nothing that was opened or looked up, such as the password."""
        state = {name: value for name, value in vars(self).items() if name not in ("engine", "connection_extra_lower")}
        return state | {"conn": None, "_connection": self._given_connection, "_mapped": {}, "_log": None}

    def connect(self) -> psycopg.Connection[Any]:
        """A new psycopg connection, whose rows are tuples."""
        connection = self.get_conn()
        assert isinstance(connection, psycopg.Connection), "PostgresHook uses psycopg 3 wherever SQLAlchemy 2 is"
        connection.row_factory = tuple_row
        # A write that has waited for its turn must see what the one before it committed.
        connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        if connection.info.encoding != "utf-8":
            connection.execute("SET client_encoding TO 'UTF8'")
            connection.commit()
        return connection

    @functools.cached_property
    def engine(self) -> sa.Engine:
        """A SQLAlchemy engine. It connects through the hook, so its URL holds no password."""
        return sa.create_engine(
            "postgresql+psycopg://", creator=self.connect, poolclass=sa.NullPool, use_native_hstore=False
        )

    def get_session(self) -> Session:
        """A new SQLAlchemy session. Close it, since an open one keeps its tables from being replaced."""
        return Session(self.engine)

    def reflect(self, force: bool = False, primary_key: str | Sequence[str] | None = None) -> type[Any]:
        """A SQLAlchemy mapped class for the table, kept until this dataset writes or ``force`` is set.

        ``primary_key`` names unique columns to stand for the key. A table without a key needs none, but a view does.
        """
        key = (primary_key,) if isinstance(primary_key, str) else tuple(primary_key or ())
        if force or key not in self._mapped:
            with self.engine.connect() as connection:
                self._mapped[key] = _reflection.mapped_class(connection, self._existing(connection), list(key))
        return self._mapped[key]

    def forget_reflection(self) -> None:
        """Makes the next ``reflect`` look at the table again."""
        self._mapped.clear()

    def read_dtype(self, force: bool = False, primary_key: str | None = None) -> list[sa.Column[Any]]:
        """The table's columns in order, with their types, defaults, NOT NULL and primary key, for use in another table.

        ``primary_key`` marks that column as the key instead. ``force`` has no effect, since nothing is cached.
        """
        with self.engine.connect() as connection:
            return _reflection.portable_columns(connection, self._existing(connection), primary_key)

    def write_dtype(self, dtype: Dtype) -> None:
        """Replaces the table with an empty one. ``get_writer(dtype=...)`` keeps the old until the new is full."""
        with self.get_writer(dtype=dtype):
            pass

    def iter_rows(
        self, head: int | None = None, force: bool = False, primary_key: str | None = None
    ) -> Iterator[dict[str, Any]]:
        """Streams the rows, or ``head`` of them, in any order. ``force`` and ``primary_key`` have no effect."""
        with self._cursor(dict_row, head) as cursor:
            while rows := cursor.fetchmany(_ROWS_A_FETCH):
                yield from rows

    def get_dataframe(self) -> pd.DataFrame:
        """The whole table as a pandas frame."""
        import pandas as pd

        return pd.concat(self.get_dataframes(100_000))

    def get_dataframes(self, chunksize: int) -> Iterator[pd.DataFrame]:
        """Streams the table as pandas frames of the same types, numbered through. An empty table gives one, empty."""
        from firesteel.airflow import _pandas

        _catalog.check_count("chunksize", chunksize)
        with self._cursor(tuple_row) as cursor:
            start = 0
            while (rows := cursor.fetchmany(chunksize)) or not start:
                yield _pandas.frame_of(cursor.description or [], rows).set_axis(range(start, start + len(rows)))
                start += chunksize

    def get_writer(
        self,
        chunksize: int = 100_000,
        *,
        dtype: Dtype | None = None,
        mode: Mode | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> PostgresDatasetWriter:
        """A writer of rows and frames for a ``with`` block, which writes all of them or none.

        Args:
            chunksize: The most rows that one COPY statement sends.
            dtype: The columns of a new table: SQLAlchemy Columns, or ``{name: type}``.
            mode: ``append`` adds rows, ``overwrite`` replaces the rows, and ``replace`` the whole table. The default
                is ``overwrite`` with ``where``, or else ``replace`` with ``dtype``, or else ``append``.
            where: ``{column: value}``, to overwrite only the rows that match.
        """
        return PostgresDatasetWriter(self, chunksize, dtype, mode, where)

    def write_with_schema(self, df: pd.DataFrame, dtype: Dtype | None = None, index: bool = True) -> None:
        """Replaces the table with a pandas frame, inferring the types that ``dtype`` does not give.

        A named index is written under its names, and another as ``id``. If the frame has a column ``id``, an index of
        unnamed integers is left out.
        """
        from firesteel.airflow import _pandas

        with self.get_writer(mode="replace") as writer:
            writer.write_dataframe(_pandas.with_index(df) if index else df, dtype)

    def read_spark(
        self,
        spark: SparkSession,
        columns: Sequence[str] | None = None,
        where: Mapping[str, Any] | None = None,
        partitions: int = 8,
    ) -> DataFrame:
        """Reads one snapshot of the table into Spark's storage now, over at most ``partitions`` connections.

        ``columns`` keeps some columns, and ``where``, as ``{column: value}``, the rows that match.
        """
        from firesteel.airflow import _spark

        _catalog.check_count("partitions", partitions)
        return _spark.read(self, spark, [columns] if isinstance(columns, str) else columns, where, partitions)

    def write_spark(
        self, df: DataFrame, mode: Mode | None = None, where: Mapping[str, Any] | None = None, partitions: int = 8
    ) -> int:
        """Writes all of a Spark DataFrame or none, over at most ``partitions`` connections, and counts its rows.

        ``mode`` and ``where`` are as in ``get_writer``. By default the table is replaced.
        """
        from firesteel.airflow import _spark

        _catalog.check_count("partitions", partitions)
        rows = _spark.write(self, df, chosen_mode(mode, where, "replace"), where, partitions)
        self.forget_reflection()
        self.log.info("Wrote %d rows to %r", rows, self)
        return rows

    def _existing(self, connection: sa.Connection) -> _catalog.Relation:
        return _catalog.existing(_reflection.driver(connection), self.pg_schema, self.name)

    @contextlib.contextmanager
    def _cursor(self, rows: RowFactory[Any], head: int | None = None) -> Iterator[psycopg.ServerCursor[Any]]:
        """The table's rows, which stay on the server until they are fetched."""
        if head is not None:
            _catalog.check_count("head", head, least=0)
        with contextlib.closing(self.connect()) as connection:
            relation = _catalog.existing(connection, self.pg_schema, self.name)
            with connection.cursor("firesteel", row_factory=rows) as cursor:
                yield cursor.execute(SQL("SELECT * FROM {} LIMIT {}").format(relation.sql, head))

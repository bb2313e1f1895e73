"""The table that a write fills. All of a write is one transaction, so a failure at any point leaves the old table."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args

import psycopg
import sqlalchemy as sa
from psycopg.sql import SQL, Identifier

from firesteel.airflow import _catalog
from firesteel.airflow._catalog import Relation, scalar
from firesteel.airflow._reflection import driver
from firesteel.airflow._transfer import limit_lock_wait
from firesteel.exceptions import AnalysisException, IllegalArgumentException

Mode = Literal["append", "overwrite", "replace"]

# New readers queue behind a DROP that waits, so it must not wait for long.
_DROP_WAIT_SECONDS = 60


def chosen_mode(mode: Mode | None, where: Mapping[str, Any] | None, default: Mode) -> Mode:
    """The mode of a write, checked against its ``where``."""
    if mode is not None and mode not in get_args(Mode):
        raise IllegalArgumentException(f"mode is {mode!r}: use append, overwrite or replace")
    if where is None:
        return mode or default
    if not isinstance(where, Mapping) or not where or mode not in (None, "overwrite"):
        raise IllegalArgumentException("where takes {column: value} for one column or more, in the mode overwrite")
    return "overwrite"


def take_turn(connection: psycopg.Connection[Any], relation: Relation) -> Relation:
    """Waits for other writes that create or empty this table, such as an earlier try, and looks at it again."""
    connection.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [str(relation)])
    return _catalog.locate(connection, relation.schema, relation.name)


def require_replaceable(relation: Relation) -> None:
    """Refuses what a plain table cannot stand in for."""
    if relation.kind not in (None, "r") or relation.is_partition:
        raise AnalysisException(f"{relation} is a view, a partition or otherwise no plain table, so it is not replaced")


def drop(connection: psycopg.Connection[Any], relation: Relation) -> None:
    """Drops a table if it exists and nothing depends on it."""
    limit_lock_wait(connection, _DROP_WAIT_SECONDS)
    try:
        connection.execute(SQL("DROP TABLE IF EXISTS {}").format(relation.sql))
    except psycopg.errors.DependentObjectsStillExist as error:
        raise AnalysisException(
            f"{relation} cannot be replaced: {error.diag.message_detail}. The mode overwrite replaces only its rows."
        ) from None
    except psycopg.errors.LockNotAvailable:
        raise TimeoutError(
            f"{relation} cannot be replaced while a transaction uses it: is a session or a half-read iterator open?"
        ) from None


class Target:
    """Prepares a table for rows, and afterwards puts it in place. The caller commits.

    Attributes:
        table: Where the rows go. To replace a table this is a new one, so that the old one can be read meanwhile.
        types: The SQL type of each of its columns. Empty until ``create``, if the table has to be created.
    """

    def __init__(
        self, connection: sa.Connection, schema: str | None, name: str, mode: Mode, where: Mapping[str, Any] | None
    ) -> None:
        self._alchemy, self._where = connection, where
        self.connection = driver(connection)
        self.final = _catalog.locate(self.connection, schema, name)
        if mode != "append" or self.final.oid is None:
            self.final = take_turn(self.connection, self.final)
        self.table = self.final
        self._is_new = mode == "replace" or self.final.oid is None
        self.types = {} if self._is_new else _catalog.column_types(self.connection, self.table)
        if mode == "replace":
            require_replaceable(self.final)
        elif mode == "overwrite" and not self._is_new:
            self._delete_rows()

    def create(self, columns: list[sa.Column[Any]]) -> None:
        """Creates the table, unless the write goes to one that exists."""
        if self.types:
            return
        if not _catalog.checked_names("column", (column.name for column in columns)):
            raise IllegalArgumentException(f"{self.final} needs at least one column")
        name = self.final.name if self.final.oid is None else f"_firesteel_{uuid.uuid4().hex[:12]}"
        # With checkfirst, an enum or a domain is created only where the database lacks it.
        sa.Table(name, sa.MetaData(), *columns, schema=self.final.schema).create(self._alchemy, checkfirst=True)
        self.table = _catalog.existing(self.connection, self.final.schema, name)
        self.types = _catalog.column_types(self.connection, self.table)

    def require(self, names: Iterable[str]) -> None:
        """Refuses rows that have other columns than the table's."""
        if not self.types:
            raise AnalysisException(f"nothing gives the columns of {self.final}: pass dtype, or write a frame first")
        _catalog.require_columns(self.final, self.types, names)

    def finish(self, rows: int) -> None:
        """Checks a write of so many rows, and puts a new table in the old one's place."""
        self.require([])
        if self._where:
            self.require(self._where)
            count = SQL("SELECT count(*) FROM {} WHERE {}").format(self.table.sql, _catalog.matching(self._where))
            if (strays := rows - scalar(self.connection, count)) > 0:
                raise AnalysisException(f"{strays} rows are outside where={self._where}, so a retry would repeat them")
        if self._is_new:
            self._advance_sequences()
        if self.table.name != self.final.name:
            drop(self.connection, self.final)
            self._rename()

    def _delete_rows(self) -> None:
        self.require(self._where or [])
        cascading = """SELECT conrelid::regclass::text FROM pg_constraint
                       WHERE confrelid = %s AND confdeltype IN ('c', 'n', 'd') AND (conrelid <> confrelid OR %s)"""
        if other := scalar(self.connection, cascading, self.table.oid, bool(self._where)):
            raise AnalysisException(f"overwriting {self.table} would change other rows of {other}, by its foreign key")
        # Unlike TRUNCATE, this lets readers see the old rows until the commit.
        self.connection.execute(SQL("DELETE FROM {} WHERE {}").format(self.table.sql, _catalog.matching(self._where)))

    def _advance_sequences(self) -> None:
        """Later rows must not be given numbers that were written."""
        advance = SQL("SELECT setval({0}, max({1})) FROM {2} HAVING max({1}) >= (SELECT last_value FROM {3})")
        for name, sequence in _catalog.sequences(self.connection, self.table).items():
            self.connection.execute(advance.format(sequence, Identifier(name), self.table.sql, SQL(sequence)))

    def _rename(self) -> None:
        """Renames the new table, and the indexes and sequences that were named after it where their names are free."""
        named_after = """SELECT relname FROM pg_class WHERE starts_with(relname, %s)
                         AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = %s)"""
        for (old,) in self.connection.execute(named_after, [self.table.name, self.table.oid]).fetchall():
            new = self.final.name + old.removeprefix(self.table.name)
            fits = len(new.encode()) <= _catalog.MAX_NAME_BYTES
            if old == self.table.name or (fits and not _catalog.locate(self.connection, self.final.schema, new).oid):
                rename = SQL("ALTER TABLE {} RENAME TO {}")
                self.connection.execute(rename.format(Identifier(self.final.schema, old), Identifier(new)))

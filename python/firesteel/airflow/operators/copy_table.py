"""Copies a table within its database."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from psycopg import Connection
from psycopg.sql import SQL, Identifier

from firesteel.airflow import _catalog, _target
from firesteel.airflow._catalog import Relation, scalar
from firesteel.airflow.dataset import PostgresDataset
from firesteel.airflow.operators._base import DatasetOperator
from firesteel.exceptions import IllegalArgumentException


class CopyTableOperator(DatasetOperator):
    """Replaces a table with a copy of another, in one transaction, and returns the count of rows.

    The copy has the source's defaults, constraints, foreign keys, indexes and comments, and sequences of its own.

    Args:
        source: A dataset, or a name as SQL spells it, such as ``sales."Orders"``.
        destination: The same, in the same database.
        postgres_conn_id: The connection of a table that is given by name. By default, that of the other.
    """

    template_fields: Sequence[str] = ("source", "destination", "postgres_conn_id")

    def __init__(
        self,
        *,
        source: str | PostgresDataset,
        destination: str | PostgresDataset,
        postgres_conn_id: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.source = source
        self.destination = destination
        self.postgres_conn_id = postgres_conn_id

    def execute(self, context: Any) -> int:
        """Copies the table."""
        with self._hook().connect() as connection:
            source = _catalog.existing(connection, *_parts(connection, self.source))
            destination = _catalog.locate(connection, *_parts(connection, self.destination))
            if source.oid == destination.oid:
                raise IllegalArgumentException(f"source and destination are both {source}")
            destination = _target.take_turn(connection, destination)
            _target.require_replaceable(destination)
            _target.drop(connection, destination)
            rows = _copy(connection, source, destination)
        self.log.info("Copied %d rows from %s to %s", rows, source, destination)
        return rows

    def _hook(self) -> PostgresDataset:
        """The one connection that both tables are found through."""
        tables = (self.source, self.destination)
        hooks = [table for table in tables if isinstance(table, PostgresDataset)]
        if not hooks or (len(hooks) == 1 and self.postgres_conn_id):
            hooks.append(PostgresDataset("", postgres_conn_id=self.postgres_conn_id or "postgres_default"))
        if len({(hook.get_conn_id(), hook.database, hook.options) for hook in hooks}) > 1:
            raise IllegalArgumentException(f"{tables[0]} and {tables[1]} must share a connection and its arguments")
        return hooks[0]


def _parts(connection: Connection[Any], table: str | PostgresDataset) -> tuple[str | None, str]:
    if isinstance(table, PostgresDataset):
        return table.pg_schema, table.name
    *schemas, name = scalar(connection, "SELECT parse_ident(%s)", table)
    if len(schemas) > 1:
        raise IllegalArgumentException(f"{table} has more parts than a schema and a table")
    return schemas[0] if schemas else None, name


def _copy(connection: Connection[Any], source: Relation, destination: Relation) -> int:
    connection.execute(SQL("CREATE TABLE {} (LIKE {} INCLUDING ALL)").format(destination.sql, source.sql))
    # Looked up again now that they are locked: a write may have replaced the source meanwhile.
    source, destination = (_catalog.existing(connection, table.schema, table.name) for table in (source, destination))
    later = _constraints_added_later(connection, source, destination)
    for name in later:
        connection.execute(SQL("ALTER TABLE {} DROP CONSTRAINT IF EXISTS {}").format(destination.sql, Identifier(name)))
    stored = """SELECT array_agg(attname::text) FROM pg_attribute
                WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped AND attgenerated = ''"""
    insert = SQL("INSERT INTO {0} ({1}) OVERRIDING SYSTEM VALUE SELECT {1} FROM {2}")
    columns = _catalog.listed(scalar(connection, stored, source.oid))
    rows = connection.execute(insert.format(destination.sql, columns, source.sql)).rowcount
    for name, definition in later.items():
        add = SQL("ALTER TABLE {} ADD CONSTRAINT {} {}")
        connection.execute(add.format(destination.sql, Identifier(name), SQL(definition)))
    _copy_sequences(connection, source, destination)
    # LIKE copies every comment but the table's own.
    comment = scalar(connection, "SELECT obj_description(%s, 'pg_class')", source.oid)
    connection.execute(SQL("COMMENT ON TABLE {} IS {}").format(destination.sql, comment))
    return rows


def _constraints_added_later(connection: Connection[Any], source: Relation, destination: Relation) -> dict[str, str]:
    """Foreign keys, which LIKE leaves out, and NOT VALID checks, which it would enforce on the old rows."""
    query = """SELECT conname, pg_get_constraintdef(oid), conrelid::regclass::text FROM pg_constraint
               WHERE conrelid = %s AND conparentid = 0 AND (contype = 'f' OR NOT convalidated)"""
    # A key that refers to the source itself is made to refer to the copy.
    return {
        name: definition.replace(f") REFERENCES {itself}(", f") REFERENCES {destination}(")
        for name, definition, itself in connection.execute(query, [source.oid])
    }


def _copy_sequences(connection: Connection[Any], source: Relation, destination: Relation) -> None:
    """LIKE starts an identity afresh, and leaves a serial column drawing on the source's sequence."""
    identities = _catalog.sequences(connection, destination)
    for name, sequence in _catalog.sequences(connection, source).items():
        own = identities.get(name) or _add_sequence(connection, destination, name, sequence)
        connection.execute(SQL("SELECT setval({}, last_value, is_called) FROM {}").format(own, SQL(sequence)))


def _add_sequence(connection: Connection[Any], table: Relation, column: str, model: str) -> str:
    name = f"{table.name}_{column}_seq"
    if len(name.encode()) > _catalog.MAX_NAME_BYTES or _catalog.locate(connection, table.schema, name).oid:
        name = f"_firesteel_{table.oid}_{len(_catalog.sequences(connection, table))}_seq"
    sequence = Relation(table.schema, name)
    options = """SELECT format('AS %%s INCREMENT %%s MINVALUE %%s MAXVALUE %%s START %%s CACHE %%s %%s',
                               seqtypid::regtype, seqincrement, seqmin, seqmax, seqstart, seqcache,
                               CASE WHEN seqcycle THEN 'CYCLE' END) FROM pg_sequence WHERE seqrelid = %s::regclass"""
    create = SQL("CREATE SEQUENCE {} {} OWNED BY {}.{}")
    connection.execute(
        create.format(sequence.sql, SQL(scalar(connection, options, model)), table.sql, Identifier(column))
    )
    # The default may be more than a bare nextval, such as 'INV-' || nextval(...).
    defaults = """SELECT attname, replace(pg_get_expr(adbin, adrelid),
                                          quote_literal(%(old)s::regclass::text) || '::regclass',
                                          quote_literal(%(new)s::text) || '::regclass')
                  FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
                  WHERE adrelid = %(table)s AND attgenerated = ''"""
    for name, default in connection.execute(
        defaults, {"old": model, "new": str(sequence), "table": table.oid}
    ).fetchall():
        connection.execute(
            SQL("ALTER TABLE {} ALTER {} SET DEFAULT {}").format(table.sql, Identifier(name), SQL(default))
        )
    return str(sequence)

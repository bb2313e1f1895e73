"""Tables as SQLAlchemy sees them: columns, and mapped classes."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Union

import sqlalchemy as sa
from psycopg import Connection
from psycopg.sql import SQL
from sqlalchemy.orm import registry

from firesteel.airflow import _catalog
from firesteel.exceptions import AnalysisException, IllegalArgumentException

# Columns, or {name: a SQLAlchemy type, or a type as SQL}.
Dtype = Union[Iterable[sa.Column[Any]], Mapping[str, Any]]


class SqlType(sa.types.UserDefinedType[Any]):
    """A type given as SQL."""

    cache_ok = True

    def __init__(self, text: str) -> None:
        self.text = text

    def get_col_spec(self, **_: Any) -> str:
        """The type in a CREATE TABLE."""
        return self.text.replace("%", "%%")


def driver(connection: sa.Connection) -> Connection[Any]:
    """The psycopg connection beneath, which shares the transaction."""
    found = connection.connection.driver_connection
    assert isinstance(found, Connection)
    return found


def columns_of(dtype: Dtype) -> list[sa.Column[Any]]:
    """New columns, since a column can belong to only one table."""
    if isinstance(dtype, Mapping):
        return [sa.Column(name, SqlType(kind) if isinstance(kind, str) else kind) for name, kind in dtype.items()]
    columns = list(dtype)
    if strangers := [column for column in columns if not isinstance(column, sa.Column)]:
        raise IllegalArgumentException(f"dtype takes SQLAlchemy Columns or {{name: type}}, not {strangers[0]!r}")
    return [column._copy() for column in columns]


def _reflected(connection: sa.Connection, relation: _catalog.Relation) -> sa.Table:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Did not recognize type")
        table = sa.Table(relation.name, sa.MetaData(), schema=relation.schema, autoload_with=connection)
    for name, text in _catalog.column_types(driver(connection), relation).items():
        kind = table.c[name].type
        if isinstance(getattr(kind, "item_type", kind), sa.types.NullType):
            table.c[name].type = SqlType(text)
    return table


def portable_columns(connection: sa.Connection, relation: _catalog.Relation, key: str | None) -> list[sa.Column[Any]]:
    """The table's columns, tied neither to each other nor to its sequences."""
    numbered = _catalog.sequences(driver(connection), relation)

    def portable(column: sa.Column[Any]) -> sa.Column[Any]:
        default: list[Any] = []
        if column.name in numbered:
            default = [] if column.nullable else [sa.Identity()]
        elif isinstance(column.server_default, sa.DefaultClause):
            # Reflection gives the default as text(), in which a colon would start a parameter.
            default = [sa.DefaultClause(sa.literal_column(getattr(column.server_default.arg, "text", "NULL")))]
        return sa.Column(
            column.name,
            column.type,
            *default,
            primary_key=column.name == key if key else column.primary_key,
            nullable=column.nullable,
            autoincrement="auto" if column.name in numbered else False,
            comment=column.comment,
        )

    columns = _reflected(connection, relation).columns
    _catalog.require_columns(relation, columns.keys(), [key] if key else [])
    return [portable(column) for column in columns]


def mapped_class(connection: sa.Connection, relation: _catalog.Relation, key: list[str]) -> type[Any]:
    """A class whose instances are the table's rows."""
    table = _reflected(connection, relation)
    if key:
        _catalog.require_columns(relation, table.c.keys(), key)
        _require_unique(driver(connection), relation, key)
    elif table.primary_key.columns:
        key = [column.name for column in table.primary_key]
    elif relation.kind in ("r", "p", "m"):
        # A row's address tells it from an equal row.
        key = ["tableoid", "ctid"]
        for name, kind in zip(key, ("oid", "tid")):
            fetched = {"server_default": sa.FetchedValue(), "server_onupdate": sa.FetchedValue()}
            table.append_column(sa.Column(name, SqlType(kind), system=True, **fetched))  # type: ignore[arg-type]
    else:
        raise IllegalArgumentException(f"{relation} is not a table, so reflect needs a primary_key")
    mapped = type(relation.name, (), {})
    registry().map_imperatively(mapped, table, primary_key=[table.c[name] for name in key], eager_defaults=True)
    return mapped


def _require_unique(connection: Connection[Any], relation: _catalog.Relation, key: list[str]) -> None:
    """The ORM would merge rows that share a key, and skip those without one."""
    query = SQL("SELECT true FROM {0} GROUP BY {1} HAVING count(*) > 1 OR ROW({1}) IS NULL LIMIT 1")
    if _catalog.scalar(connection, query.format(relation.sql, _catalog.listed(key))):
        raise AnalysisException(f"primary_key {key} repeats or is NULL in {relation}")

"""Names of tables and columns, and what PostgreSQL's catalog says about them.

A statement that holds a name takes no parameters, since psycopg would read a ``%`` in the name as a placeholder.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from psycopg import Connection
from psycopg.sql import SQL, Composable, Identifier

from firesteel.exceptions import AnalysisException, IllegalArgumentException

# PostgreSQL cuts a longer name short, and two tables could then be taken for one.
MAX_NAME_BYTES = 63


def checked_names(what: str, names: Iterable[str]) -> list[str]:
    """The names, if they are distinct and PostgreSQL would keep each as it is."""
    names = list(names)
    for name, count in Counter(names).items():
        if not isinstance(name, str) or "\0" in name or not 0 < len(name.encode()) <= MAX_NAME_BYTES:
            raise IllegalArgumentException(
                f"{name!r} cannot name a {what}: PostgreSQL takes text of 1 to {MAX_NAME_BYTES} bytes, without NUL"
            )
        if count > 1:
            raise IllegalArgumentException(f"more than one {what} is called {name!r}")
    return names


def check_count(option: str, value: int, least: int = 1) -> None:
    """Refuses an option that is not a whole number, or is too small."""
    if not isinstance(value, int) or value < least:
        raise IllegalArgumentException(f"{option} must be a whole number, {least} or more, not {value!r}")


def listed(names: Iterable[str]) -> Composable:
    """Quoted names, with commas between them."""
    return SQL(", ").join(map(Identifier, names))


def matching(where: Mapping[str, Any] | None) -> Composable:
    """The condition that each of these columns has its value."""
    tests = [
        SQL("{} IS NULL" if value is None else "{} = {}").format(Identifier(name), value)
        for name, value in (where or {}).items()
    ]
    return SQL(" AND ").join(tests) if tests else SQL("true")


@dataclass(frozen=True)
class Relation:
    """A table or view, or the place of one that does not exist yet."""

    schema: str
    name: str
    oid: int | None = None
    kind: str | None = None
    is_partition: bool = False

    @property
    def sql(self) -> Identifier:
        """The qualified name, for a statement."""
        return Identifier(self.schema, self.name)

    def __str__(self) -> str:
        return self.sql.as_string()


def scalar(connection: Connection[Any], query: Any, *parameters: Any) -> Any:
    """The first value of a query's first row, or None."""
    row = connection.execute(query, parameters or None).fetchone()
    return row[0] if row else None


def locate(connection: Connection[Any], schema: str | None, name: str) -> Relation:
    """Finds a table. Without a schema it is looked for on the search path, and a new one goes in the first schema."""
    parts = [*checked_names("schema", [] if schema is None else [schema]), *checked_names("table", [name])]
    found = connection.execute(
        """SELECT nspname, relname, c.oid, relkind, relispartition
           FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass(%s)""",
        [Identifier(*parts).as_string(connection)],
    ).fetchone()
    return (
        Relation(*found) if found else Relation(schema or scalar(connection, "SELECT current_schema") or "public", name)
    )


def existing(connection: Connection[Any], schema: str | None, name: str) -> Relation:
    """Finds a table that must exist."""
    relation = locate(connection, schema, name)
    if relation.oid is None:
        raise AnalysisException(f"there is no table {relation} in the database {connection.info.dbname}")
    return relation


def column_types(connection: Connection[Any], relation: Relation) -> dict[str, str]:
    """Each column's type as SQL, in the table's order."""
    query = """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
               WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
    return dict(connection.execute(query, [relation.oid]).fetchall())


def require_columns(relation: Relation, columns: Iterable[str], names: Iterable[str]) -> None:
    """Refuses a name that is not among the table's columns."""
    known = dict.fromkeys(columns)
    if unknown := [name for name in names if name not in known]:
        raise AnalysisException(f"{relation} has no column {unknown[0]!r}; its columns are {list(known)}")


def sequences(connection: Connection[Any], relation: Relation) -> dict[str, str]:
    """The sequence of each serial or identity column, as SQL."""
    query = """SELECT attname, pg_get_serial_sequence(attrelid::regclass::text, attname) FROM pg_attribute
               WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped"""
    return {name: sequence for name, sequence in connection.execute(query, [relation.oid]) if sequence}


def is_json(sql_type: str) -> bool:
    """Whether a type from ``column_types`` holds JSON."""
    return sql_type in ("json", "jsonb")


def is_wall_clock(sql_type: str) -> bool:
    """Whether a type from ``column_types`` holds dates or times without a zone."""
    return sql_type == "date" or sql_type.endswith("without time zone")

"""Moves a table to and from Spark, with a connection for each partition.

The login is never a reader's option, a setting or a literal, all of which Spark prints.
"""

from __future__ import annotations

import contextlib
import itertools
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import psycopg
import pyarrow as pa
from psycopg.sql import SQL, Composable, Composed, Identifier
from pyspark import cloudpickle
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

from firesteel._frames import numbered
from firesteel._hosts import is_connect
from firesteel.airflow import _catalog, _reflection, _transfer, _types
from firesteel.airflow._catalog import Relation, scalar
from firesteel.airflow._target import Mode, Target

if TYPE_CHECKING:
    from firesteel.airflow.dataset import PostgresDataset

cloudpickle.register_pickle_by_value(_transfer)  # type: ignore[no-untyped-call]

_SPARK_TYPES: dict[str, T.DataType] = {
    "bool": T.BooleanType(),
    "int2": T.ShortType(),
    "int4": T.IntegerType(),
    "int8": T.LongType(),
    "float4": T.FloatType(),
    "float8": T.DoubleType(),
    "bytea": T.BinaryType(),
    "date": T.DateType(),
    "timestamp": T.TimestampNTZType(),
    "timestamptz": T.TimestampType(),
}
_SCALARS = (T.NumericType, T.StringType, T.DayTimeIntervalType, *map(type, _SPARK_TYPES.values()))
_DECIMAL_DIGITS, _USUAL_SCALE = 38, 18
_MIN_PAGES_A_PARTITION = 128

# Spark's defaults would leave out NULL members, and cut times to milliseconds.
_JSON_OPTIONS = {
    "ignoreNullFields": "false",
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}


@contextlib.contextmanager
def _shared_login(spark: SparkSession, connection: psycopg.Connection[Any]) -> Iterator[Any]:
    """What a task takes the connection's parameters from, as ``value``."""
    login = connection.info.get_parameters() | {"password": connection.info.password, "client_encoding": "utf8"}
    if is_connect(spark):
        yield SimpleNamespace(value=login)
        return
    # Py4J's debug log spells out a task's function with all that it holds, but not a broadcast.
    broadcast = spark.sparkContext.broadcast(login)
    try:
        yield broadcast
    finally:
        broadcast.destroy()


def _arrow_type(kind: T.DataType) -> pa.DataType:
    """PySpark's releases differ in how they are told a timestamp's zone."""
    if isinstance(kind, T.ArrayType):
        return pa.list_(_arrow_type(kind.elementType))
    return pa.timestamp("us", "UTC") if isinstance(kind, T.TimestampType) else to_arrow_type(kind)


def read(
    dataset: PostgresDataset,
    spark: SparkSession,
    columns: Sequence[str] | None,
    where: Mapping[str, Any] | None,
    partitions: int,
) -> DataFrame:
    """Reads ranges of the table's pages in parallel, all in one snapshot."""
    with dataset.connect() as connection, _shared_login(spark, connection) as login:
        relation = _catalog.existing(connection, dataset.pg_schema, dataset.name)
        # This locks the table before the snapshot is taken, in which a table replaced meanwhile would look empty.
        by_name = _described(connection, relation)
        names = _catalog.checked_names("column", columns or by_name)
        _catalog.require_columns(relation, by_name, [*names, *(where or [])])
        source = SQL("{} WHERE {}").format(relation.sql, _catalog.matching(where))
        kinds = [_declared_type(by_name[name]) or _measured_type(connection, source, by_name[name]) for name in names]
        selected = SQL(", ").join(map(_selected, names, kinds))
        queries = [
            SQL("SELECT {} FROM {} AND {}").format(selected, source, pages)
            for pages in _page_ranges(connection, relation, partitions)
        ]
        snapshot = scalar(connection, "SELECT pg_export_snapshot()")
        schema = pa.schema(zip(names, map(_arrow_type, kinds)))
        # mapInArrow fails on dotted names.
        positions = [f"c{position}" for position in range(len(names))]
        read_partition = _transfer.read_partition

        def read_postgres(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for index in (index for batch in batches for index in batch.column(0).to_pylist()):
                for arrays in read_partition(login.value, snapshot, queries[index], schema):
                    yield pa.RecordBatch.from_arrays(arrays, positions)

        tasks = spark.range(0, len(queries), 1, len(queries))
        rows = tasks.mapInArrow(read_postgres, T.StructType(list(map(T.StructField, positions, kinds))))
        # The snapshot ends with this transaction, so the rows are read now.
        return rows.localCheckpoint().toDF(*names)


def _described(connection: psycopg.Connection[Any], relation: Relation) -> dict[str, psycopg.Column]:
    columns = connection.execute(SQL("SELECT * FROM {} LIMIT 0").format(relation.sql)).description
    return {column.name: column for column in columns or []}


def _declared_type(column: psycopg.Column) -> T.DataType | None:
    """A column's type in Spark, or None for a numeric that is wider than any decimal."""
    if (known := psycopg.postgres.types.get(column.type_code)) is None:
        return T.StringType()
    kind = _SPARK_TYPES.get(known.name, T.StringType())
    if known.name == "numeric":
        precision, scale = column.precision, column.scale or 0
        if not precision or not 0 <= scale <= precision <= _DECIMAL_DIGITS:
            return None
        kind = T.DecimalType(precision, scale)
    return T.ArrayType(kind) if column.type_code == known.array_oid else kind


def declared_types(dataset: PostgresDataset) -> dict[str, T.DataType | None]:
    """The type in Spark of each column, as far as the table's definition says. Empty if there is no such table."""
    with dataset.connect() as connection:
        relation = _catalog.locate(connection, dataset.pg_schema, dataset.name)
        columns = _described(connection, relation) if relation.oid else {}
    return {name: _declared_type(column) for name, column in columns.items()}


def _measured_type(connection: psycopg.Connection[Any], source: Composed, column: psycopg.Column) -> T.DataType:
    """A type that rounds none of a numeric column's values."""
    is_array = column.type_code == psycopg.postgres.types["numeric"].array_oid
    values = SQL("unnest({})" if is_array else "{}").format(Identifier(column.name))
    measure = SQL("""SELECT coalesce(max(min_scale(v)), 0), coalesce(length(trunc(max(abs(v)))::text), 0),
                            max(abs(v)) >= 'Infinity' FROM (SELECT {} AS v FROM {}) AS numbers""")
    [(decimals, digits, has_nan_or_infinity)] = connection.execute(measure.format(values, source)).fetchall()
    kind: T.DataType = T.StringType()
    if not has_nan_or_infinity and decimals + digits <= _DECIMAL_DIGITS:
        kind = T.DecimalType(_DECIMAL_DIGITS, max(decimals, min(_USUAL_SCALE, _DECIMAL_DIGITS - digits)))
    return T.ArrayType(kind) if is_array else kind


def _selected(name: str, kind: T.DataType) -> Composable:
    cast = "::text" if kind == T.StringType() else "::text[]" if kind == T.ArrayType(T.StringType()) else ""
    return Identifier(name) + SQL(cast)


def _page_ranges(connection: psycopg.Connection[Any], relation: Relation, partitions: int) -> list[Composable]:
    """Conditions that share out the rows by their address, which needs no key. A view has no pages, and gets one."""
    largest = """SELECT max(pg_relation_size(part)) / current_setting('block_size')::int
                 FROM (SELECT relid FROM pg_partition_tree(%s::regclass) UNION SELECT %s::regclass) AS parts (part)"""
    pages = scalar(connection, largest, str(relation), str(relation))
    count = max(1, min(partitions, pages // _MIN_PAGES_A_PARTITION))
    cuts = [f"({pages * index // count},0)" for index in range(1, count)]
    starts = [SQL("true"), *(SQL("ctid >= {}").format(cut) for cut in cuts)]
    ends = [*(SQL("ctid < {}").format(cut) for cut in cuts), SQL("true")]
    return [SQL("{} AND {}").format(start, end) for start, end in zip(starts, ends)]


def write(
    dataset: PostgresDataset, frame: DataFrame, mode: Mode, where: Mapping[str, Any] | None, partitions: int
) -> int:
    """Has the partitions fill a staging table, then moves the rows of the attempts that Spark accepted, at once."""
    names = _catalog.checked_names("column", frame.columns)
    kinds = [field.dataType for field in frame.schema]
    # The staging table is dropped last, when the transaction has let go of it.
    with contextlib.ExitStack() as afterwards, dataset.engine.begin() as connection:
        target = Target(connection, dataset.pg_schema, dataset.name, mode, where)
        inferred = dict(zip(names, map(_sql_type, kinds)))
        types = target.types or inferred
        _catalog.require_columns(target.final, types, [*names, *(where or [])])
        stage = afterwards.enter_context(_staging_table(dataset, target, {name: types[name] for name in names}))
        renamed = numbered(frame)
        sent = renamed.select(*map(_sent, renamed.columns, kinds, map(types.__getitem__, names)))
        table, write_partition = stage.sql, _transfer.write_partition

        def write_postgres(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return write_partition(login.value, table, names, batches)

        with _shared_login(frame.sparkSession, target.connection) as login:
            accepted = sent.coalesce(partitions).mapInArrow(write_postgres, "attempt long, rows long").collect()
        target.create(_reflection.columns_of(inferred))
        move = SQL("INSERT INTO {0} ({1}) OVERRIDING SYSTEM VALUE SELECT {1} FROM {2} WHERE {3} = ANY ({4}::bigint[])")
        attempts, rows = [task.attempt for task in accepted], sum(task.rows for task in accepted)
        target.connection.execute(
            move.format(target.table.sql, _catalog.listed(names), stage.sql, Identifier(stage.name), attempts)
        )
        target.finish(rows)
    return int(rows)


def _is_json(kind: T.DataType) -> bool:
    if isinstance(kind, T.ArrayType):
        return not isinstance(kind.elementType, _SCALARS)
    return kind.typeName() in ("struct", "map", "variant")


def _sql_type(kind: T.DataType) -> str:
    if _is_json(kind):
        return "jsonb"
    return _types.sql_type(_arrow_type(kind)) if isinstance(kind, (T.ArrayType, *_SCALARS)) else "text"


def _sent(name: str, kind: T.DataType, sql_type: str) -> Column:
    """A column in the form that COPY reads as the table's type."""
    column = F.col(name)
    if _is_json(kind) or (isinstance(kind, T.ArrayType) and _catalog.is_json(sql_type)):
        column = F.to_json(column, _JSON_OPTIONS)
    elif isinstance(kind, T.TimestampType) and _catalog.is_wall_clock(sql_type):
        column = column.cast("timestamp_ntz")
    elif not isinstance(kind, (T.ArrayType, *_SCALARS)):
        column = column.cast("string")
    return column.alias(name)


@contextlib.contextmanager
def _staging_table(dataset: PostgresDataset, target: Target, types: Mapping[str, str]) -> Iterator[Relation]:
    """A committed table that the tasks can see. Its last column, named as it is, marks each row's transaction."""
    stage = Relation(target.final.schema, f"_firesteel_stage_{uuid.uuid4().hex}")
    # The lock says that the table is in use, until the write ends in any way.
    target.connection.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [stage.name])
    columns = SQL(", ").join(itertools.starmap(_definition, types.items()))
    with dataset.connect() as connection:
        _drop_unused_stages(connection, stage.schema)
        create = SQL("CREATE UNLOGGED TABLE {} ({}, {} bigint DEFAULT txid_current())")
        connection.execute(create.format(stage.sql, columns, Identifier(stage.name)))
    try:
        yield stage
    finally:
        # A failure here must not fail a write that has committed. The next write drops the table.
        with contextlib.suppress(psycopg.Error), dataset.connect() as connection:
            _transfer.limit_lock_wait(connection, 10)
            connection.execute(SQL("DROP TABLE IF EXISTS {}").format(stage.sql))


def _definition(name: str, sql_type: str) -> Composable:
    return SQL("{} {}").format(Identifier(name), SQL(sql_type))


def _drop_unused_stages(connection: psycopg.Connection[Any], schema: str) -> None:
    """Drops what killed writes have left."""
    stages = """SELECT tablename FROM pg_tables WHERE schemaname = %s AND tableowner = current_user
                AND tablename ~ '^_firesteel_stage_[0-9a-f]{32}$'"""
    for (name,) in connection.execute(stages, [schema]).fetchall():
        if scalar(connection, "SELECT pg_try_advisory_xact_lock(hashtextextended(%s, 0))", name):
            with contextlib.suppress(psycopg.errors.LockNotAvailable), connection.transaction():
                _transfer.limit_lock_wait(connection, 1)
                connection.execute(SQL("DROP TABLE IF EXISTS {}").format(Identifier(schema, name)))

"""PostgresDataset with rows, pandas and SQLAlchemy, on a real server. Plain SQL is the oracle."""

import copy
import datetime as dt
import multiprocessing
import pickle
import random
import signal
import subprocess
import sys
import threading
import tracemalloc
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from airflow_fixtures import require_airflow
from firesteel.exceptions import AnalysisException, IllegalArgumentException

require_airflow()

import psycopg
import sqlalchemy as sa
from psycopg.sql import Identifier

from firesteel.airflow import PostgresDataset

AWKWARD = [
    "Mixed Case",
    "select",
    'a"b',
    "it's",
    "50%",
    "%s",
    "%(x)s",
    "a.b",
    ":x",
    "é€",
    "a;--",
    "{0}",
    "\\",
    "metadata",
]

EVERY_TYPE = """
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE source (
    id serial PRIMARY KEY, big bigint, yes bool, f4 real, f8 float8, price numeric(9, 2), exact numeric, note text,
    code varchar(5) DEFAULT 'a:b %', raw bytea, day date, at timestamp, zoned timestamptz, clock time, span interval,
    uid uuid, doc jsonb, tags text[], nums int[], feeling mood, count positive, spot point, host inet
);
INSERT INTO source VALUES
    (1, 9007199254740993, true, 0.1, 1e-300, 1.5, 1.0000000000000000000001, E'a\\tb\\n"c",\\\\N', '', '\\x00ff5c',
     '0001-01-01', '9999-12-31 23:59:59.999999', '1880-01-01 00:00:00.000001+00', '01:02:03', '1 day 2 seconds',
     gen_random_uuid(), '{"a": [1, null, "é"]}', '{"x,y", NULL, "NULL", ""}', '{}', 'ok', 3, '(1,2)', '10.0.0.1'),
    (2, -1, false, '-Infinity', 'Infinity', 0, 5, '\\.', 'NULL', '', NULL, NULL, NULL, NULL, NULL, NULL, '"text"', '{}',
     '{1, NULL}', NULL, NULL, NULL, NULL);
INSERT INTO source (id, code) VALUES (3, NULL);
"""


def as_text(database, table):
    return database(f"SELECT t::text FROM {table} t ORDER BY 1")


def definition(database, table):
    columns = "attname, format_type(atttypid, atttypmod), attnotnull"
    return database(
        f"SELECT {columns} FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum", table
    )


@pytest.fixture
def old(database):
    database("CREATE TABLE t (id int PRIMARY KEY, day date); INSERT INTO t VALUES (1, '2024-01-01'), (2, '2024-01-02')")
    return PostgresDataset("t")


def ids(database):
    return [number for (number,) in database("SELECT id FROM t ORDER BY 1")]


@pytest.mark.parametrize("by", ["rows", "frames"])
def test_every_type_survives_a_round_trip(database, by):
    database(EVERY_TYPE)
    source, target = PostgresDataset("source"), PostgresDataset("target")
    with target.get_writer(dtype=source.read_dtype()) as writer:
        for item in source.iter_rows() if by == "rows" else source.get_dataframes(2):
            (writer.write_row_dict if by == "rows" else writer.write_dataframe)(item)
    assert as_text(database, "target") == as_text(database, "source")
    assert definition(database, "target") == definition(database, "source")
    database("DROP TABLE source")
    assert database("INSERT INTO target DEFAULT VALUES RETURNING id, code") == [(4, "a:b %")]


def test_plain_columns_survive_without_python_objects(database, monkeypatch):
    database(EVERY_TYPE + "CREATE VIEW plain AS SELECT big, yes, f4, f8, note, code, day, at, zoned FROM source")
    frame = PostgresDataset("plain").get_dataframe()
    monkeypatch.setattr(psycopg.Copy, "write_row", None)
    PostgresDataset("target").write_with_schema(
        frame.assign(zoned=frame.zoned.dt.tz_convert("Europe/Paris")), index=False
    )
    assert as_text(database, "target") == as_text(database, "plain")


@pytest.mark.parametrize("seed", range(3))
def test_random_text_stays_text(database, seed):
    chance = random.Random(seed)
    pieces = ['"', ",", "\n", "\r", "\t", "\\", ".", "N", "NULL", " ", "é", "😀", "'", "\\."]
    values = [None, "", "\\.", *("".join(chance.choices(pieces, k=chance.randrange(5))) for _ in range(300))]
    with PostgresDataset("t").get_writer(7, dtype={"v": sa.Text}) as writer:
        writer.write_dataframe(pd.DataFrame({"v": values}))
        for value in values:
            writer.write_row_dict({"v": value})
    assert database("SELECT v FROM t ORDER BY ctid") == [(value,) for value in values * 2]


def test_rows_sent_in_binary_equal_inserted_ones(database):
    chance, noon = random.Random(0), dt.datetime(1880, 6, 1, 12, 0, 0, 1)
    zoned = noon.replace(tzinfo=dt.timezone(dt.timedelta(hours=-3)))
    numbers = [Decimal(chance.randrange(-(10**30), 10**30)).scaleb(chance.randrange(-40, 9)) for _ in range(50)]
    # The last value of each column is one that the binary format cannot take.
    columns = {
        "smallint": [-(2**15), 2**15 - 1, "7"],
        "bigint": [-(2**63), 2**63 - 1, Decimal(7)],
        "bool": [True, False, "yes"],
        "float8": [0.1, -0.0, float("nan"), float("inf"), 2],
        "numeric": [*numbers, Decimal("0.00"), Decimal("NaN"), 7],
        "numeric(5, 2)": [Decimal("1.005"), Decimal("1E+2"), 0.5],
        "varchar(3)": ["", "é\n\\", 7],
        "bytea": [b"", b"\0\xff", "a"],
        "uuid": [uuid.UUID(int=1), str(uuid.UUID(int=2))],
        "date": [dt.date.min, dt.date.max, noon],
        "timestamp": [noon, dt.datetime.max, "2024-01-01"],
        "timestamptz": [zoned, noon],
    }
    rows = [{name: chance.choice([None, *values[:-1]]) for name, values in columns.items()} for _ in range(200)]
    rows += [rows[0] | {name: values[-1]} for name, values in columns.items()]
    with PostgresDataset("t").get_writer(1, dtype={name: name for name in columns}) as writer:
        for row in rows:
            writer.write_row_dict(row)
    database("CREATE TABLE inserted (LIKE t)")
    for row in rows:
        database(f"INSERT INTO inserted VALUES ({', '.join(['%s'] * len(row))})", *row.values())
    assert as_text(database, "t") == as_text(database, "inserted")


@pytest.mark.parametrize(
    ("sql_type", "value"),
    [("smallint", 2**15), ("integer", -(2**31) - 1), ("bigint", 2**63), ("varchar(1)", "ab"), ("text", "a\0b")],
)
def test_a_value_that_does_not_fit_is_never_cut(database, sql_type, value):
    with pytest.raises(psycopg.DataError), PostgresDataset("t").get_writer(dtype={"v": sql_type}) as writer:
        writer.write_row_dict({"v": value})


def test_types_are_inferred_from_pandas(database):
    moment, uid = dt.datetime(2024, 1, 2, 3, 4, 5, 6), uuid.uuid4()
    columns = {
        "smallint": (pd.array([1, None], "Int8"), 1),
        "numeric(20,0)": (pd.array([2**64 - 1, None], "UInt64"), 2**64 - 1),
        "numeric": ([Decimal("1.005"), None], Decimal("1.005")),
        "double precision": ([0.1, None], 0.1),
        "boolean": ([True, None], True),
        "text": (pd.Categorical(["a", None]), "a"),
        "bytea": ([b"\0", None], b"\0"),
        "date": ([moment.date(), None], moment.date()),
        "timestamp without time zone": ([moment, None], moment),
        "interval": ([dt.timedelta(days=-1, microseconds=1), None], dt.timedelta(days=-1, microseconds=1)),
        "uuid": ([uid, None], uid),
        "jsonb": ([{"a": [1]}, None], {"a": [1]}),
        "bigint[]": ([[1, None], None], [1, None]),
    }
    PostgresDataset("t").write_with_schema(pd.DataFrame({name: pair[0] for name, pair in columns.items()}), index=False)
    assert [(name, kind) for name, kind, _ in definition(database, "t")] == [(name, name) for name in columns]
    assert database("SELECT * FROM t") == [tuple(pair[1] for pair in columns.values()), (None,) * len(columns)]
    with pytest.raises(AnalysisException, match="column 'odd' mixes"):
        PostgresDataset("t").write_with_schema(pd.DataFrame({"odd": [1, "a"]}))


def test_a_frame_is_fitted_to_the_table(database):
    database("CREATE TABLE t (n bigint, at timestamp)")
    with PostgresDataset("t").get_writer() as writer:
        local = pd.to_datetime(["2024-01-01 12:00", None]).tz_localize("Asia/Tokyo")
        writer.write_dataframe(pd.DataFrame({"at": local, "n": [1e15, None]}))
    assert database("SELECT * FROM t") == [(10**15, dt.datetime(2024, 1, 1, 12)), (None, None)]
    times = [dt.date(2024, 1, 1), dt.datetime(2024, 1, 1, 12), np.datetime64("2024-01-01T13:00", "ns")]
    with PostgresDataset("t").get_writer(2, mode="overwrite") as writer:
        writer.write_dataframe(pd.DataFrame({"at": pd.Series(times, dtype=object)}))
    assert [at.hour for (at,) in database("SELECT at FROM t")] == [0, 12, 13]
    with pytest.raises(psycopg.DataError, match="column n"), PostgresDataset("t").get_writer() as writer:
        writer.write_dataframe(pd.DataFrame({"n": [1.5]}))


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (pd.DataFrame({"a": [5]}), {"id": 0, "a": 5}),
        (pd.DataFrame({"a": [5], "id": [7]}), {"a": 5, "id": 7}),
        (pd.DataFrame({"id": [7]}, index=["x"]), {"index": "x", "id": 7}),
        (pd.DataFrame({"k": ["x"], 0: [5]}).set_index("k"), {"k": "x", "0": 5}),
    ],
)
def test_the_index_is_written(database, frame, expected):
    dataset = PostgresDataset("t")
    dataset.write_with_schema(frame)
    assert [list(row.items()) for row in dataset.iter_rows()] == [list(expected.items())]


def test_frames_and_rows_keep_their_order_and_dtype_counts(database):
    with PostgresDataset("t").get_writer() as writer:
        writer.write_dataframe(pd.DataFrame({"n": [1], "s": ["a"]}), dtype={"n": sa.SmallInteger})
        writer.write_row_dict({"s": "b", "n": 2})
        writer.write_row_dict({"n": 3})
        writer.write_dataframe(pd.DataFrame({"n": [4]}))
    assert database("SELECT * FROM t ORDER BY ctid") == [(1, "a"), (2, "b"), (3, None), (4, None)]
    assert definition(database, "t")[0][1] == "smallint"


@pytest.mark.parametrize("name", AWKWARD)
def test_any_identifier_works(database, name):
    quoted = Identifier(name).as_string()
    database(f"CREATE SCHEMA {quoted}; CREATE TABLE {quoted}.{quoted} ({quoted} serial PRIMARY KEY)")
    dataset = PostgresDataset(name, name)
    with dataset.get_writer(dtype=dataset.read_dtype()) as writer:
        writer.write_row_dict({name: 1})
        writer.write_dataframe(pd.DataFrame({name: [2]}))
    with dataset.get_writer(where={name: 2}) as writer:
        writer.write_row_dict({name: 2})
    assert list(dataset.iter_rows()) == dataset.get_dataframe().to_dict("records") == [{name: 1}, {name: 2}]
    with dataset.get_session() as session:
        mapped = dataset.reflect(primary_key=name)
        assert getattr(session.scalars(sa.select(mapped).where(getattr(mapped, name) == 2)).one(), name) == 2
    assert database("SELECT indexname FROM pg_indexes WHERE schemaname = %s", name) == [(f"{name}_pkey",)]


@pytest.mark.parametrize("name", ["x" * 64, "é" * 32, "", "a\0b"])
def test_a_name_that_postgres_would_cut_is_refused(database, name):
    with pytest.raises(IllegalArgumentException, match="cannot name a table"):
        PostgresDataset(name).write_dtype({"a": sa.Text})
    with pytest.raises(IllegalArgumentException, match="cannot name a column"):
        PostgresDataset("t").write_with_schema(pd.DataFrame({name: [1]}))
    assert database.tables() == []


def test_a_table_without_a_key(database):
    database("CREATE TABLE t AS SELECT * FROM (VALUES (1, 'a'), (1, 'a'), (1, 'b')) v (n, s)")
    dataset = PostgresDataset("t")
    assert [row["s"] for row in dataset.iter_rows(primary_key="n")] == ["a", "a", "b"]
    assert [len(list(dataset.iter_rows(head))) for head in (0, 2)] == [0, 2]
    with pytest.raises(AnalysisException, match="repeats or is NULL"):
        dataset.reflect(primary_key="n")
    assert dataset.reflect() is dataset.reflect()
    with dataset.get_session() as session:
        rows = session.scalars(sa.select(dataset.reflect())).all()
        assert len(set(rows)) == 3
        rows[0].s = "c"
        session.add(dataset.reflect()(n=2, s="d"))
        session.commit()
    assert database("SELECT * FROM t ORDER BY s") == [(1, "a"), (1, "b"), (1, "c"), (2, "d")]
    dataset.write_dtype(dataset.read_dtype()[1:])
    assert (definition(database, "t"), database("SELECT * FROM t")) == ([("s", "text", False)], [])
    assert not hasattr(dataset.reflect(), "n")


def test_chunks_agree_in_type(database):
    database("CREATE TABLE t AS SELECT nullif(n, 3) n, nullif(n, 3)::text s FROM generate_series(1, 3) n")
    first, second = PostgresDataset("t").get_dataframes(2)
    assert (list(first.dtypes), list(second.index)) == (list(second.dtypes), [2])
    database("TRUNCATE t")
    assert list(PostgresDataset("t").get_dataframe().dtypes) == list(first.dtypes)


def test_reads_and_writes_hold_only_a_part_of_the_table(database):
    database("CREATE TABLE t AS SELECT repeat('x', 1000) s FROM generate_series(1, 40000)")
    dataset = PostgresDataset("t")
    rows = dataset.iter_rows()
    next(rows)
    assert database("SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'FETCH FORWARD%'") == [(1,)]
    rows.close()
    tracemalloc.start()
    with dataset.get_writer(dtype={"s": sa.Text}) as writer:
        for row in dataset.iter_rows():
            writer.write_row_dict(row)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (database("SELECT count(*) FROM t"), peak < 10_000_000) == ([(40000,)], True)


MODES = {
    "append": ({}, [1, 2, 3]),
    "overwrite": ({"mode": "overwrite"}, [3]),
    "where": ({"where": {"day": "2024-01-02"}}, [1, 3]),
    "replace": ({"dtype": [sa.Column("id", sa.Integer, primary_key=True), sa.Column("day", sa.Date)]}, [3]),
}


@pytest.mark.parametrize("mode", MODES)
def test_a_failed_write_leaves_the_old_table_and_a_retry_repeats_nothing(database, old, mode):
    options, expected = MODES[mode]

    def write(then):
        with old.get_writer(1, **options) as writer:
            writer.write_row_dict({"id": 3, "day": "2024-01-02"})
            writer.flush()
            assert ids(database) == [1, 2]
            then(writer)

    def swallow(row):
        def write_and_go_on(writer):
            with pytest.raises((psycopg.Error, AnalysisException)):
                writer.write_row_dict(row)
                writer.flush()

        return write_and_go_on

    def interrupt(writer):
        writer.write_row_dict({"id": 4})
        raise KeyboardInterrupt

    failures = [
        (interrupt, KeyboardInterrupt),
        (lambda writer: writer.write_row_dict({"id": 3}), psycopg.IntegrityError),
        *((swallow(row), RuntimeError) for row in ({"id": "x"}, {"id": 4, "day": object()}, {"other": 1})),
    ]
    for failure, error in failures:
        with pytest.raises(error):
            write(failure)
        assert (ids(database), database.tables()) == ([1, 2], ["t"])
    write(lambda writer: None)
    assert (ids(database), database.tables()) == (expected, ["t"])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_killed_task_leaves_the_old_tables(database, old):
    def write_and_die():
        with old.get_writer(dtype={"id": "int"}) as new, PostgresDataset("u").get_writer(mode="overwrite") as same:
            for writer in (new, same):
                writer.write_row_dict({"id": 3})
                writer.flush()
            signal.raise_signal(signal.SIGKILL)

    database("CREATE TABLE u AS TABLE t")
    task = multiprocessing.get_context("fork").Process(target=write_and_die)
    task.start()
    task.join()
    assert task.exitcode == -signal.SIGKILL
    assert (ids(database), as_text(database, "u"), database.tables()) == ([1, 2], as_text(database, "t"), ["t", "u"])


def test_two_overwrites_at_once_do_not_add_up(database):
    database("CREATE TABLE t (id int)")

    def overwrite(then):
        with PostgresDataset("t").get_writer(mode="overwrite") as writer:
            writer.write_row_dict({"id": 1})
            then()

    def start_the_other():
        other.start()
        while other.is_alive() and not database("SELECT 1 FROM pg_locks WHERE NOT granted"):
            other.join(0.01)

    other = threading.Thread(target=overwrite, args=[lambda: None])
    overwrite(start_the_other)
    other.join()
    assert ids(database) == [1]


def test_what_depends_on_a_table_is_kept(database, old):
    database("CREATE VIEW v AS TABLE t")
    with pytest.raises(AnalysisException, match="view v depends on table t"):
        old.write_dtype({"id": sa.Integer})
    with pytest.raises(AnalysisException, match="no plain table"):
        PostgresDataset("v").write_dtype({"id": sa.Integer})
    database("CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE); INSERT INTO child VALUES (1)")
    with pytest.raises(AnalysisException, match="other rows of child"), old.get_writer(mode="overwrite"):
        pass
    assert database("SELECT count(*) FROM v JOIN child USING (id)") == [(1,)]


def test_an_open_reader_does_not_hang_a_replacement(database, old):
    impatient = PostgresDataset("t", options="-c lock_timeout=50ms")
    rows = old.iter_rows()
    next(rows)
    with pytest.raises(TimeoutError, match="half-read iterator"):
        impatient.write_dtype({"id": sa.Integer})
    rows.close()
    assert (ids(database), database.tables()) == ([1, 2], ["t"])


def test_bad_requests_say_why(database, old):
    with pytest.raises(AnalysisException, match=r'no table "public"\."T"'):
        PostgresDataset("T").get_dataframe()
    with pytest.raises(AnalysisException, match="1 rows are outside where"), old.get_writer(where={"id": 1}) as writer:
        writer.write_row_dict({"id": 9})
    with pytest.raises(AnalysisException, match="nothing gives the columns"), old.get_writer(mode="replace"):
        pass
    with pytest.raises(RuntimeError, match="inside its with block"):
        old.get_writer().write_row_dict({"id": 9})
    for options in ({"mode": "upsert"}, {"where": {}}, {"where": {"id": 1}, "mode": "replace"}, {"chunksize": 0}):
        with pytest.raises(IllegalArgumentException):
            old.get_writer(**options)
    assert ids(database) == [1, 2]


def test_the_connection_is_used_as_configured(database, old, postgres, monkeypatch):
    extras = "?cursor=dictcursor&application_name=mine&client_encoding=latin1"
    monkeypatch.setenv("AIRFLOW_CONN_OTHER", postgres + extras)
    database("CREATE SCHEMA mine")
    dataset = PostgresDataset("€", postgres_conn_id="other", options="-c search_path=mine")
    dataset.write_with_schema(pd.DataFrame({"s": ["€"]}), index=False)
    assert database('TABLE mine."€"') == [("€",)]
    with dataset.get_session() as session:
        assert session.scalar(sa.text("SHOW application_name")) == "mine"


def test_the_password_is_not_kept_or_shown(database, old, postgres, monkeypatch):
    old.reflect()
    assert database.password not in f"{old!r} {old.engine.url.render_as_string(False)} {pickle.dumps(old)}"
    assert len(copy.deepcopy(old).get_dataframe()) == 2
    monkeypatch.setenv("AIRFLOW_CONN_WRONG", postgres.replace(database.password, "mistaken"))
    with pytest.raises(sa.exc.OperationalError, match="password authentication failed") as refused:
        PostgresDataset("t", postgres_conn_id="wrong").reflect()
    assert "mistaken" not in str(refused.value)


def test_importing_firesteel_does_not_import_airflow():
    script = "import sys, firesteel, firesteel.cli, firesteel.airflow as a; a.get_provider_info(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"airflow", "psycopg", "sqlalchemy"} & set(modules)

"""A million rows into PostgreSQL: COPY through ``PostgresDataset``, against batched inserts in one transaction."""

from __future__ import annotations

import datetime
import os
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from bench import postgres_server
from bench.harness import Case, Data

ROWS = 1_000_000
COLUMNS = {"id": "bigint", "customer": "integer", "city": "text", "amount": "float8", "placed": "timestamp"}
CHECKSUM = "SELECT count(*), sum(hashtext(orders::text)) FROM orders"


def cases(data: Data) -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as home, postgres_server.running() as uri:
        os.environ.update(postgres_server.airflow_environment(home), AIRFLOW_CONN_POSTGRES_DEFAULT=uri)
        yield from _cases(uri)


def _cases(uri: str) -> Iterator[Case]:
    import pandas as pd
    import psycopg2.extras

    from firesteel.airflow import PostgresDataset

    start = datetime.datetime(2024, 1, 1)
    tuples = [(n, n % 9973, f"city {n % 500}", n / 100, start + datetime.timedelta(seconds=n)) for n in range(ROWS)]
    dicts = [dict(zip(COLUMNS, row)) for row in tuples]
    frame = pd.DataFrame(dicts)
    orders = PostgresDataset("orders")

    def copy_rows() -> None:
        with orders.get_writer() as writer:
            for row in dicts:
                writer.write_row_dict(row)

    def copy_frame() -> None:
        with orders.get_writer() as writer:
            writer.write_dataframe(frame)

    # On these rows execute_values is faster than psycopg 3's executemany, SQLAlchemy's insert and pandas' to_sql.
    def insert(rows: Any) -> None:
        with psycopg2.connect(uri) as connection, connection.cursor() as cursor:
            psycopg2.extras.execute_values(cursor, "INSERT INTO orders VALUES %s", rows, page_size=1000)
        connection.close()

    def into_empty_table(write: Callable[[], None]) -> Callable[[], None]:
        def job() -> None:
            orders.write_dtype(COLUMNS)
            write()

        return job

    def case(name: str, ours: Callable[[], None], rows: Callable[[], Any]) -> Case:
        def check() -> None:
            inserted = orders.get_first(CHECKSUM)
            into_empty_table(ours)()
            assert orders.get_first(CHECKSUM) == inserted and inserted[0] == ROWS

        peer = into_empty_table(lambda: insert(rows()))
        return Case(name, into_empty_table(ours), {"psycopg2 execute_values": peer}, required=5, check=check)

    yield case("1M rows, from a pandas frame", copy_frame, lambda: frame.itertuples(index=False, name=None))
    yield case("1M rows, a dict at a time", copy_rows, lambda: (tuple(row.values()) for row in dicts))

"""An Airflow DAG: download the orders, load and clean them, compare them with those last published, and cube them.

It uses the connection postgres_default. The archive holds orders.csv, with the columns id, country, product, quantity
and price. To try it:

    AIRFLOW__CORE__DAGS_FOLDER=examples airflow dags test orders --conf '{"url": "https://example.com/orders.zip"}'
"""

import tempfile

import sqlalchemy as sa
from airflow.sdk import DAG, Param, task

from firesteel.airflow import (
    CopyTableOperator,
    CubeOperator,
    DiffOperator,
    DownloadUnzipOperator,
    LoadCsvOperator,
    PostgresDataset,
)

raw, clean, published = (PostgresDataset(name) for name in ("orders_raw", "orders_clean", "orders"))
params = {"url": Param(type="string"), "folder": f"{tempfile.gettempdir()}/orders", "threshold": "10%"}

with DAG("orders", params=params):
    download = DownloadUnzipOperator(task_id="download", url="{{ params.url }}", dir_path="{{ params.folder }}")

    load = LoadCsvOperator(
        task_id="load",
        path="{{ params.folder }}/orders.csv",
        destination=raw,
        csv_options={"schema": "id BIGINT, country STRING, product STRING, quantity INT, price DECIMAL(9, 2)"},
    )

    @task
    def transform() -> None:
        columns = [*raw.read_dtype(primary_key="id"), sa.Column("amount", sa.Numeric(12, 2))]
        with clean.get_writer(dtype=columns) as writer:
            for row in raw.iter_rows():
                writer.write_row_dict(row | {"amount": row["quantity"] * row["price"]})
        # The first run has nothing to be compared with, so it is compared with itself.
        published.run("CREATE TABLE IF NOT EXISTS orders AS TABLE orders_clean")

    gate = DiffOperator(
        task_id="gate",
        left=published,
        right=clean,
        join_cols=["id"],
        threshold="{{ params.threshold }}",
        report_path="{{ params.folder }}/diff.html",
    )

    publish = CopyTableOperator(task_id="publish", source=clean, destination=published)

    cube = CubeOperator(
        task_id="cube",
        source=published,
        destination=PostgresDataset("orders_cube"),
        dimensions=["country", "product"],
        aggs=["count(*) AS orders", "sum(amount) AS amount"],
    )

    download >> load >> transform() >> gate >> publish >> cube

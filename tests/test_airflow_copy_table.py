"""CopyTableOperator, checked against PostgreSQL's catalog."""

import pytest

from airflow_fixtures import require_airflow
from firesteel.exceptions import AnalysisException, IllegalArgumentException

require_airflow()

import psycopg

from firesteel.airflow import CopyTableOperator, PostgresDataset

SOURCE = """
CREATE SCHEMA "S %s";
CREATE TABLE owners (id int PRIMARY KEY);
CREATE TABLE "S %s"."Or'ders" (
    id serial PRIMARY KEY, "N %s" int GENERATED ALWAYS AS IDENTITY (START 10), dropped int,
    code text NOT NULL DEFAULT '5%' UNIQUE, qty int CHECK (qty > 0), twice int GENERATED ALWAYS AS (qty * 2) STORED,
    owner int REFERENCES owners ON DELETE SET NULL, parent int REFERENCES "S %s"."Or'ders"
);
ALTER TABLE "S %s"."Or'ders" DROP dropped;
CREATE INDEX ON "S %s"."Or'ders" (lower(code)) WHERE qty > 1;
INSERT INTO owners VALUES (1);
INSERT INTO "S %s"."Or'ders" (code, qty, owner, parent) VALUES ('a', 1, 1, 2), ('b', 500, NULL, NULL);
ALTER TABLE "S %s"."Or'ders" ADD CONSTRAINT small CHECK (qty < 100) NOT VALID;
COMMENT ON TABLE "S %s"."Or'ders" IS 'It''s 5%';
CREATE TABLE "Copy" AS SELECT 'old' AS old;
"""
ORDERS = '"S %s"."Or\'ders"'


def rules(database, table):
    found = database(
        """SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = %s::regclass UNION ALL
           SELECT split_part(pg_get_indexdef(indexrelid), ' USING ', 2) FROM pg_index WHERE indrelid = %s::regclass""",
        table,
        table,
    )
    return sorted(text.replace(table, "itself") for (text,) in found)


def copy(source, destination):
    return CopyTableOperator(source=source, destination=destination, task_id="copy").execute({})


@pytest.mark.parametrize("source", [ORDERS, PostgresDataset("Or'ders", "S %s")], ids=["name", "dataset"])
def test_a_copy_keeps_everything_and_stands_alone(database, source):
    database(SOURCE)
    assert [copy(source, '"Copy"'), copy(source, '"Copy"')] == [2, 2]
    assert database('TABLE "Copy"') == database(f"TABLE {ORDERS}")
    assert len(rules(database, ORDERS)) == 9
    assert rules(database, '"Copy"') == rules(database, ORDERS)
    assert database("SELECT obj_description(%s::regclass, 'pg_class')", '"Copy"') == [("It's 5%",)]
    database(f"DROP TABLE {ORDERS}")
    assert database('INSERT INTO "Copy" (qty) VALUES (4) RETURNING *') == [(3, 12, "5%", 4, 8, None, None)]


def test_a_refused_copy_leaves_the_destination(database):
    database("CREATE TABLE t AS SELECT 1 AS n; CREATE VIEW broken AS SELECT 1 / (n - 1) AS n FROM t")
    database("CREATE TABLE kept AS SELECT 2 AS n")
    with pytest.raises(psycopg.errors.DivisionByZero):
        copy("broken", "kept")
    with pytest.raises(IllegalArgumentException, match="are both"):
        copy("public.KEPT", "kept")
    with pytest.raises(AnalysisException, match="no table"):
        copy("missing", "kept")
    with pytest.raises(AnalysisException, match="view broken depends"):
        copy("kept", "t")
    with pytest.raises(IllegalArgumentException, match="must share a connection"):
        copy(PostgresDataset("t"), PostgresDataset("kept", postgres_conn_id="elsewhere"))
    with pytest.raises(IllegalArgumentException, match="must share a connection"):
        CopyTableOperator(
            task_id="c", source=PostgresDataset("t"), destination="kept", postgres_conn_id="other"
        ).execute({})
    assert database("TABLE t UNION ALL TABLE kept") == [(1,), (2,)]


def test_tasks_that_share_a_dataset_render_it_apart(database):
    database("CREATE TABLE t AS SELECT 1 AS n")
    shared = PostgresDataset("t_{{ day }}")
    for day in ("a", "b"):
        operator = CopyTableOperator(source="t", destination=shared, task_id="copy")
        operator.render_template_fields({"day": day})
        operator.execute({})
    assert database.tables() == ["t", "t_a", "t_b"]

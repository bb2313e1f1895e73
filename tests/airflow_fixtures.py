"""A pytest plugin: a temporary home for Airflow, and PostgreSQL and HTTP servers on loopback."""

import http.server
import os
import sys
import tempfile
import threading

import pytest

from bench import postgres_server

HAS_AIRFLOW = sys.version_info >= (3, 10)


def pytest_configure(config):
    home = tempfile.TemporaryDirectory(prefix="firesteel-airflow-")
    config.add_cleanup(home.cleanup)
    for name in [name for name in os.environ if name.startswith("AIRFLOW")]:
        del os.environ[name]
    os.environ.update(postgres_server.airflow_environment(home.name))


def require_airflow():
    if not HAS_AIRFLOW:
        pytest.skip("Airflow needs Python 3.10 or later", allow_module_level=True)


@pytest.fixture(scope="session")
def postgres():
    """The server's URI."""
    require_airflow()
    with postgres_server.running("fsync=off") as uri:
        yield uri


@pytest.fixture
def database(postgres, monkeypatch):
    """An empty database as Airflow's default connection. ``database(sql)`` runs SQL, and gives any rows."""
    import psycopg

    monkeypatch.setenv("AIRFLOW_CONN_POSTGRES_DEFAULT", postgres)
    with psycopg.connect(postgres, autocommit=True, options="-c lock_timeout=20s") as connection:

        def run(statement, *parameters):
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

        run.password = connection.info.password
        run.tables = lambda: [name for (name,) in run(f"SELECT tablename FROM pg_tables WHERE {ours} ORDER BY 1")]
        ours = "schemaname !~ '^(pg_|information_schema)'"
        schemas = "SELECT oid::regnamespace::text FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema)'"
        run(f"DROP SCHEMA {', '.join(name for (name,) in run(schemas))} CASCADE; CREATE SCHEMA public")
        yield run


@pytest.fixture
def serve(monkeypatch):
    """``serve(content)`` gives a URL that answers with these bytes, or that a function of the request answers."""
    answers = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            answer = answers[self.path.partition("?")[0]]
            if callable(answer):
                return answer(self)
            self.send_response(200)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        def log_message(self, *_):
            pass

    def add(answer):
        path = f"/{len(answers)}.zip"
        answers[path] = answer
        return f"http://127.0.0.1:{server.server_port}{path}"

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield add
        server.shutdown()

"""A PostgreSQL server on loopback and a home for Airflow, both temporary, for the tests and the benchmark."""

from __future__ import annotations

import contextlib
import glob
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_USUAL_PLACES = ("/usr/lib/postgresql/*", "/usr/pgsql-*", "/opt/homebrew/opt/postgresql*", "/usr/local/opt/postgresql*")


def find_programs() -> Path | None:
    """The folder that holds initdb and pg_ctl."""
    installed = sorted(path for place in _USUAL_PLACES for path in glob.glob(f"{place}/bin/initdb"))
    found = installed[-1] if installed else shutil.which("initdb")
    return Path(found).resolve().parent if found else None


def airflow_environment(home: str) -> dict[str, str]:
    """Keeps Airflow's files in one folder. It must be set before Airflow is imported."""
    return {
        "AIRFLOW_HOME": home,
        "AIRFLOW_CONFIG": f"{home}/airflow.cfg",
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home}/airflow.db",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__LOGGING__LOGGING_LEVEL": "WARNING",
        "OTEL_SDK_DISABLED": "true",
    }


@contextlib.contextmanager
def running(*settings: str) -> Iterator[str]:
    """Starts a server that asks for a password, and gives the URI of its database."""
    if (programs := find_programs()) is None:
        raise RuntimeError("PostgreSQL is not installed: run scripts/install-postgres")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    password = secrets.token_hex(12)
    with tempfile.TemporaryDirectory(prefix="firesteel-postgres-") as folder:
        # PostgreSQL refuses to run as root.
        owner: dict[str, Any] = {"user": "nobody"} if os.geteuid() == 0 else {}
        if owner:
            shutil.chown(folder, **owner)

        def run(program: str, *arguments: str) -> None:
            command = [programs / program, "--pgdata", f"{folder}/data", *arguments]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, **owner)

        Path(folder, "password").write_text(password)
        Path(folder, "password").chmod(0o644)
        run("initdb", "-U", "postgres", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "-N")
        settings = (f"port={port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", "timezone=UTC", *settings)
        run("pg_ctl", "start", "--log=log", "-o", " ".join(f"-c {setting}" for setting in settings))
        try:
            yield f"postgresql://postgres:{password}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")

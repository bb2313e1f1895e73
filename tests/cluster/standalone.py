"""A standalone cluster on loopback: a master, and two workers that each count as a host of their own."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pyspark

SPARK_HOME = Path(pyspark.__file__).parent
SCALA = "2.12" if pyspark.__version__ < "4" else "2.13"
WORKER_HOSTS = ["127.0.0.2", "127.0.0.3"]
ENVIRONMENT = {"SPARK_HOME": str(SPARK_HOME), "SPARK_SCALA_VERSION": SCALA}


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(0.02)
    return found


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self._daemons = []
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"spark://127.0.0.1:{port}"
        self._start("master.Master", "127.0.0.1", "--port", str(port))
        for host in WORKER_HOSTS:
            self._start("worker.Worker", host, "--cores", "4", "--memory", "1g", "-d", str(folder / host), self.url)

    def _start(self, kind, host, *arguments):
        # No Python and no firesteel: the workers have only Spark.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYSPARK"))}
        own = {
            "SPARK_LOCAL_IP": host,
            "SPARK_LOCAL_DIRS": str(self.folder / f"{host}-local"),
            "SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1 -Dspark.deploy.maxExecutorRetries=-1 "
            "-Dspark.master.rest.enabled=false",
        }
        command = [SPARK_HOME / "bin/spark-class", f"org.apache.spark.deploy.{kind}", "--host", host]
        with (self.folder / f"{host}.log").open("w") as log:
            daemon = subprocess.Popen(
                [*command, "--webui-port", "0", *arguments],
                env=inherited | ENVIRONMENT | own,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._daemons.append(daemon)

    def executors(self):
        """The process ids of the workers' children."""
        found = set()
        for worker in self._daemons[1:]:
            for children in Path(f"/proc/{worker.pid}/task").glob("*/children"):
                with contextlib.suppress(OSError):
                    found.update(map(int, children.read_text().split()))
        return sorted(found)

    def spill_files(self):
        """The files without a name that executors hold open in Spark's local directories."""
        return [target for target in self.open_files() if re.search(r"blockmgr[^/]*/(#|\.tmp)\w+ \(deleted\)", target)]

    def open_files(self):
        targets = []
        for executor in self.executors():
            for descriptor in Path(f"/proc/{executor}/fd").iterdir():
                with contextlib.suppress(OSError):
                    targets.append(os.readlink(descriptor))
        return targets

    def block_files(self):
        """What shuffles and caches have on disk."""
        return [file for folder, _, files in os.walk(self.folder) if "blockmgr" in folder for file in files]

    def stop(self):
        for daemon in self._daemons:
            os.killpg(daemon.pid, signal.SIGKILL)
            daemon.wait()

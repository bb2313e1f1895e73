"""The example jobs, under spark-submit."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from standalone import ENVIRONMENT, SCALA, SPARK_HOME

from firesteel import _native

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / f"build/firesteel_{SCALA}/libs/examples.jar"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maven")
    tasks = [f":firesteel_{SCALA}:{task}" for task in ("examplesJar", "publishToMavenLocal")]
    subprocess.run([ROOT / "scripts/gradle", "--quiet", f"-Dmaven.repo.local={folder}", *tasks], check=True)
    return folder


@pytest.mark.parametrize("job", ["scala", "java", "python", "packages"])
def test_spark_submit(job, cluster, repository, tmp_path):
    jars = ["--jars", _native.jar_path("3" if SCALA == "2.12" else "4")]
    packages = ["--packages", f"io.firesteel:firesteel_{SCALA}:{_native.version()}"]
    packages += ["--repositories", repository.as_uri(), "--conf", f"spark.jars.ivy={tmp_path / 'ivy'}"]
    arguments = {
        "scala": [*jars, "--class", "ScalaJob", EXAMPLES],
        "java": [*jars, "--class", "JavaJob", EXAMPLES],
        "python": [
            *jars,
            "--conf",
            f"spark.pyspark.driver.python={sys.executable}",
            ROOT / "examples/submit/python_job.py",
        ],
        "packages": [*packages, "--class", "ScalaJob", EXAMPLES],
    }[job]
    tables = {tmp_path / "old.parquet": ["Oslo", "Lima", "Pune"], tmp_path / "new.parquet": ["Oslo", "LIMA"]}
    for path, cities in tables.items():
        pq.write_table(pa.table({"id": range(len(cities)), "city": cities}), path)
    submit = [SPARK_HOME / "bin/spark-submit", "--master", cluster.url, "--conf", "spark.ui.enabled=false"]
    submit += ["--conf", "spark.pyspark.python=no-python-here", "--conf", "spark.firesteel.diff.method=fingerprint"]
    done = subprocess.run(
        [*submit, *arguments, *tables], cwd=tmp_path, env=os.environ | ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-5000:]
    assert "Of 3 rows: 1 changed, 1 only in left" in " ".join(done.stdout.split())

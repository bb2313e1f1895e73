"""Sends Python workers, where firesteel is not installed, the bindings and the Rust library."""

from __future__ import annotations

import functools
import hashlib
import tempfile
import threading
import weakref
import zipfile
from pathlib import Path, PurePosixPath

from pyspark.sql import SparkSession

from firesteel import _bindings, _native
from firesteel._hosts import is_connect

_lock = threading.Lock()
_supplied: weakref.WeakSet[SparkSession] = weakref.WeakSet()


def _libraries() -> dict[str, bytes]:
    """By platform. The workers' may not be the client's, and a portable jar has the others."""
    libraries = {_bindings.this_platform(): _native.library_path().read_bytes()}
    with zipfile.ZipFile(_native.jar_path("4")) as jar:
        for entry in map(PurePosixPath, jar.namelist()):
            if entry.match("io/firesteel/native/*/*.*") and entry.parent.name not in libraries:
                libraries[entry.parent.name] = jar.read(str(entry))
    return libraries


@functools.cache
def _files() -> tuple[tempfile.TemporaryDirectory[str], Path, dict[str, Path]]:
    """The bindings and the libraries, under names that no other build of them has."""
    folder = tempfile.TemporaryDirectory(prefix="firesteel-")

    def write(content: bytes, suffix: str) -> Path:
        path = Path(folder.name, f"firesteel_{hashlib.sha256(content).hexdigest()[:16]}{suffix}")
        path.write_bytes(content)
        return path

    module = write(Path(_bindings.__file__).read_bytes(), ".py")
    return folder, module, {platform: write(library, ".so") for platform, library in _libraries().items()}


def supply_workers(spark: SparkSession) -> tuple[str, dict[str, str]]:
    """Sends the files once, and gives the names that the module and each platform's library have there."""
    with _lock:
        _, module, libraries = _files()
        if spark not in _supplied:
            if is_connect(spark):
                spark.addArtifact(str(module), pyfile=True)
                spark.addArtifact(*map(str, libraries.values()), file=True)
            else:
                spark.sparkContext.addPyFile(str(module))
                for library in libraries.values():
                    spark.sparkContext.addFile(str(library))
            _supplied.add(spark)
    return module.stem, {platform: library.name for platform, library in libraries.items()}

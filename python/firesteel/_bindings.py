"""The C ABI, through ctypes.

This file is also sent to Python workers, where firesteel is not installed, so it imports nothing of firesteel's.
"""

from __future__ import annotations

import ctypes
import functools
import json
import platform
import tempfile
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa


class _Slice(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("length", ctypes.c_size_t))


class _Bytes(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("length", ctypes.c_size_t))


def _slice(data: bytes) -> _Slice:
    return _Slice(data, len(data))


class Library:
    """The calls of ``firesteel.h``."""

    def __init__(self, path: str) -> None:
        self._c = ctypes.CDLL(path)
        self._c.firesteel_call.restype = _Bytes

    def call(self, request: str, blocks: bytes) -> bytes:
        """Answers a JSON request."""
        return self._take(self._c.firesteel_call(_slice(request.encode()), _slice(blocks)))

    def run_stage(self, spec: str, environment: str, broadcast: bytes, batches: Iterable[bytes]) -> Iterator[bytes]:
        """Feeds IPC messages to a stage, and gives the IPC message of each batch that comes of them."""
        handle, address, wants_input = ctypes.c_int64(), ctypes.c_void_p(), ctypes.c_bool(True)
        self._check(
            "open", _slice(spec.encode()), _slice(environment.encode()), _slice(broadcast), ctypes.byref(handle)
        )
        try:
            for messages in batches:
                length = ctypes.c_size_t(len(messages))
                self._check("reserve", handle, length, ctypes.byref(address))
                ctypes.memmove(address, messages, len(messages))
                self._check("push", handle, length, ctypes.byref(wants_input))
                yield from self._pull_all(handle)
                if not wants_input:
                    break
            self._check("finish", handle)
            yield from self._pull_all(handle)
        finally:
            self._c.firesteel_close(handle)

    def _pull_all(self, handle: ctypes.c_int64) -> Iterator[bytes]:
        while True:
            message = _Bytes()
            self._check("pull", handle, ctypes.byref(message))
            if not (pulled := self._take(message)):
                return
            yield pulled

    def _check(self, name: str, *arguments: Any) -> None:
        function, error = getattr(self._c, f"firesteel_{name}"), _Bytes()
        function.restype = ctypes.c_bool
        if not function(*arguments, ctypes.byref(error)):
            raise RuntimeError(self._take(error).decode())

    def _take(self, owned: _Bytes) -> bytes:
        try:
            return ctypes.string_at(owned.data, owned.length) if owned.length else b""
        finally:
            self._c.firesteel_free(owned)


def this_platform() -> str:
    """The name of this machine's folder of libraries inside the jar, such as ``linux-x86_64``."""
    system, machine = platform.system().lower(), platform.machine().lower()
    aliases = {"darwin": "macos", "amd64": "x86_64", "arm64": "aarch64"}
    return f"{aliases.get(system, system)}-{aliases.get(machine, machine)}"


@functools.cache
def load(path: str) -> Library:
    """The library at a path, loaded once in each process."""
    return Library(path)


def map_in_arrow(
    libraries: dict[str, str],
    spec: str,
    environment: dict[str, Any],
    broadcast: bytes,
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """Runs a stage on one partition in a Python worker. ``libraries`` names the session's files, by platform."""
    import pyarrow as pa
    from pyspark import SparkFiles

    if this_platform() not in libraries:
        raise RuntimeError(
            f"This firesteel has native libraries for {', '.join(libraries)}, but Spark's workers run on "
            f"{this_platform()}. Install a portable wheel, or one that was built on a machine of their kind"
        )
    library = SparkFiles.get(libraries[this_platform()])

    described = json.dumps({**environment, "spill_directory": tempfile.gettempdir()})
    messages = (batch.schema.serialize().to_pybytes() + batch.serialize().to_pybytes() for batch in batches)
    for message in load(library).run_stage(spec, described, broadcast, messages):
        batch = pa.ipc.read_record_batch(pa.py_buffer(message), schema)
        if batch.num_rows:
            yield batch

"""The driver's calls into Rust, and the files that the package carries."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from firesteel import _bindings
from firesteel.exceptions import AnalysisException, IllegalArgumentException

_LIB = Path(__file__).parent / "_lib"
_LIBRARY_NAME = {"darwin": "libfiresteel.dylib", "win32": "firesteel.dll"}.get(sys.platform, "libfiresteel.so")
_EXCEPTIONS: dict[str, type[Exception]] = {"analysis": AnalysisException, "argument": IllegalArgumentException}

Json = dict[str, Any]


def _carried(name: str) -> Path:
    if not (_LIB / name).is_file():
        raise FileNotFoundError(f"This firesteel has no {name}. In a checkout, run `make build`")
    return _LIB / name


def library_path() -> Path:
    """The Rust library."""
    return _carried(_LIBRARY_NAME)


def jar_path(spark_version: str) -> Path:
    """The jar for a version of Spark."""
    return _carried("firesteel_2.12.jar" if spark_version.startswith("3.") else "firesteel_2.13.jar")


def call(request: Json | str, blocks: bytes = b"") -> Json:
    """Sends a request, or the JSON of one, and raises the error that the reply holds, if any."""
    text = request if isinstance(request, str) else json.dumps(request)
    reply: Json = json.loads(_bindings.load(str(library_path())).call(text, blocks))
    if error := reply.get("error"):
        raise _EXCEPTIONS.get(error["kind"], RuntimeError)(error["message"])
    return reply


def version() -> str:
    """The version of the Rust library, which is the package's."""
    return str(call('"version"')["value"])

"""Files at any Hadoop URI, through the file systems of the active session."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from firesteel._hosts import is_connect
from firesteel.exceptions import FileAlreadyExistsError, IllegalArgumentException
from firesteel.utils import get_instantiated_spark_session

MODE_OVERWRITE = "overwrite"
MODE_APPEND = "append"
MODE_ERROR_IF_EXISTS = "error_if_exists"
VALID_MODES = [MODE_OVERWRITE, MODE_APPEND, MODE_ERROR_IF_EXISTS]


class _File:
    """A Hadoop path and its file system."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        spark = get_instantiated_spark_session()
        if is_connect(spark):
            raise NotImplementedError("firesteel.filesystem needs Hadoop's file systems, which Spark Connect hides")
        jvm: Any = spark._jvm
        self.jvm = jvm
        self.path = jvm.org.apache.hadoop.fs.Path(os.fspath(location))
        self.system = self.path.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())

    def existing(self) -> _File:
        if not self.system.exists(self.path):
            raise FileNotFoundError(f"{self.path.toString()} does not exist")
        return self

    def read(self) -> bytes:
        with contextlib.closing(self.system.open(self.path)) as stream:
            return bytes(self.jvm.org.apache.commons.io.IOUtils.toByteArray(stream))

    def on_disk(self) -> str | None:
        """Where it is on the driver's own disk, if it is there."""
        uri = self.system.makeQualified(self.path).toUri()
        return str(uri.getPath()) if uri.getScheme() == "file" else None

    def is_same_on_disk(self, other: _File) -> bool:
        first, second = self.on_disk(), other.on_disk()
        return first is not None and second is not None and os.path.exists(second) and os.path.samefile(first, second)

    def drop_checksum(self) -> Any:
        """Removes Hadoop's checksum of a local file that is about to change. Gives a file system that keeps none."""
        if not self.jvm.java.lang.Class.forName("org.apache.hadoop.fs.LocalFileSystem").isInstance(self.system):
            return self.system
        raw = self.system.getRawFileSystem()
        raw.delete(self.system.getChecksumFile(self.path), False)
        return raw

    def open_to_write(self, mode: str) -> Any:
        # Hadoop's checksums of local files cannot be appended to.
        system = self.drop_checksum()
        return system.append(self.path) if mode == MODE_APPEND else system.create(self.path, mode == MODE_OVERWRITE)


def read_file(path: str, encoding: str = "utf8") -> str:
    """The whole text of a file."""
    return _File(path).existing().read().decode(encoding)


def write_file(text: str, path: str, mode: str = MODE_ERROR_IF_EXISTS, encoding: str = "utf8") -> None:
    """Writes a text. Every mode creates a missing file. ``append`` needs a file system that can append."""
    chosen = mode.lower()
    if chosen not in VALID_MODES:
        raise IllegalArgumentException(f'mode is "{mode}": use {", ".join(VALID_MODES)}')
    file, content = _File(path), text.encode(encoding)
    if not file.system.exists(file.path):
        chosen = MODE_ERROR_IF_EXISTS
    elif chosen == MODE_ERROR_IF_EXISTS:
        raise FileAlreadyExistsError(f'{path} exists already. Use mode="overwrite" or mode="append"')
    elif chosen == MODE_APPEND and file.system.getFileStatus(file.path).getLen() > 0:
        # Only the start of a file may have a byte order mark.
        content = content.removeprefix("".encode(encoding))
    with contextlib.closing(file.open_to_write(chosen)) as stream:
        stream.write(bytearray(content))


def copy_to_local_file(source_path: str, dest_path: str, delete_source: bool = False) -> None:
    """Copies a file to the driver's own disk. A file that is its own destination stays as it is."""
    source, given = _File(source_path).existing(), _File(_local(dest_path))
    is_folder = given.system.isDirectory(given.path)
    target = _File(f"{given.path.toString()}/{source.path.getName()}") if is_folder else given
    # Hadoop would empty the file before it read it.
    if not (source.is_same_on_disk(given) or source.is_same_on_disk(target)):
        target.drop_checksum()
        source.system.copyToLocalFile(delete_source, source.path, given.path, True)


def copy_to_local_folder(source_folder: str, dest_folder: str, delete_source: bool = False) -> None:
    """Copies the files under a folder to the same places under one on the driver's own disk."""
    source = _File(source_folder).existing()
    depth = source.system.makeQualified(source.path).depth()
    for uri in list(recursively_list_all_files_in_folder(source_folder)):
        names = _File(uri).path.toUri().getPath().strip("/").split("/")
        copy_to_local_file(uri, os.path.join(dest_folder, *(names[depth:] or names[-1:])), delete_source)


def recursively_list_all_files_in_folder(folder_path: str) -> Iterator[str]:
    """The URI of each file under a folder."""
    folder = _File(folder_path).existing()
    files = folder.system.listFiles(folder.path, True)
    while files.hasNext():
        yield str(files.next().getPath().toString())


def _local(path: str) -> str:
    """Python's working directory need not be the JVM's."""
    location = os.fspath(path)
    return location if location.startswith("file:") else f"file:{os.path.abspath(location)}"

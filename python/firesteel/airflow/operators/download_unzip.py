"""Downloads a zip archive and unpacks it."""

from __future__ import annotations

import contextlib
import hashlib
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import IO, Any
from urllib.parse import urlsplit

import requests
from airflow.sdk import BaseOperator
from airflow.sdk.log import mask_secret

from firesteel.exceptions import IllegalArgumentException

_MAX_ENTRIES = 1_000_000
_MAX_DEPTH = 100
_CHUNK_BYTES = 1 << 20
_HASHES_BY_DIGITS = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}
_ENCRYPTED = 0x1


class _Session(requests.Session):
    """requests keeps only Authorization from a server that it is redirected to, but any header may hold a key."""

    def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
        if self.should_strip_auth(response.request.url, prepared_request.url):
            for name in [name for name in prepared_request.headers if name not in self.headers]:
                del prepared_request.headers[name]
        super().rebuild_auth(prepared_request, response)


class DownloadUnzipOperator(BaseOperator):
    """Unpacks a zip archive from the web into a folder, and returns the folder's path.

    Files of the same names are replaced, and only once the whole archive has unpacked.

    Args:
        url: An HTTP or HTTPS address.
        dir_path: The folder, which is created if need be.
        checksum: The archive's MD5, SHA-1, SHA-256 or SHA-512 in hexadecimal, alone or as in ``sha256:9f86…``.
        timeout: The seconds for which the server may be silent. ``execution_timeout`` limits the whole task.
        max_bytes: The most that the archive, and all its files together, may hold.
        headers: Headers for the request.
    """

    template_fields: Sequence[str] = ("url", "dir_path", "checksum", "headers")

    def __init__(
        self,
        *,
        url: str,
        dir_path: str,
        checksum: str | None = None,
        timeout: float = 60,
        max_bytes: int = 50 << 30,
        headers: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.url = url
        self.dir_path = dir_path
        self.checksum = checksum
        self.timeout = timeout
        self.max_bytes = max_bytes
        self.headers = headers

    def execute(self, context: Any) -> str:
        """Downloads, checks and unpacks the archive."""
        if not str(self.dir_path).strip():
            raise IllegalArgumentException("dir_path is empty")
        _check_url(self.url)
        expected = None if self.checksum is None else _parse_checksum(self.checksum)
        folder = Path(self.dir_path).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        # The download has no name, so that not even a killed task leaves it behind.
        with tempfile.TemporaryFile(dir=folder) as download:
            self._download(download, expected)
            try:
                with zipfile.ZipFile(download) as archive:
                    files = _unpack(archive, folder, self.max_bytes)
            except (zipfile.BadZipFile, zlib.error, EOFError) as error:
                raise ValueError(f"{self._address} is not a sound zip archive: {error}") from None
        self.log.info("Unpacked %d files from %s into %s", files, self._address, folder)
        return str(folder)

    @property
    def _address(self) -> str:
        """The URL without the parts that may hold a password or a signature."""
        parts = urlsplit(self.url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()

    def _download(self, file: IO[bytes], expected: str | None) -> None:
        # urllib3's debug log has the query.
        mask_secret(urlsplit(self.url).query)
        digest = hashlib.new(_HASHES_BY_DIGITS[len(expected)] if expected else "sha256")
        try:
            with (
                _Session() as session,
                session.get(self.url, headers=self.headers, timeout=self.timeout, stream=True) as response,
            ):
                if not response.ok:
                    raise OSError(f"{self._address} answered {response.status_code} {response.reason}")
                for chunk in response.iter_content(_CHUNK_BYTES):
                    if file.tell() + len(chunk) > self.max_bytes:
                        raise ValueError(f"{self._address} is larger than max_bytes, {self.max_bytes:,}")
                    file.write(chunk)
                    digest.update(chunk)
        except requests.RequestException as error:
            # Its own message repeats the whole URL.
            raise OSError(f"{self._address} could not be downloaded: {_cause(error)}") from None
        if expected and digest.hexdigest() != expected:
            raise ValueError(f"{self._address} has the {digest.name} checksum {digest.hexdigest()}, not {expected}")


def _check_url(url: str) -> None:
    """The error does not show the URL, since nothing tells which part of a malformed one is the password."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        # Reading the port fails if it is no number.
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return
    raise IllegalArgumentException("url is no HTTP or HTTPS address. In a password, write / ? # as %2F %3F %23")


def _cause(error: BaseException) -> str:
    """The system's reason for a failed request, such as a timeout or a bad certificate, or else the kind of error."""
    root = error
    while earlier := root.__cause__ or root.__context__:
        root = earlier
    is_from_system = isinstance(root, OSError) and not isinstance(root, requests.RequestException)
    return str(root) if is_from_system else type(root).__name__


def _parse_checksum(checksum: str) -> str:
    name, _, digits = str(checksum).strip().lower().rpartition(":")
    found = _HASHES_BY_DIGITS.get(len(digits))
    if not found or not re.fullmatch("[0-9a-f]+", digits) or name.replace("-", "") not in ("", found):
        raise IllegalArgumentException(f"checksum {checksum!r} is no MD5, SHA-1, SHA-256 or SHA-512 in hexadecimal")
    return digits


def _unpack(archive: zipfile.ZipFile, folder: Path, max_bytes: int) -> int:
    entries = archive.infolist()
    if len(entries) > _MAX_ENTRIES:
        raise ValueError(f"the archive has {len(entries):,} entries, and the limit is {_MAX_ENTRIES:,}")
    # zipfile reads no more of an entry than the size that it declares.
    if (size := sum(entry.file_size for entry in entries)) > max_bytes:
        raise ValueError(f"the archive unpacks to {size:,} bytes, more than max_bytes, {max_bytes:,}")
    files, folders = _layout(entries, folder)
    with tempfile.TemporaryDirectory(prefix=".firesteel-", dir=folder) as scratch:
        for number, entry in enumerate(files.values()):
            with archive.open(entry) as packed, Path(scratch, str(number)).open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked, _CHUNK_BYTES)
        for path in sorted(folders):
            path.mkdir(exist_ok=True)
        for number, path in enumerate(files):
            Path(scratch, str(number)).replace(path)
    return len(files)


def _layout(entries: list[zipfile.ZipInfo], folder: Path) -> tuple[dict[Path, zipfile.ZipInfo], set[Path]]:
    """Where each file goes, and the folders that the archive needs, if all of that is possible."""
    files: dict[Path, zipfile.ZipInfo] = {}
    folders: set[Path] = set()
    for entry in entries:
        path = _destination(entry, folder)
        if entry.filename.endswith(("/", "\\")):
            folders.add(path)
        elif files.setdefault(path, entry) is not entry:
            raise ValueError(f"the archive holds {entry.filename!r} twice")
        folders.update(path.parents[: len(path.parts) - len(folder.parts)])
    clashes = [path for path in files if path in folders or path.is_dir()]
    if clashes := clashes or [path for path in folders if path.exists() and not path.is_dir()]:
        raise ValueError(f"{clashes[0]} would have to be both a file and a folder")
    return files, folders


def _destination(entry: zipfile.ZipInfo, folder: Path) -> Path:
    # Archives made on Windows may have either separator.
    name = PureWindowsPath(entry.filename)
    if len(name.parts) > _MAX_DEPTH:
        raise ValueError(f"the archive's {entry.filename[:100]!r}… is over {_MAX_DEPTH} folders deep")
    path = folder.joinpath(*name.parts).resolve()
    if name.anchor or ".." in name.parts or not path.is_relative_to(folder):
        raise ValueError(f"the archive's {entry.filename!r} would be written outside {folder}")
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise ValueError(f"the archive's {entry.filename!r} is a symbolic link")
    if entry.flag_bits & _ENCRYPTED:
        raise ValueError(f"the archive's {entry.filename!r} is encrypted")
    # zipfile inflates the other methods in memory, without a bound.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"the archive's {entry.filename!r} is compressed by another method than Deflate")
    return path

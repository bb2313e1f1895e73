"""DownloadUnzipOperator against a server on loopback."""

import hashlib
import io
import stat
import time
import traceback
import zipfile

import pytest

from airflow_fixtures import require_airflow

require_airflow()

from firesteel.airflow import DownloadUnzipOperator


def archive(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as packed:
        for name, data in files.items():
            packed.writestr(name, data)
    return content.getvalue()


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my data").mkdir()
    (tmp_path / "my data/a.txt").write_text("old")
    return tmp_path / "my data"


def download(url, folder, **options):
    return DownloadUnzipOperator(url=url, dir_path=str(folder), task_id="download", **options).execute({})


@pytest.mark.parametrize("spelling", ["md5 {}", "sha256 sha256:{}", "sha512 SHA-512:{}"])
def test_an_archive_is_unpacked_over_old_files(serve, folder, spelling):
    content = archive({"a.txt": "new", "é x/y/b.txt": "b", "empty/": "", "windows\\c.txt": "c"})
    name, form = spelling.split()
    checksum = form.format(hashlib.new(name, content).hexdigest().upper())
    assert download(serve(content), folder, checksum=checksum) == str(folder)
    files = {"a.txt": "new", "é x/y/b.txt": "b", "windows/c.txt": "c"}
    assert contents(folder) == files | dict.fromkeys(["é x", "é x/y", "empty", "windows"], False)


def link():
    entry = zipfile.ZipInfo("link")
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


def cut_short(request):
    request.send_response(200)
    request.send_header("Content-Length", "1000")
    request.end_headers()
    request.wfile.write(b"PK")


REFUSED = {
    "parent": (archive({"a.txt": "new", "../b.txt": ""}), {}, "outside"),
    "windows parent": (archive({"a.txt": "new", "..\\b.txt": ""}), {}, "outside"),
    "drive": (archive({"C:/b.txt": ""}), {}, "outside"),
    "link": (archive({link(): ".."}), {}, "symbolic link"),
    "deep": (archive({"a/" * 101: ""}), {}, "folders deep"),
    "twice": (archive({"a.txt": "1", "./a.txt": "2"}), {}, "twice"),
    "file as folder": (archive({"b.txt": "", "a.txt/b": ""}), {}, "both a file and a folder"),
    "unpacked size": (archive({"a.txt": "0" * 100_000}), {"max_bytes": 1000}, "unpacks to 100,000 bytes"),
    "packed size": (b"0" * 2000, {"max_bytes": 1000}, "larger than max_bytes"),
    "method": (archive({"a.txt": "new"}, zipfile.ZIP_BZIP2), {}, "another method"),
    "checksum": (archive({"a.txt": "new"}), {"checksum": "0" * 64}, "has the sha256 checksum"),
    "empty checksum": (archive({"a.txt": "new"}), {"checksum": ""}, "is no MD5"),
    "damaged": (archive({"a.txt": "new", "b": "good"}, zipfile.ZIP_STORED).replace(b"good", b"evil"), {}, "Bad CRC"),
    "a web page": (b"<html>", {}, "not a sound zip archive"),
    "missing": (lambda request: request.send_error(404), {}, "answered 404"),
    "cut short": (cut_short, {}, "IncompleteRead"),
    "silent": (lambda request: time.sleep(1), {"timeout": 0.05}, "timed out"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refused_archive_changes_nothing_and_shows_no_secret(serve, folder, case):
    answer, options, message = REFUSED[case]
    secret, before = "hunter" + "2", contents(folder.parent)
    url = serve(answer).replace("//", f"//me:{secret}@") + f"?signature={secret}"
    with pytest.raises((ValueError, OSError), match=message) as refusal:
        download(url, folder, **options)
    assert secret not in "".join(traceback.format_exception(refusal.value))
    assert contents(folder.parent) == before


def test_neither_a_link_in_the_folder_nor_an_absolute_name_leads_outside(serve, folder):
    (folder / "out").symlink_to(folder.parent)
    for name in ("out/b.txt", f"{folder.parent}/b.txt"):
        with pytest.raises(ValueError, match="outside"):
            download(serve(archive({name: ""})), folder)
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("start", ["http://me:{}/x@", "http://me:{}#x@", "http://me:{}?x@", "me:{}@"])
def test_a_malformed_url_is_refused_unseen(serve, folder, start):
    secret = "hunter" + "2"
    with pytest.raises(ValueError, match="no HTTP or HTTPS address") as refusal:
        download(serve(b"").replace("http://", start.format(secret)), folder)
    assert secret not in "".join(traceback.format_exception(refusal.value))


def test_headers_follow_a_redirect_only_on_the_same_server(serve, folder, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    seen = []

    def redirect(url):
        def answer(request):
            seen.append((request.headers["X-Api-Key"], request.headers["User-Agent"]))
            request.send_response(302)
            request.send_header("Location", url)
            request.end_headers()

        return serve(answer)

    renamed = redirect(serve(archive({}))).replace("127.0.0.1", "localhost")
    download(redirect(redirect(renamed)), folder, headers={"X-Api-Key": "key", "User-Agent": "me"})
    assert seen == [("key", "me"), ("key", "me"), (None, "me")]

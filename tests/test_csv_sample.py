"""``firesteel.csv.sample`` and ``firesteel preview``, with Python's csv module as the oracle."""

import csv
import gzip
import io
import json
import random
import subprocess
import sys

import pytest

from firesteel.cli import main
from firesteel.csv import BadRow, _files, sample
from firesteel.exceptions import IllegalArgumentException

CLEAN = [["1", "Zoë, B", "007"], ["2", 'say "hi"\nthere', ""]]


@pytest.fixture
def file(tmp_path):
    def write(content, name="data.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("above", ["", "\ufeff", "Sales report\n\n", "\ufeffSales, 2024\nby town\n", "\n\n"])
def test_layouts_give_the_same_rows(delimiter, ending, above, file):
    rows = [["id", "name", "code"], CLEAN[0], [], ["", "", ""], CLEAN[1], []]
    found = sample(file(above.replace("\n", ending) + saved(rows, delimiter=delimiter, lineterminator=ending)))
    assert (found.delimiter, found.line_ending, found.columns) == (delimiter, ending, ["id", "name", "code"])
    assert (found.rows, found.estimated_rows, found.is_exact, found.bad_rows) == (CLEAN, 2, True, [])


@pytest.mark.parametrize(
    ("content", "columns", "rows"),
    [
        ("a;b,c\n1;2,5\n", ["a", "b,c"], [["1", "2,5"]]),
        ("name\nAnn\n\nBo b\n", ["name"], [["Ann"], ["Bo b"]]),
        ("price\n1,5\n2,25\n", ["price"], [["1,5"], ["2,25"]]),
        ("at\n12:30\n13:45", ["at"], [["12:30"], ["13:45"]]),
        ("a,b\r1,2\r", ["a", "b"], [["1", "2"]]),
        ('a, b\n1, "x, y"\n', ["a", "b"], [["1", "x, y"]]),
        ("a,b\n1,2,\n3,4,\n", ["a", "b"], [["1", "2"], ["3", "4"]]),
        ("a,b,\n1,2\n", ["a", "b"], [["1", "2"]]),
        ("sep=;\na;b\n1;2\n", ["a", "b"], [["1", "2"]]),
        ("Report,,\nland,2020,2021\nNO,1,2\n", ["land", "2020", "2021"], [["NO", "1", "2"]]),
        (",a,A, b \n0,1,2,3\n", ["_c0", "a", "A_2", "b"], [["0", "1", "2", "3"]]),
        ('a,b\n"x \\"y\\" z",2\n', ["a", "b"], [['x "y" z', "2"]]),
        ('a,b\n"C:\\",5" pipe\n', ["a", "b"], [["C:\\", '5" pipe']]),
        ('a,b\n"5\\"",2\n', ["a", "b"], [['5"', "2"]]),
        ("a,b\n", ["a", "b"], []),
    ],
)
def test_odd_files(content, columns, rows, file):
    found = sample(file(content))
    assert (found.columns, found.rows, found.bad_rows) == (columns, rows, [])


def test_a_first_row_of_data_is_doubted_and_never_taken_for_a_title(file):
    assert sample(file("1,a\n2,b\n")).header is None
    assert sample(file("1,,,\nw,x,y,z\n"), header=False).rows == [["1", "", "", ""], ["w", "x", "y", "z"]]


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("windows-1252", "\r\n")])
def test_a_large_file_is_sampled_evenly_from_a_part_of_it(encoding, ending, file, monkeypatch):
    chance = random.Random(1)
    words = ["é", "a,b", 'a "b"', "x\ny", "1,2,3\n4,5,6\n", "", "long " * 30]
    # Rows grow towards the end, which an estimate from the start would miss.
    rows = [[str(n), chance.choice(words), "z" * (n // 1000)] for n in range(60_000)]
    path = file(saved([["n", "text", "pad"], *rows], lineterminator=ending).encode(encoding))
    sizes, call = [], _files._on_disk
    monkeypatch.setattr(_files, "_on_disk", lambda location: counting(call(location), sizes))
    found = sample(path, 300, encoding=encoding)
    numbers = [int(row[0]) for row in found.rows]
    assert found.rows == [rows[n] for n in numbers]
    assert numbers == sorted(set(numbers)) and len(numbers) == 300 and numbers[0] == 0 and numbers[-1] > 59_500
    assert (found.bad_rows, found.is_exact) == ([], False)
    assert found.estimated_rows == pytest.approx(len(rows), rel=0.05)
    assert sum(sizes) < found.file_size / 5


def counting(opened, sizes):
    def read(ranges):
        sizes.extend(length for _, length in ranges)
        return opened.read(ranges)

    return _files.File(opened.location, opened.size, opened.stored_size, opened.seeks, read)


@pytest.mark.parametrize("good_rows", [2, 200_000])
def test_a_bad_row_is_named_by_its_offset(good_rows, file):
    before = "\ufeffa,b\r\n" + "é,12345\r\n" * good_rows
    found = sample(file(before + "1,2,3\r\n4,5\r\n"))
    assert found.bad_rows == [BadRow(len(before.encode()), "has 3 fields, not 2")]
    assert sample(file('a,b\n1,"x\n2,y\n')).bad_rows == [BadRow(4, "has a quote that is never closed")]


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (b"", {}, "is empty"),
        (b"\xef\xbb\xbf\n\n", {}, "is empty"),
        (b"a,b\n1,\xe9\n", {}, "not UTF-8 text at byte 6"),
        ("a,b\n".encode("utf-16"), {}, "set encoding to UTF-16"),
        (b"PAR1" + bytes(range(30)) * 9, {}, "binary file"),
        (b"a,b;c\nx,y;z\n", {}, "set delimiter"),
        (b"a\n", {"encoding": "klingon"}, "encoding is"),
        (b"a\n", {"delimiter": "ab"}, "delimiter is"),
        (b"a\n", {"escape": "x"}, "escape is"),
        (b"a\n", {"rows": 0}, "rows is 0"),
        (b"a\n", {"skip_rows": 3}, "skip_rows is 3"),
    ],
)
def test_errors_name_the_cause(content, options, words, file):
    with pytest.raises(IllegalArgumentException, match=words):
        sample(file(content), **options)


def test_missing_files_and_folders(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        sample(tmp_path / "nowhere")
    with pytest.raises(IllegalArgumentException, match="a folder"):
        sample(tmp_path)


def test_a_compressed_file_is_sampled_from_its_start(file):
    found = sample(file(gzip.compress(b"a,b\n" + (b"1," + b"x" * 200 + b"\n") * 9000), "data.csv.gz"), 2)
    assert (found.columns, len(found.rows), found.estimated_rows) == (["a", "b"], 2, None)


def test_remote_files_go_through_hadoop(spark, file, settings, tmp_path):
    settings({"fs.viewfs.mounttable.test.link./data": tmp_path.as_uri(), "fs.viewfs.impl.disable.cache": True})
    path = file("n,text\n" + "".join(f"{n},{'x' * 100}\n" for n in range(20_000)))
    found = sample("viewfs://test/data/data.csv", 50)
    assert (found.file_size, len(found.rows)) == (path.stat().st_size, 50)
    assert found.estimated_rows == pytest.approx(20_000, rel=0.05)


def test_values_stay_text_when_shown_and_written(file, tmp_path):
    path = file('<i>;b\r\n<script>;"\x1b[2J\n"\r\n=A1;-1,5\r\n')
    found = sample(path)
    assert "<script>" not in found._repr_html_() and "&lt;i&gt;" in found._repr_html_()
    assert "\x1b" not in str(found) and "semicolon" in str(found)
    found.write(tmp_path / "out.csv")
    assert sample(tmp_path / "out.csv").rows == found.rows
    found.write(tmp_path / "out.csv", escape_formulas=True)
    assert (tmp_path / "out.csv").read_bytes().endswith(b"\r\n'=A1;-1,5\r\n")
    with pytest.raises(IllegalArgumentException, match="was sampled"):
        found.write(path)


def test_preview_needs_no_spark(file):
    script = "import sys; sys.modules['pyspark'] = None; from firesteel.cli import main; sys.exit(main(sys.argv[1:]))"
    done = subprocess.run([sys.executable, "-c", script, "preview", file("a,b\n1,x\n2\n")], capture_output=True)
    assert done.returncode == 1, done.stderr
    assert b"The row at byte 8 has 1 field, not 2" in done.stdout and done.stdout.rstrip().endswith(b"1  x")


def test_preview_takes_options_and_prints_json(file, capsys):
    assert (
        main(["preview", str(file(b"\xe9 1\n")), "--encoding=latin-1", "--delimiter= ", "--no-header", "--json"]) == 0
    )
    assert json.loads(capsys.readouterr().out)["rows"] == [["é", "1"]]

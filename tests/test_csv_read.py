"""``firesteel.csv.read`` gives every row as it was written, or fails."""

import csv
import gzip
import io
import random
from datetime import date, datetime
from decimal import Decimal

import pytest

from firesteel.csv import _files, _scan, read
from firesteel.exceptions import AnalysisException, IllegalArgumentException

pytestmark = pytest.mark.filterwarnings("ignore:Skipped the title")

# Over a megabyte on each side of a row keeps it out of the sample's sight.
FILLER = ("0," + "f" * 60 + "\n") * 20_000


@pytest.fixture
def file(tmp_path):
    def write(content, name="data.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def rows(frame):
    return [list(row) for row in frame.collect()]


def test_random_files_in_every_layout_read_as_written(spark, file, tmp_path):
    chance, expected = random.Random(0), []
    pieces = ["a", "é", "007", " ", ",", ";", "\t", '"', "\n", "\r\n", "#", "NULL", "'", "\\"]
    for number, (delimiter, ending, above) in enumerate(
        [(",", "\n", ""), (";", "\r\n", "\ufeff"), ("\t", "\r\n", "\ufeffTitle\r\n\r\n"), ("|", "\n", "\n\nT\n")]
    ):
        text, order = io.StringIO(), chance.sample(range(3), 3)
        writer = csv.writer(text, delimiter=delimiter, lineterminator=ending)
        writer.writerow([["id", "a.b", "`x`"][at] for at in order])
        for n in range(300):
            row = [f"{number}{n:03}", *("".join(chance.choices(pieces, k=chance.randrange(5))) for _ in "ab")]
            writer.writerows([[row[at] for at in order], *chance.choice([[], [], [[]], [["", "", ""]], [["", ""]]])])
            expected.append([value or None for value in row])
        file(above + text.getvalue(), f"{number}.csv")
    found = [[row["id"], row["a.b"], row["`x`"]] for row in read(spark, tmp_path, escape='"').collect()]
    assert sorted(found) == expected


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (b'a\n1\n\n""\n2', {}, [["1"], [""], ["2"]]),
        (b'"a"\n"1"\n""\n', {}, [["1"], [""]]),
        (b'"a","b"\r"1",""\r', {}, [["1", None]]),
        (b'a, b\n1, "x, y",\n', {}, [["1", "x, y"]]),
        (b'\xef\xbb\xbf"a\nb",c\n1,2\n', {}, [["1", "2"]]),
        (b'\xef\xbb\xbf"1",2\n', {"header": False}, [["1", "2"]]),
        (b"a;b\r\n\x80;\xe9\r\n", {"encoding": "windows-1252"}, [["€", "é"]]),
        ("a\tb\r\n€\té\r\n".encode("utf-16"), {"encoding": "utf-16"}, [["€", "é"]]),
        (b"a,b\nNA , x\n,\n", {"null_value": "NA", "trim": True, "keep_empty_rows": True}, [[None, "x"], [None, None]]),
    ],
)
def test_layouts_and_options(content, options, expected, spark, file):
    assert rows(read(spark, file(content), **options)) == expected


@pytest.mark.parametrize(("hidden", "is_split"), [('1,"x\n2,y"\n', False), ('1,"x ""2"", y"\n', True)])
def test_a_large_file_is_split_only_if_no_line_ends_in_quotes(hidden, is_split, spark, file, settings, monkeypatch):
    monkeypatch.setattr(_scan, "SPLIT_BYTES", 0)
    monkeypatch.setattr(_files, "_LOCAL_SEEKS", 1)
    settings({"spark.sql.files.maxPartitionBytes": 1 << 20})
    frame = read(spark, file("a,b\n" + FILLER + hidden + FILLER))
    assert rows(frame.where("a <> '0'")) == list(csv.reader(io.StringIO(hidden)))
    assert (frame.rdd.getNumPartitions() > 1) == is_split


@pytest.mark.parametrize(
    ("hidden", "words"),
    [
        (b"1,2,3\n", "does not have 2 fields: 1,2,3"),
        (b"1\n", "does not have 2 fields: 1"),
        (b'1,"x\n', "never closed"),
        (b"1,\xe9\n", "not UTF-8"),
    ],
)
def test_a_fault_that_the_sample_missed_fails_the_job(hidden, words, spark, file, monkeypatch):
    monkeypatch.setattr(_files, "_LOCAL_SEEKS", 1)
    frame = read(spark, file(b"a,b\n" + FILLER.encode() + hidden + FILLER.encode()))
    with pytest.raises(Exception, match=words):
        frame.where("b = 'other'").count()


@pytest.mark.parametrize(("end", "words"), [("1", "does not have 2 fields"), ('1,"x\n2,y\n', "never closed")])
def test_a_fault_at_the_end_of_a_compressed_file(end, words, spark, file):
    with pytest.raises(Exception, match=words):
        read(spark, file(gzip.compress(f"a,b\n{FILLER}{end}".encode()), "data.csv.gz")).count()


@pytest.mark.parametrize("last", ['2,""\n', f"2,{'y' * 1500}\n"], ids=["empty string", "long"])
def test_an_open_quote_is_found_whatever_the_last_row(last, spark, file, monkeypatch):
    monkeypatch.setattr(_files, "_LOCAL_SEEKS", 1)
    with pytest.raises(Exception, match="never closed"):
        read(spark, file(f'a,b\n{FILLER}1,"x\n{FILLER}{last}')).count()


def test_a_number_of_two_meanings_that_the_sample_missed(spark, file, monkeypatch):
    monkeypatch.setattr(_scan, "_SAMPLE_ROWS", 1)
    with pytest.raises(Exception, match=r'holds "1\.234".*set decimal'):
        read(spark, file("a;b\nx;5\nx;1.234\n"), "b DOUBLE").collect()


def test_inference_changes_no_value(spark, file):
    values = ["192.168.100.200", "555 123 456", "(030)", "1E400", "99999999999999.99", "12.345678901234567"]
    frame = read(spark, file(f"a,b,c,d,e,f\n{','.join(values)}\n"), infer_schema=True)
    assert rows(frame) == [[*values[:4], Decimal(values[4]), float(values[5])]]


def test_values_as_people_write_them(spark, file):
    content = (
        "Id;price;day;at;ok;code\n"
        " 1 ;1.234,50;31.01.2024;2024-01-31T14:05:00;TRUE;007\n"
        "2.000;(7,5);1 Feb 2024;31/01/2024 2:05 PM;no; 8\n"
        ";1e2;20240203;;;\n"
    )
    frame = read(spark, file(content), "id INT, price DECIMAL(6,2), day DATE, at TIMESTAMP_NTZ, ok BOOLEAN")
    assert rows(frame) == [
        [1, Decimal("1234.5"), date(2024, 1, 31), datetime(2024, 1, 31, 14, 5), True, "007"],
        [2000, Decimal("-7.5"), date(2024, 2, 1), datetime(2024, 1, 31, 14, 5), False, " 8"],
        [None, Decimal(100), date(2024, 2, 3), None, None, None],
    ]


@pytest.mark.parametrize(
    ("value", "kind"), [("1.5", "INT"), ("1.0055", "DECIMAL(5,2)"), ("2024-01-31 10:00", "DATE"), ("3d", "DOUBLE")]
)
def test_a_value_is_never_rounded_or_dropped_to_fit(value, kind, spark, file):
    with pytest.raises(Exception, match=f'Column `b` of .* holds "{value}", which does not fit'):
        read(spark, file(f"a,b\nx,{value}\n"), f"b {kind}").collect()


def test_inference_looks_at_every_row_and_keeps_codes(spark, file, monkeypatch):
    monkeypatch.setattr(_scan, "_SAMPLE_ROWS", 1)
    content = "whole,late,zip,long,day,at,text,none,either\n" + "1,1,10,1,2024-01-31,2024-01-31T10:00Z,1,,01/02/2024\n"
    with pytest.warns(UserWarning, match="`either`.*day_first"):
        frame = read(spark, file(content + f"2,0.5,01,{'9' * 20},,,x,,\n"), infer_schema=True)
    kinds = ["bigint", "double", "string", "decimal(38,0)", "date", "timestamp", "string", "string", "string"]
    assert [kind for _, kind in frame.dtypes] == kinds


def test_what_spark_wrote_reads_back_with_its_partitions(spark, tmp_path):
    written = spark.sql("""SELECT * FROM VALUES (1, 'a "b" c', '007'), (2, '', 'x/y'), (3, NULL, NULL) t(n, s, p)""")
    written.write.partitionBy("p").csv(str(tmp_path / "a [1]"), header=True)
    assert sorted(read(spark, tmp_path / "a [1]", "n INT").collect()) == written.collect()


def test_refusals_on_the_driver(spark, file, tmp_path):
    for content, arguments, error, words in [
        ("a,b\n1,2\n3\n", [], IllegalArgumentException, "row at byte 8 has 1 field"),
        ("1,2\n3,4\n", [], IllegalArgumentException, "set header"),
        ("a,b\nx,01/02/2024\n", ["b DATE"], IllegalArgumentException, "day_first"),
        ('a,b\nx,"1,234"\n', ["b DOUBLE"], IllegalArgumentException, "set decimal"),
        ("a,b\n1,2\n", ["c INT"], AnalysisException, "`c` is not in"),
        ("a,b\n1,2\n", ["b ARRAY<INT>"], AnalysisException, "CSV has no such values"),
    ]:
        with pytest.raises(error, match=words):
            read(spark, file(content), *arguments)
    file("a,c\n1,2\n", "other.csv")
    with pytest.raises(IllegalArgumentException, match="different columns"):
        read(spark, tmp_path)
    with pytest.raises(FileNotFoundError):
        read(spark, tmp_path / "nowhere.csv")


def test_a_skipped_title_is_announced(spark, file):
    with pytest.warns(UserWarning, match="Skipped the title 'Sales'"):
        read(spark, file("Sales\na,b\n1,2\n"))


def test_the_route_for_spark_connect(spark, file, monkeypatch):
    monkeypatch.setattr(_files, "is_connect", lambda spark: True)
    assert rows(read(spark, file(b"a;b\r\n1;\xe9\r\n"), encoding="latin-1")) == [["1", "é"]]

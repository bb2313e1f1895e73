"""``firesteel diff``: its inputs, flags and exit codes."""

import json
import re
import time

import pytest

from firesteel.cli import main, session
from firesteel.data_diff import DiffReport


@pytest.fixture(scope="module")
def folder(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    old = spark.range(0, 200, 1, 1).selectExpr("id", "concat('Name ', id) name", "id / 4 price")
    for kind in ("parquet", "orc", "json", "csv"):
        old.write.format(kind).option("header", True).save(str(folder / f"old_{kind}"))
    old.write.mode("overwrite").saveAsTable("cli_old")
    new = old.where("id > 0").selectExpr(
        "id", "if(id = 1, upper(name), name) name", "if(id = 2, price + 0.01, price) price"
    )
    new.write.parquet(str(folder / "new"))
    new.withColumnRenamed("price", "cost").write.parquet(str(folder / "renamed"))
    return folder


@pytest.fixture
def diff(folder, capsys):
    def run(left, right, *flags):
        names = [name if name.startswith("cli_") else str(folder / name) for name in (left, right)]
        code = main(["diff", *names, *map(str, flags)])
        return code, *capsys.readouterr()

    return run


@pytest.mark.parametrize("left", ["old_orc", "old_json", "old_csv", "cli_old"])
def test_every_kind_of_input_equals_its_parquet(left, diff):
    code, out, err = diff(left, "old_parquet")
    assert code == 0, out + err
    assert "inferred" in out


def test_differences_exit_with_1_and_reports_are_written(diff, tmp_path):
    flags = ["--key", "id", "--html", tmp_path / "r.html", "--json", tmp_path / "r.json", "--mask", "name"]
    code, out, _ = diff("old_parquet", "new", *flags)
    assert (code, "2 changed" in out, "NAME 1" in out) == (1, True, False)
    assert DiffReport.from_json((tmp_path / "r.json").read_text()).to_text() == out.rstrip("\n")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r.html", "r.json"]


def test_flags_reach_the_comparison(diff):
    flags = "--column-mapping price=cost --abs-tol price=0.01 --ignore-case-in name"
    flags += " --ignore-whitespace --ignore-array-order"
    _, out, _ = diff(
        "old_parquet", "renamed", "--no-key", "--time-tol", "1.5", "--rel-tol", "0", "--json", "-", *flags.split()
    )
    report = json.loads(out)
    assert (report["join_cols"], report["levels"][0]["no_change"], report["levels"][0]["only_in_left"]) == ([], 199, 1)
    assert len(report["options"]) == 6


@pytest.mark.parametrize(
    ("right", "threshold", "code"),
    [("new", "3", 0), ("new", "2", 1), ("new", "1.5%", 0), ("new", "1%", 1), ("renamed", "100%", 1)],
)
def test_threshold(right, threshold, code, diff):
    assert diff("old_parquet", right, "--key", "id", "--threshold", threshold)[0] == code


@pytest.mark.parametrize(
    ("right", "flags", "words"),
    [("new", ["--key", "idd"], "Did you mean `id`"), ("nowhere.parquet", [], "nowhere.parquet")],
)
def test_errors_exit_with_2_in_one_message(right, flags, words, diff):
    code, out, err = diff("old_parquet", right, *flags)
    assert (code, out) == (2, "")
    assert words in err and "Traceback" not in err


def test_long_runs_show_progress(spark, monkeypatch, capsys):
    from argparse import Namespace

    monkeypatch.setattr(session, "PROGRESS_SECONDS", 0.05)
    with session.spark_session(Namespace(master=None, conf=[], quiet=False)):
        spark.sparkContext.parallelize([1.5], 1).foreach(time.sleep)
    shown = capsys.readouterr().err
    assert re.search(r"s\] .* \(0 of 1 tasks\)", shown)


def test_json_takes_the_order_and_types_of_the_other_side_where_they_hold_its_values(spark, diff, tmp_path):
    table = spark.sql(
        """SELECT 1 z, 1.25 price, 0.1F ratio, double('NaN') odd, date'2024-01-31' day, int(NULL) none, X'01' raw,
        array(named_struct('y', 2S, 'at', timestamp'2024-01-31 10:00:00')) items, map('k', 1) counts"""
    )
    table.write.parquet(str(tmp_path / "table"))
    table.write.json(str(tmp_path / "same"))
    table.withColumn("price", table.price + 0.001).write.json(str(tmp_path / "finer"))
    code, out, err = diff(str(tmp_path / "same"), str(tmp_path / "table"), "--key", "z")
    assert code == 0, out + err
    _, out, _ = diff(str(tmp_path / "finer"), str(tmp_path / "table"), "--key", "z", "--json", "-")
    assert json.loads(out)["levels"][0]["changed"] == 1


def test_two_csv_files_compare_by_value(diff, tmp_path):
    (tmp_path / "a.csv").write_text("id,price,day,zip,town\n1,1.5,2024-01-31,01,Köln\n2,3,2024-02-01,2,Ulm\n", "utf-8")
    sheet = "Prices;;;;\r\nid;cost;day;zip;town\r\n1;1,50;31.01.2024;01;Köln\r\n;;;;\r\n2;3,00;01.02.2024;2;Ulm\r\n"
    (tmp_path / "b.csv").write_bytes(sheet.encode("windows-1252"))
    flags = ["--key", "id", "--column-mapping", "price=cost", "--right-option", "encoding=windows-1252"]
    code, out, err = diff(str(tmp_path / "a.csv"), str(tmp_path / "b.csv"), *flags)
    assert code == 0 and "firesteel: Skipped the title" in err, out + err


def test_a_csv_number_that_the_other_type_cannot_hold_is_a_difference_and_text_an_error(spark, diff, tmp_path):
    spark.sql("SELECT 1 id, 2 qty").write.parquet(str(tmp_path / "table"))
    (tmp_path / "half.csv").write_text("id,qty\n1,2.5\n")
    (tmp_path / "text.csv").write_text("id,qty\n1,n/a\n")
    code, out, _ = diff(str(tmp_path / "table"), str(tmp_path / "half.csv"), "--key", "id", "--json", "-")
    assert (code, json.loads(out)["levels"][0]["changed"]) == (1, 1)
    code, _, err = diff(str(tmp_path / "table"), str(tmp_path / "text.csv"), "--key", "id")
    assert code == 2 and re.search(r'^firesteel: Column `qty` .* holds "n/a".* null_value$', err, re.MULTILINE), err

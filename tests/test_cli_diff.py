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

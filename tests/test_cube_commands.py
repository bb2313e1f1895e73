"""`firesteel cube` and `firesteel profile`."""

import csv

import pytest

from firesteel.cli import main


@pytest.fixture
def scores(spark, tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("genre,year,score\nrpg,2020,9\nrpg,2021,10\n")
    return str(path)


def printed(capsys):
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def test_cube_prints_totals_first(scores, capsys):
    arguments = ["-d", "genre", "-d", "year", "-a", "max(score) best", "--set", "", "--set", "year", "--all-label", "*"]
    assert main(["cube", scores, *arguments]) == 0
    header = ["genre", "year", "grouping_id", "best"]
    assert printed(capsys) == [header, ["*", "*", "3", "10"], ["*", "2020", "2", "9"], ["*", "2021", "2", "10"]]


def test_cube_replaces_its_output_only_if_asked(scores, tmp_path, capsys):
    output = tmp_path / "cube.csv"
    command = ["cube", scores, "-d", "genre", "--output", str(output)]
    assert [main(command), main(command), main([*command, "--max-dimensions", "0", "--overwrite"])] == [0, 2, 0]
    assert "already exists" in capsys.readouterr().err
    assert {line for file in output.glob("part-*") for line in file.read_text().splitlines()} == {
        "genre,grouping_id,count(1)",
        ",1,2",
    }


def test_profile(scores, capsys):
    assert main(["profile", scores, "--group-by", "genre"]) == 0
    assert printed(capsys)[2] == ["{rpg}", "2", "score", "LONG", "2", "2", "0", "9", "10"]


def test_a_csv_output_keeps_spaces_and_holds_groups_as_json(spark, tmp_path):
    table, output = tmp_path / "words.json", tmp_path / "profile.csv"
    table.write_text('{"k": 1, "word": " a "}')
    assert main(["profile", str(table), "--group-by", "k", "--output", str(output)]) == 0
    (file,) = output.glob("part-*")
    (row,) = csv.DictReader(file.read_text().splitlines())
    assert (row["group"], row["min"]) == ('{"k":1}', " a ")


@pytest.mark.parametrize("name", ["profile.csv", "profile.tsv", "profile.json"])
def test_text_outputs_keep_microseconds(spark, tmp_path, name):
    table, output = str(tmp_path / "times.parquet"), tmp_path / name
    times = "timestamp'2024-01-01 00:00:00.000001' t, timestamp_ntz'2024-01-01 00:00:00.000002' n"
    spark.sql(f"SELECT {times}, 1 v").write.parquet(table)
    assert main(["profile", table, "--group-by", "t", "--group-by", "n", "--output", str(output)]) == 0
    text = "".join(file.read_text() for file in output.glob("part-*"))
    assert "00:00:00.000001Z" in text
    assert "00:00:00.000002" in text
    assert ("\t" in text) == name.endswith(".tsv")

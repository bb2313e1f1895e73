"""Findings say what was done to a table, with true counts, and say nothing about noise."""

import json
from pathlib import Path

import jsonschema
import pytest

from firesteel import compare_dataframes

ROWS = 6000
COLUMNS = {
    "id": "id",
    "origin": "array('EWR', 'JFK', 'LGA')[pmod(hash(id, 1), 3)]",
    "month": "1 + pmod(hash(id, 2), 3)",
    "day": "1 + pmod(hash(id, 3), 20)",
    "delay": "pmod(hash(id, 4), 300) - 20",
    "price": "CAST(1 + pmod(hash(id, 5), 100000) / 100 AS DECIMAL(10, 2))",
    "ratio": "pmod(hash(id, 6), 1000000) / 7000D",
    "at": "timestamp_seconds(1700000000 + id * 977)",
    "due": "date_add(date'2024-01-01', pmod(hash(id, 7), 300))",
    "name": "concat('Name ', pmod(hash(id, 8), 900))",
    "note": "if(pmod(hash(id, 9), 4) = 0, NULL, concat('note ', id))",
    "score": "if(pmod(hash(id, 10), 5) = 0, NULL, pmod(hash(id, 11), 1000) / 10D)",
    "tags": "array(id, id + 1, id + 2)",
}


@pytest.fixture(scope="module")
def table(spark, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("findings") / "data")
    spark.range(0, ROWS, 1, 2).selectExpr(*(f"{sql} AS {name}" for name, sql in COLUMNS.items())).write.parquet(path)
    return spark.read.parquet(path)


def edited(table, **edits):
    return table.selectExpr(*(f"{edits.get(name, name)} AS {name}" for name in table.columns))


def found(left, right, key=("id",)):
    with compare_dataframes(left, right, key) as result:
        return result.findings()


def texts(findings, category):
    return [finding.text for finding in findings if finding.category == category]


@pytest.mark.parametrize("method", ["auto", "fingerprint", "one_pass"])
def test_where(method, table, settings):
    settings({"spark.firesteel.diff.method": method})
    right = edited(
        table.where("day <> 15"),
        delay="if(origin = 'LGA', delay + 60, delay)",
        ratio="if(origin = 'JFK' AND month = 2, -1D, ratio)",
        name="if(id BETWEEN 1000 AND 1499, 'x', name)",
    )
    lga, paired = (table.where(condition).count() for condition in ("day <> 15 AND origin = 'LGA'", "day <> 15"))
    counts = f"{lga:,} of {lga:,} and 0 of {paired - lga:,}"
    where = texts(found(table, right), "where")
    assert where[0] == f"`delay` changed in 100% of rows with origin = LGA and 0% elsewhere ({counts})"
    assert where[1].startswith("`ratio` changed in 100% of rows with origin = JFK and month = 2 and 0% elsewhere")
    assert where[2].startswith("`name` changed in 100% of rows with id between 1000 and 1499 and 0% elsewhere")
    assert where[3].startswith(f"all {ROWS - paired} missing rows have day = 15")
    assert len(where) == 4


def test_how(table):
    right = edited(
        table,
        delay="delay - 5",
        price="CAST(price * 1.1 AS DECIMAL(10, 2))",
        ratio="round(ratio, 2)",
        at="at + INTERVAL 5 HOURS",
        due="date_add(due, -1)",
        origin="lower(origin)",
        name="concat(replace(name, ' ', '  '), ' ')",
        note="if(id % 2 = 0, NULL, note)",
        score="coalesce(score, 0D)",
        tags="reverse(tags)",
    )
    how = {finding.field: finding for finding in found(table, right) if finding.category == "how"}
    assert {field: finding.text.split(" in all ")[0] for field, finding in how.items()} == {
        "delay": "`delay` changed by a constant offset of -5",
        "price": "`price` changed by a constant factor of 1.1",
        "ratio": "`ratio` is rounded to 2 decimals on the right",
        "at": "`at` shifted by +5 hours",
        "due": "`due` changed by a constant offset of -1 day",
        "origin": "`origin` differs only in case",
        "name": "`name` differs only in whitespace",
        "note": "`note` went from a value to NULL",
        "score": "`score` went from NULL to a value",
        "tags": "`tags` differs only in array order",
    }
    assert how["note"].count == table.where("id % 2 = 0 AND note IS NOT NULL").count()
    assert how["ratio"].count == table.where("ratio <> round(ratio, 2)").count()


def test_otherwise_the_largest_and_commonest_change(table):
    right = edited(
        table,
        delay="CASE WHEN id = 7 THEN 99999 WHEN id % 9 = 0 THEN hash(id) % 500 ELSE delay END",
        origin="if(id % 11 = 0, 'SFO', origin)",
    )
    summaries = {finding.field: finding.text for finding in found(table, right) if finding.category == "summary"}
    assert f"the largest change is {table.where('id = 7').first().delay} to 99999" in summaries["delay"]
    top = table.where("id % 11 = 0").groupBy("origin").count().orderBy("count").collect()[-1]
    assert f"the commonest change is {top.origin} to SFO ({top['count']} times)" in summaries["origin"]


def test_renames_and_repeated_keys(table):
    right = table.union(table.where("id < 40")).where("id <> 100").withColumnRenamed("delay", "minutes_late")
    right = right.withColumn("quarter", right.month + 1).drop("month")
    with compare_dataframes(table, right, ["id"]) as result:
        findings = result.findings()
        jsonschema.validate(
            json.loads(result.to_json()),
            json.loads((Path(__file__).parents[1] / "docs/report.schema.json").read_text()),
        )
    assert texts(findings, "key") == ["40 keys repeat on the right, in 80 of 6,039 rows"]
    assert texts(findings, "schema") == [
        "`delay` seems to have been renamed `minutes_late`: they hold the same value in all 5,999 paired rows"
    ]


def test_a_key_that_changed(table):
    first = found(table, edited(table, origin="if(origin = 'LGA', 'lga', origin)"), ["id", "origin"])[0]
    assert (first.kind, first.field, first.count) == ("key_changed", "origin", table.where("origin = 'LGA'").count())


def test_one_twin_among_many_missing_rows_is_no_changed_key(table):
    right = table.where("id < 3000").union(edited(table.where("id = 4000"), id="-1"))
    assert texts(found(table, right), "key") == []


def test_one_change_is_no_rounding(spark):
    findings = found(spark.sql("SELECT 1 id, 20.00 price"), spark.sql("SELECT 1 id, 19.99 price"))
    assert [finding.text for finding in findings] == ["`price` changed in the 1 paired row: 20.00 to 19.99"]


def test_long_arrays_are_counted_past_what_the_sample_looks_at(spark):
    left, right = (spark.range(3).selectExpr("id", f"sequence({start}, {start} + 499) xs") for start in (0, 7))
    assert texts(found(left, right), "how") == ["`xs!` changed by a constant offset of +7 in all 1,500 changed values"]


def test_a_wide_table_has_fewer_fields_located(spark):
    def wide(change):
        changed = [f"id + {change} a{n}" for n in range(24)]
        padding = ", ".join(f"0 b{n}" for n in range(374))
        return spark.range(0, 90, 1, 1).selectExpr("id", "id % 3 shop", *changed, f"struct({padding}) padding")

    where = texts(found(wide(0), wide("int(id % 3 = 1)")), "where")
    assert len(where) == 12
    assert all("100% of rows with shop = 1" in text for text in where)


@pytest.mark.parametrize(("seed", "one_in"), [(1, 2), (2, 10), (3, 100), (4, 600), (5, 1)])
def test_noise_makes_no_claim(seed, one_in, table):
    def draw(salt):
        return f"pmod(xxhash64(id, {seed}, '{salt}'), 1000000)"

    noise = {
        "origin": f"array('EWR', 'JFK', 'LGA')[int({draw('a')} % 3)]",
        "delay": f"int(delay + {draw('b')} % 41 - 20)",
        "price": f"CAST(price * (0.5 + {draw('c')} / 1e6) AS DECIMAL(10, 2))",
        "score": f"score + {draw('d')} / 1e6",
        "at": f"timestamp_seconds(unix_seconds(at) + {draw('e')})",
        "note": f"if({draw('f')} % 4 = 0, NULL, string({draw('g')}))",
    }
    right = edited(
        table, **{name: f"if({draw(name)} % {one_in} = 0, {value}, {name})" for name, value in noise.items()}
    )
    findings = found(table.where(f"{draw('new')} % 50 <> 0"), right.where(f"{draw('gone')} % 50 <> 0"))
    assert findings
    assert {finding.category for finding in findings} == {"summary"}, findings


def test_equal_tables_have_no_findings_and_cost_no_job(table, spark):
    result = compare_dataframes(table, table, ["id"])
    jobs = spark.sparkContext._jsc.sc().dagScheduler().numTotalJobs()
    assert result.findings() == []
    assert "<iframe" in result._repr_html_()
    assert spark.sparkContext._jsc.sc().dagScheduler().numTotalJobs() == jobs

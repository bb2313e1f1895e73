"""The verbs, with Spark SQL or plain Python as the oracle."""

import csv
import operator
import random
from collections import Counter

import pytest
from pyspark.sql import functions as F

import firesteel
from firesteel import etl
from firesteel.exceptions import AnalysisException, IllegalArgumentException


@pytest.fixture(scope="module")
def sales(spark):
    frame = spark.sql(
        """SELECT * FROM VALUES
        ('S1', '9', 2000000000, 0.1F, date'2024-01-31', true), ('S2', '10', 2, 1.5F, date'2024-02-01', false),
        ('S2', '', 0, NULL, NULL, NULL), (NULL, '-2.5', NULL, 2F, date'2023-12-31', true),
        ('floating', NULL, 7, 3F, date'2024-01-31', false) t(shop, `unit price`, qty, rate, day, paid)"""
    ).coalesce(1)
    frame.createOrReplaceTempView("etl_sales")
    return frame


PRICE = "try_cast(`unit price` AS DOUBLE)"


def same(found, expected):
    assert found.columns == expected.columns
    assert Counter(found.collect()) == Counter(expected.collect())


@pytest.mark.parametrize(
    ("command", "condition"),
    [
        ("shop(S1..S2)QTY(>=2)", "shop BETWEEN 'S1' AND 'S2' AND qty >= 2"),
        ("shop(S1, floating, null)", "shop IN ('S1', 'floating') OR shop IS NULL"),
        ("shop(!=S1, != 'S2')", "shop = 'floating'"),
        ("unit price(>5)", "`unit price` = '9'"),
        ("unit price(Float<0, 9.5..1e1)", f"{PRICE} IN (-2.5, 10)"),
        ("rate(0.1), paid(TRUE)", "shop = 'S1'"),
        ("day(>2024-01-31 10:00, <=2023-12-31) qty(!=null)", "day = '2024-02-01'"),
    ],
)
def test_filter_and_its_complement(command, condition, sales):
    same(etl.filter(sales, command), sales.where(condition))
    same(etl.filter_unmatch(sales, command), sales.where(f"NOT coalesce({condition}, false)"))


def test_random_names_and_values_stay_data(spark):
    chance = random.Random(0)
    pieces = [*"a'\"`\\,().%é\n", "..", "=>", "${java:version}", " OR true --", "null", " "]
    tests = {">": operator.gt, "<=": operator.le, "=": operator.eq, "!=": operator.ne}

    def word():
        return "".join(chance.choices(pieces, k=3))

    def quoted(text):
        quote = chance.choice("'\"`")
        return quote + text.replace(quote, 2 * quote) + quote

    values = [word() for _ in range(30)]
    table = spark.range(0, 1, 1, 1).select(F.explode(F.lit(values)))
    for symbol in [*tests] * 2:
        name, value = word(), chance.choice(values)
        found = etl.filter(table.toDF(name), f"{quoted(name)}({symbol}{quoted(value)})")
        assert found.columns == [name]
        assert [row[0] for row in found.collect()] == [each for each in values if tests[symbol](each, value)]


@pytest.mark.parametrize(
    ("verb", "command", "query"),
    [
        (etl.select, "Qty , unit price", "SELECT qty, `unit price` FROM {}"),
        (etl.select_unmatch, "unit price, rate, day, paid", "SELECT shop, qty FROM {}"),
        (etl.distinct, "shop", "SELECT DISTINCT shop FROM {}"),
        (etl.add_column, "qty, qty, 2 => Multiply(x y)", "SELECT *, 2L * qty * qty `x y` FROM {}"),
        (etl.add_column, "1, qty, -3 => subtract(x)", "SELECT *, 4 - qty x FROM {}"),
        (
            etl.add_column,
            "unit price, qty => divide(QTY)",
            f"SELECT shop, `unit price`, try_divide({PRICE}, qty) qty, rate, day, paid FROM {{}}",
        ),
        (
            etl.groupby,
            "shop => Count() count(day) sum(qty), max(unit price) min(day)",
            f"SELECT shop, count(*) Count, count(day) Count_day, sum(qty) Sum_qty, max({PRICE}) `Max_unit price`, "
            "min(day) Min_day FROM {} GROUP BY shop",
        ),
        (etl.groupby, "=> avg(qty)", "SELECT avg(qty) Avg_qty FROM {}"),
    ],
)
def test_verbs_equal_sql(verb, command, query, sales, spark):
    same(verb(sales, command), spark.sql(query.format("etl_sales")))


def test_orderby(sales):
    assert [row[1] for row in etl.orderby(sales, "unit price(floatD) shop").collect()] == ["10", "9", "-2.5", "", None]
    assert [row[1] for row in etl.orderby(sales, "shop(D) unit price(a)").collect()] == [None, "", "10", "9", "-2.5"]


def test_plain_names_need_no_renaming(spark):
    table = spark.range(0, 4, 1, 1).toDF("Order")
    found = etl.orderby(etl.filter(table, "order(!=2)"), "order(D)")
    assert [row[0] for row in found.select(table.Order).collect()] == [3, 1, 0]


def test_joins(sales, spark):
    shops = spark.sql("SELECT * FROM VALUES ('Oslo', 'S1', 1), ('?', NULL, 2), ('!', NULL, 3) t(town, code, qty)")
    keyed, left = etl.build_keyvalue(shops, "code => Table(shops)"), sales.select("shop", "qty")
    joined = etl.join_keyvalue(left, keyed, "shop => inner(shops)")
    assert (joined.columns, joined.collect()) == (["shop", "qty", "town", "shops_qty"], [("S1", 2000000000, "Oslo", 1)])
    assert [row.town for row in etl.join_keyvalue(left, keyed, "shop => AllMatch()").collect()] == ["Oslo", *[None] * 4]
    same(etl.jointable(left, left, "shop => inner(b)"), left.join(left.toDF("shop", "b_qty"), "shop"))
    with pytest.raises(Exception, match=r"The key \(S2\) repeats in b"):
        etl.join_keyvalue(left, left, "shop => inner(b)").count()
    with pytest.raises(AnalysisException, match="`code` of the other table is STRING"):
        etl.join_keyvalue(left, keyed, "qty => inner(shops)")
    with pytest.raises(IllegalArgumentException, match="under the name shops"):
        etl.join_keyvalue(left, keyed, "shop => inner(towns)")


@pytest.mark.parametrize(
    ("verb", "marked", "words"),
    [
        (etl.filter, "^", "Expected a column"),
        (etl.filter, "^shp(S1)", "Did you mean `shop`"),
        (etl.filter, "shop(S1^", "Expected )"),
        (etl.filter, "shop(é,^)", "Expected a value"),
        (etl.filter, 'shop(^"S1)', "never closed"),
        (etl.filter, "qty(=^>5)", "Expected one of >"),
        (etl.filter, "qty(>^5; DROP)", "Expected a number"),
        (etl.filter, "day(^31/01/2024)", "Expected a date"),
        (etl.filter, "^day(float>1)", "not a number"),
        (etl.select, "shop, ^SHOP", "named twice"),
        (etl.select, "shop^(A)", "Expected the end"),
        (etl.add_column, "qty, rate => ^times(x)", "one of add, subtract"),
        (etl.add_column, "qty ^=> add(x)", "Expected 2 to"),
        (etl.groupby, "shop^", "Expected =>"),
        (etl.groupby, "shop => count() ^count()", "two columns named"),
        (etl.groupby, "shop => sum(^)", "Expected a column"),
        (etl.orderby, "shop(^up)", "one of A, D"),
        (etl.orderby, "shop => create_folder_lake(shop^)", "then a folder"),
        (etl.create_folder_lake, "shop =>^", "Expected a folder"),
    ],
)
def test_a_bad_command_points_at_the_spot(verb, marked, words, sales):
    with pytest.raises((IllegalArgumentException, AnalysisException)) as raised:
        verb(sales, marked.replace("^", ""))
    problem, _, caret = str(raised.value).split("\n")
    assert words in problem and caret.index("^") == 2 + marked.index("^")


@pytest.mark.parametrize("text", ["12F", "3d "])
def test_a_number_with_a_letter_after_it_is_no_number(spark, text):
    with pytest.raises(Exception, match=f'holds "{text}", which is not a number'):
        etl.groupby(spark.sql(f"SELECT '{text}' seat"), "=> sum(seat)").collect()


@pytest.mark.classic
@pytest.mark.parametrize("name", ["out/", "out"])
def test_output_that_appears_during_a_write_is_kept(spark, tmp_path, monkeypatch, name):
    (tmp_path / "out").write_text("another job's")
    monkeypatch.setattr(firesteel.csv._files, "status", lambda *_: None)
    with pytest.raises(Exception, match="appeared while"):
        etl.write_csv(spark.range(1), f"{tmp_path}/{name}", overwrite=False)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["another job's"]


def test_text_that_is_no_number_fails_the_job_and_not_the_call(sales):
    lazy = etl.groupby(sales, "=> sum(shop)")
    with pytest.raises(Exception, match='Column `shop` holds "S1", which is not a number'):
        lazy.collect()


def test_view(sales, capsys):
    etl.view(sales.select("shop", "day"), 1)
    assert capsys.readouterr().out == "shop  day\n----  ----------\nS1    2024-01-31\n(only the first 1)\n"


def saved(path, delimiter=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=delimiter))


def test_write_csv_keeps_every_value_and_the_order(spark, tmp_path):
    texts, path = [" a ", 'é;"b"', "x\ny", "x\ry", "c\\", "=1+1", ""], tmp_path / "out.csv"
    at = F.expr("timestamp'2024-01-31 10:00:00.000001'")
    table = spark.range(0, 70, 1, 3).select("id", F.lit(texts)[(F.col("id") % 7).cast("int")], at, F.array("id"))
    etl.write_csv(table.toDF("n", "a;b", "at", "n"), path, delimiter=";")
    expected = [[str(n), texts[n % 7], "2024-01-31T10:00:00.000001Z", f"[{n}]"] for n in range(70)]
    assert saved(path, ";") == [["n", "a;b", "at", "n"], *expected]
    assert [list(row) for row in firesteel.csv.read(spark, path).collect()] == expected
    etl.write_csv(spark.sql("SELECT explode(array('=A1', NULL, '-1')) `@`"), path, escape_formulas=True)
    assert saved(path) == [["'@"], ["'=A1"], [""], ["-1"]]
    assert [each.name for each in tmp_path.iterdir()] == ["out.csv"]


def test_a_failed_write_leaves_what_was_there(spark, tmp_path):
    good, lake = spark.range(0, 4, 1, 2).selectExpr("id", "id % 2 odd"), tmp_path / "lake"
    bad = good.selectExpr("if(id = 3, raise_error('boom'), id) id", "odd")
    etl.write_csv(good, tmp_path / "out.csv")
    etl.create_folder_lake(good, f"odd => {lake}")

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = contents()
    for write, words in [
        (lambda: etl.write_csv(bad, tmp_path / "out.csv"), "boom"),
        (lambda: etl.create_folder_lake(bad, f"odd => {lake}", overwrite=True), "boom"),
        (lambda: etl.create_folder_lake(good, f"odd => {lake}"), "pass overwrite=True"),
        (lambda: etl.write_csv(good, lake), "is a folder"),
        (lambda: etl.split_file(tmp_path / "out.csv", 2, tmp_path, overwrite=True), "would replace"),
    ]:
        with pytest.raises(Exception, match=words):
            write()
        assert contents() == before


def test_a_sorted_lake_is_in_order_and_reads_back(spark, tmp_path):
    table = spark.range(0, 30, 1, 2).selectExpr("id", "array('01', '../x', NULL)[id % 3] `the.shop`")
    etl.orderby(table, f"id(D) => create_folder_lake(the.shop, {tmp_path / 'lake'})")
    files = sorted((tmp_path / "lake/the.shop=01").glob("*.csv"))
    assert [int(row[0]) for file in files for row in saved(file)[1:]] == list(range(27, -1, -3))
    same(firesteel.csv.read(spark, tmp_path / "lake", "id LONG"), table)


def test_split_file_keeps_the_order_and_the_delimiter(spark, tmp_path):
    rows = [[f"{n:03}", "a\nb"] for n in range(90)]
    (tmp_path / "big.csv").write_text("n;text\n" + "".join(f'{n};"{text}"\n' for n, text in rows))
    assert etl.split_file(tmp_path / "big.csv", 3) == str(tmp_path / "big_pieces")
    pieces = [saved(path, ";") for path in sorted((tmp_path / "big_pieces").glob("*.csv"))]
    assert pieces == [[["n", "text"], *rows[start : start + 30]] for start in (0, 30, 60)]


def test_split_file_adds_no_header_and_keeps_dotted_names_apart(spark, tmp_path):
    (tmp_path / "sales.2024.csv").write_text("1,a\n2,b\n")
    etl.split_file(tmp_path / "sales.2024.csv", 1, header=False)
    assert [saved(path) for path in (tmp_path / "sales.2024_pieces").glob("*.csv")] == [[["1", "a"], ["2", "b"]]]

"""The DataFrames of a result, the schema diff, key inference, and what bad arguments say."""

from datetime import timedelta

import pytest

from firesteel import compare_dataframes
from firesteel.data_diff import DiffFormatOptions
from firesteel.data_diff.diff_result_analyzer import DiffResultAnalyzer
from firesteel.data_diff.schema_diff import DiffPrefix, diff_dataframe_schemas
from firesteel.exceptions import AnalysisException, IllegalArgumentException
from firesteel.testing import assert_dataframes_equal


def rows(frame):
    return sorted(map(tuple, frame.collect()), key=str)


@pytest.fixture(scope="module", params=["auto", "fingerprint"])
def orders(spark, request):
    def table(values, extra):
        return spark.sql(f"SELECT *, {extra} FROM VALUES {values} AS t(id, shop, items, tags, attrs)")

    def items(*lines):
        return "array({})".format(", ".join(f"named_struct('sku', '{sku}', 'qty', {qty})" for sku, qty in lines))

    left = f"""(1, 'north', {items(("a", 1), ("b", 2))}, array('x'), map('k', 1)),
               (2, 'north', {items(("a", 1))}, array('x', 'y'), map('k', 1)),
               (3, 'south', {items(("c", 9))}, NULL, NULL)"""
    right = f"""(1, 'north', {items(("d", 4), ("b", 5))}, array('x'), map('k', 2, 'new', 3)),
                (2, 'north', {items(("a", 1))}, array('x', 'y'), map('k', 1)),
                (4, 'east', NULL, NULL, NULL), (4, 'east', NULL, NULL, NULL)"""
    spark.conf.set("spark.firesteel.diff.method", request.param)
    result = compare_dataframes(table(left, "true old"), table(right, "0.5D fresh"), ["id", "items!.sku"])
    spark.conf.unset("spark.firesteel.diff.method")
    with result:
        yield result


def test_one_sided_rows_and_elements(orders):
    assert orders.only_in_left().columns[-1] == "old"
    assert rows(orders.only_in_right().select("id", "fresh")) == [(4, 0.5), (4, 0.5)]
    assert orders.only_in_left("items!").columns == ["id", "items!"]
    assert rows(orders.only_in_left("items!")) == [(1, ("a", 1)), (3, ("c", 9))]
    assert rows(orders.only_in_right("items!")) == [(1, ("d", 4))]
    with pytest.raises(IllegalArgumentException, match='"", "items!"'):
        orders.only_in_left("tags!")


def test_changes(orders):
    assert rows(orders.changes().select("key.id", "path", "kind", "left_value", "right_value")) == [
        (1, "attrs[k]", "changed", "1", "2"),
        (1, "attrs[new]", "added", None, "3"),
        (1, "items[sku=a]", "removed", '{"sku": "a", "qty": 1}', None),
        (1, "items[sku=b].qty", "changed", "2", "5"),
        (1, "items[sku=d]", "added", None, '{"sku": "d", "qty": 4}'),
    ]


def test_duplicate_keys_and_breakdown(orders):
    assert rows(orders.duplicate_keys()) == [(4, 0, 2)]
    breakdown = orders.breakdown("shop")
    assert breakdown.columns == [
        "shop",
        "total",
        "no_change",
        "changed",
        "only_in_left",
        "only_in_right",
        "changed_fields",
    ]
    assert [tuple(row) for row in breakdown.collect()] == [
        ("east", 2, 0, 0, 0, 2, {}),
        ("north", 2, 1, 1, 0, 0, {"items!": 1, "items!.qty": 1, "attrs%value": 1}),
        ("south", 1, 0, 0, 1, 0, {}),
    ]
    with pytest.raises(AnalysisException, match="outside any array"):
        orders.breakdown("items!.sku")


def test_spark_frames_shards(orders):
    root, items = orders.diff_df_shards.values()
    assert root.columns == [
        "id",
        "shop",
        "tags",
        "attrs",
        "old",
        "fresh",
        "__EXISTS__",
        "__IS_EQUAL__",
        "__SAMPLE_ID__",
    ]
    unchanged = root.where("__IS_EQUAL__").first()
    assert (unchanged.id, unchanged.old) == ((2, 2, True, True, True), (True, None, False, True, False))
    assert unchanged["__SAMPLE_ID__"] == ['{"id":2}', ""]
    assert items.columns[:3] == ["id", "items__ARRAY____STRUCT__sku", "items__ARRAY____STRUCT__qty"]
    assert rows(items.selectExpr("items__ARRAY____STRUCT__qty.*", "__EXISTS__.*")) == [
        (1, 1, True, True, True, True, True),
        (1, None, False, True, False, True, False),
        (2, 5, False, True, True, True, True),
        (9, None, False, True, False, True, False),
        (None, 4, False, False, True, False, True),
    ]


def test_spark_frames_counts_by_column(orders):
    columns = {row.column_name: row for row in orders.get_diff_per_col_df(1).collect()}
    assert list(columns) == ["id", "shop", "items!.sku", "items!.qty", "tags", "attrs", "old", "fresh"]
    assert [row.column_number for row in columns.values()] == list(range(8))
    assert columns["items!.qty"].counts.asDict() == {
        "total": 5,
        "changed": 1,
        "no_change": 1,
        "only_in_left": 2,
        "only_in_right": 1,
    }
    assert [change[:3] for change in columns["items!.qty"].diff.changed] == [("2", "5", 1)]
    assert [value[:2] for value in columns["shop"].diff.no_change] == [("north", 2)]
    assert columns["shop"].diff.changed == []
    assert columns["old"].counts.only_in_left == 3
    top = orders.top_per_col_state_df.where("column_name = 'shop' AND state = 'only_in_right'")
    assert rows(top.select("right_value", "nb", "row_num")) == [("east", 2, 1)]


def test_spark_frames_summary_has_the_rows_that_its_counts_name(orders):
    summary = DiffResultAnalyzer().get_diff_result_summary(orders)
    (change,) = summary.diff_per_col_df.where("column_name = 'items!.qty'").first().diff.changed
    samples = {row["__SAMPLE_ID__"]: row for row in summary.sample_df_shards[1].collect()}
    assert samples[change.sample_ids[1]]["items__ARRAY____STRUCT__qty"] == ("2", "5", True, True)
    assert (summary.total_nb_rows, summary.same_data) == (5, False)


def test_the_text_report_counts_each_side_and_level_on_its_own(orders):
    text = " ".join(orders.report().to_text().split())
    assert "1 changed, 1 only in left, 2 only in right" in text
    assert "1 key repeats on the right" in text


def test_a_field_of_a_keyed_array_is_a_share_of_the_rows(spark):
    def table(extra):
        return spark.range(5).selectExpr("id", f"transform(array(1, 2), k -> struct(k, k + {extra} AS qty)) items")

    text = compare_dataframes(table(0), table(1), ["id", "items!.k"]).report().to_text()
    assert "over 5 paired rows column type changed share items!.qty INT 5 100%" in " ".join(text.split())


@pytest.mark.parametrize("members", ["2 b, 1 a", "2 b, 1 a, 3 c"])
def test_grouping_by_a_struct_whose_members_differ(members, spark):
    left = spark.sql("SELECT struct(5 a, 6 b) s")
    right = spark.sql(f"SELECT struct({members}) s FROM range(2)")
    (repeated,) = compare_dataframes(left, right, []).duplicate_keys().collect()
    assert repeated.s.startswith('{"b": 2, "a": 1')


def test_a_relative_path_may_hold_a_colon(orders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    orders.export_to_json("diff-12:30.json")
    assert (tmp_path / "diff-12:30.json").read_text() == orders.to_json()


def test_values_are_told_apart_as_text(spark, settings):
    settings({"spark.sql.session.timeZone": "Europe/Paris"})
    left = spark.sql(
        "SELECT 1 id, TIMESTAMP'2024-10-27 00:30:00Z' t, 0.1D + 0.2D d, X'00' b, array(array(1)) a, 'NULL' s"
    )
    right = spark.sql(
        "SELECT 1 id, TIMESTAMP'2024-10-27 01:30:00Z' t, 0.3D d, X'' b, array(array(1, NULL)) a, string(NULL) s"
    )
    assert rows(compare_dataframes(left, right, "id").changes().drop("key", "kind")) == [
        ("a[0][1]", None, None),
        ("b", "0x00", "0x"),
        ("d", "0.30000000000000004", "0.3"),
        ("s", "NULL", None),
        ("t", "2024-10-27 02:30:00+02:00", "2024-10-27 02:30:00+01:00"),
    ]


def test_time_tolerance(spark):
    def table(seconds, days):
        return spark.range(2).selectExpr(
            "id", f"timestamp_seconds({seconds}) t", f"date_add(date'2024-01-01', int({days})) d"
        )

    tolerances = {"t": timedelta(milliseconds=1500), "d": timedelta(days=1)}
    result = compare_dataframes(table("0", "0"), table("1.5 + id * 0.000001", "1 + id"), ["id"], time_tol=tolerances)
    assert (result.changed_columns, result.tolerated_fields) == ({"t": 1, "d": 1}, {"t": 1, "d": 1})


def test_schema_diff(spark):
    left = spark.sql("SELECT 1 id, named_struct('a', 1, 'b', 2) s, array(1) xs, 'x' tag, 1 gone")
    right = spark.sql("SELECT 1L id, 2 fresh, named_struct('b', 2, 'a', 1) s, array(1) xs, 5 tag")
    schemas = diff_dataframe_schemas(left, right, ["id"])
    changes = {field.path: field.change for field in schemas.fields}
    assert sorted([changes.pop("s.a"), changes.pop("s.b")]) == ["moved", "unchanged"]
    assert changes == {"id": "retyped", "fresh": "added", "xs": "unchanged", "tag": "incomparable", "gone": "removed"}
    assert (schemas.column_names_diff["fresh"], schemas.column_names_diff["id"]) == (
        DiffPrefix.ADDED,
        DiffPrefix.UNCHANGED,
    )
    assert {"@@ -1,6 +1,6 @@", "-id INT", "+id BIGINT", " xs ARRAY<INT>", "-gone INT"} <= set(
        schemas.diff_str.splitlines()
    )
    same = diff_dataframe_schemas(left, left, ["id"])
    assert (same.same_schema, same.nb_cols, same.diff_str.splitlines()[:2]) == (True, 5, ["id INT", "s.a INT"])


@pytest.mark.parametrize(
    ("columns", "key"),
    [
        (["id % 5 status", "md5(string(id + changed)) checksum", "id serial"], ["serial"]),
        (["md5(string(id)) token", "id user_id", "changed"], ["user_id"]),
        (["id div 4 order_id", "id % 4 line", "hash(id) % 9000 + changed cents", "id % 3 kind"], ["order_id", "line"]),
        (["id div 400 x", "id div 20 % 20 y", "id % 20 z", "id / 7 + changed v"], ["x", "y", "z"]),
        (["id + 1000000 * side surrogate_id", "concat('mail', id) email", "changed"], ["email"]),
        (["if(id % 2 = 0, NULL, id) sparse_id", "id % 3 kind", "id / 7 v"], []),
    ],
)
def test_key_inference(columns, key, spark):
    def table(side):
        return (
            spark.range(0, 8000, 1, 2)
            .selectExpr("id", f"{side} side", f"int({side} = 1 AND id % 4 = 1) changed")
            .selectExpr(*columns)
        )

    with compare_dataframes(table(0), table(1)) as result:
        assert result.join_cols == key


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"abs_tol": -1}, IllegalArgumentException, "abs_tol must be zero or more"),
        ({"rel_tol": float("nan")}, IllegalArgumentException, "rel_tol must be"),
        ({"abs_tol": "0.1"}, TypeError, "abs_tol takes a number"),
        ({"time_tol": 5}, TypeError, "time_tol takes a timedelta"),
        ({"abs_tol": {"name": 1}}, IllegalArgumentException, "abs_tol: `name` holds no compared number"),
        ({"abs_tol": {"id": 1}}, IllegalArgumentException, "outside the key"),
        (
            {"ignore_case": ["nme"]},
            AnalysisException,
            "ignore_case: `nme` is not in the left table. Did you mean `name`",
        ),
        ({"ignore_array_order": ["name"]}, IllegalArgumentException, "not an array"),
        ({"ignore_columns": ["id"]}, IllegalArgumentException, "both join_cols and ignore_columns"),
        ({"ignore_columns": [1]}, TypeError, "ignore_columns takes column paths"),
        ({"column_mapping": {"name": "xs!"}}, IllegalArgumentException, "not in the same array"),
        ({"column_mapping": {"name": "id", "id": "id"}}, IllegalArgumentException, "names `id` twice"),
        ({"ignore_columns": ["xs!!x"]}, AnalysisException, "not a valid path"),
    ],
)
def test_bad_options_are_named(options, error, words, spark):
    table = spark.sql("SELECT 1 id, 'a' name, array('a') xs")
    with pytest.raises(error, match=words):
        compare_dataframes(table, table, ["id"], **options)


def test_only_dataframes_are_accepted(spark):
    with pytest.raises(TypeError, match="right_df must be a Spark DataFrame"):
        compare_dataframes(spark.range(1), [1])


def test_assert_dataframes_equal(spark):
    expected = spark.createDataFrame([(1, 0.5), (2, 1.5)], "id int, x double")
    actual = spark.createDataFrame([(2, 1.5001), (1, 0.5)], "id int, x double")
    assert_dataframes_equal(actual, expected, abs_tol=0.001)
    with pytest.raises(AssertionError, match=r"(?s)actual vs expected.*1\.5001"):
        assert_dataframes_equal(actual, expected)
    with pytest.raises(AssertionError) as masked:
        assert_dataframes_equal(actual, expected, mask_columns=["x"])
    assert "1.5001" not in str(masked.value)


def test_masked_values_reach_no_report(spark, tmp_path):
    def table(start, word):
        secret = f"concat('SECRET', id % 2, if(id % 2 = 0, '{word}', ''))"
        pay = f"7770000 + id + {start} * 8888"
        columns = [
            "concat('SECRET-KEY', id) id",
            f"named_struct('pin', {secret}, 'ok', 1) s",
            f"{pay} pay",
            f"map({secret}, 1) m",
            f"id % 2 * {start} flag",
        ]
        return spark.range(start, 200 + start).selectExpr(*columns)

    options = DiffFormatOptions(mask_columns=["id", "s.pin", "pay", "m%key"])
    with compare_dataframes(table(0, "a"), table(9, "b"), ["id"]) as result:
        assert "SECRET" in result.to_json()
        report = result.report(options)
        result.export_to_html(
            "Masked", (tmp_path / "a b").as_uri().replace("%20", " ") + "/page.html", diff_format_options=options
        )
    page = (tmp_path / "a b" / "page.html").read_text()
    for text in (report.to_json(), report.to_text(show_examples=True), page):
        assert "s.pin" in text
        assert not any(secret in text for secret in ("SECRET", "7770", "7850", "79992"))


@pytest.mark.parametrize("masked", ["old.card", "old.card.pin", "new.card", "new.card.pin"])
def test_a_mask_follows_a_field_into_another_struct(masked, spark):
    card = "struct('SECRET' pin) card"
    left = spark.sql(f"SELECT 1 id, struct(1 n, {card}) old, struct(1 n) new")
    right = spark.sql(f"SELECT 1 id, struct(2 n) old, struct(2 n, {card}) new")
    result = compare_dataframes(left, right, ["id"], column_mapping={"old.card": "new.card"})
    assert "SECRET" not in result.to_json(DiffFormatOptions(mask_columns=[masked]))


def test_rows_of_megabytes_are_sampled(spark):
    left, right = (spark.sql(f"SELECT 1 id, repeat('a', 1500000) || '{end}' s") for end in ("x", "y"))
    (finding,) = compare_dataframes(left, right, ["id"]).findings()
    assert "aax" in finding.text
    assert "aay" in finding.text

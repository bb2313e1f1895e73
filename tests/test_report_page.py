"""The HTML report in a real browser, and the JSON report against its schema. Needs no Spark."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest
from playwright.sync_api import expect, sync_playwright

from firesteel.data_diff import DiffReport

TESTS = Path(__file__).parent
SCHEMA = json.loads((TESTS.parent / "docs" / "report.schema.json").read_text())
STORED = (TESTS / "reports" / "version-1.json").read_text()
CHANGED_COLUMNS = ["status", "city", "tags!", "email", "total", "items!.qty"]
HOSTILE = "</script></title></pre><!--<script>alert(1)</script>\"'><img src=x onerror=alert(1)>&lt;{{ 7*7 }}é😀"


def stored_report():
    return json.loads(STORED)


def wide_report(width=2000, samples=200):
    report = stored_report()
    names = [f"c{n}" for n in range(width)]
    report["columns"] = names
    report["levels"] = [{**report["levels"][0], "total": 5851, "changed": 5000, "in_left": 5850, "in_right": 5849}]
    report["findings"] = [{**report["findings"][0], "field": "c3", "text": "`c3` was multiplied by 10"}]
    values = [f"value {n}" for n in range(width)]
    changed = [value + "0" for value in values]
    report["samples"] = [
        {"key": f"id = {n}", "left": values, "right": [*values[:-1], changed[-1]], "changed": [width - 1]}
        for n in range(samples)
    ]
    plain = {**report["fields"][1], "only_in_left": [], "only_in_right": []}
    change = {"kind": "changed", "count": 1}
    report["fields"] = [
        {
            **plain,
            "path": name,
            "changed": n + 1,
            "changes": [{**change, "left": values[n], "right": changed[n], "sample": n % samples}],
        }
        for n, name in enumerate(names)
    ]
    return report


def hostile(value):
    """The report with markup in front of every free text."""
    if isinstance(value, dict):
        return {name: item if name in ("kind", "category", "change") else hostile(item) for name, item in value.items()}
    if isinstance(value, list):
        return [hostile(item) for item in value]
    return HOSTILE + value if isinstance(value, str) else value


def load(report):
    jsonschema.validate({**report, "samples": report["samples"][:5]}, SCHEMA)
    return DiffReport.from_json(json.dumps(report))


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on PATH"
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield browser
        browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens HTML from a file, offline. Any other request, script error, policy violation or alert fails the test."""
    problems = []
    file = tmp_path / "report.html"

    def open_page(html, **settings):
        file.write_text(html, encoding="ascii")
        page = browser.new_page(offline=True, **settings)
        page.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.goto(file.as_uri())
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert problems == []


@pytest.fixture
def page(show):
    return show(load(stored_report()).to_html())


def listed(page):
    return page.locator(".field code")


def column(page, path):
    return page.locator(".field").filter(has=page.locator(f"code:text-is('{path}')"))


def test_the_stored_report_opens_and_is_written_back_valid():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    report = DiffReport.from_json(STORED)
    jsonschema.validate(json.loads(report.to_json()), SCHEMA)
    assert report.to_text().startswith("The tables differ: legacy vs rewrite")


def test_the_schema_describes_every_written_field():
    def closed(schema):
        if not isinstance(schema, dict):
            return schema
        members = {name: closed(member) for name, member in schema.items()}
        return {**members, "additionalProperties": False} if "properties" in schema else members

    written = json.loads(DiffReport.from_json(STORED).to_json())
    jsonschema.validate(written, closed(SCHEMA))
    written["fields"][0]["changed"] = -1
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(written, SCHEMA)


def test_the_page_leads_with_verdict_totals_and_findings(page):
    expect(page).to_have_title("legacy vs rewrite")
    expect(page.locator("h1")).to_contain_text("The tables differ")
    expect(page.locator("main h2")).to_have_text(["Rows", "Elements of items!", "Findings", "Schema", "Columns"])
    expect(page.locator(".totals").first.locator("b")).to_have_text(["848", "150", "2", "1"])
    expect(page.locator("#findings p").first).to_have_text("items!.qty was multiplied by 10")
    expect(page.locator("#schema .tag")).to_have_text(["retyped", "removed", "added"])


def test_bars_show_the_share_of_paired_rows(page):
    bar = column(page, "status").locator(".bar")
    share = bar.locator(".changed").bounding_box()["width"] / bar.bounding_box()["width"]
    assert share == pytest.approx(120 / 998, abs=0.015)


def test_columns_are_ranked_and_unchanged_ones_hide(page):
    expect(listed(page)).to_have_text(CHANGED_COLUMNS)
    expect(page.locator("#status")).to_contain_text("2 of 8")
    page.get_by_label("Hide unchanged").uncheck()
    expect(listed(page)).to_have_text([*CHANGED_COLUMNS[:5], "id", "items!.qty", "items!.sku"])


def test_search_finds_names_values_and_hidden_columns(page):
    for query, found in [("CIT", ["city"]), ("shipped", ["status"]), ("sku", ["items!.sku"]), (".*", [])]:
        page.get_by_label("Search").fill(query)
        expect(listed(page)).to_have_text(found)
    page.get_by_label("Search").fill("")
    expect(listed(page)).to_have_text(CHANGED_COLUMNS)


def test_differences_are_marked_and_look_alikes_told_apart(page):
    for path in ["city", "tags!"]:
        column(page, path).locator("code").click()
    assert column(page, "city").locator("mark").all_text_contents() == [" "]
    cells = column(page, "status").locator("td.old, td.new")
    expect(cells).to_have_text(["shipped", "SHIPPED", "NULL", '"NULL"', '""', "NULL"])
    expect(column(page, "tags!").locator("td.old, td.new")).to_have_text(["(absent)", "sale", "gift", "(absent)"])


def test_a_change_leads_to_its_whole_row(page):
    page.get_by_role("cell", name="SHIPPED", exact=True).click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("id = 7")
    expect(dialog.get_by_role("rowheader")).to_have_text(stored_report()["columns"])
    expect(dialog.locator("mark")).to_have_text(["shipped", "SHIPPED", "0"])
    dialog.get_by_label("Changed only").check()
    expect(dialog.get_by_role("rowheader")).to_have_text(["status", "items"])
    dialog.get_by_role("button", name="Close").click()

    page.get_by_text("Values in the 2 rows only in legacy").click()
    page.get_by_role("cell", name="cancelled").click()
    expect(dialog).to_contain_text("A row only in legacy")
    expect(dialog.get_by_role("rowheader")).to_have_count(7)


def test_the_keyboard_reaches_a_row_from_a_finding(page):
    for key in ["Tab", "Enter", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text("id = 7")
    page.keyboard.press("Escape")
    expect(column(page, "items!.qty").get_by_role("button")).to_be_focused()


def test_colours_follow_the_system(page):
    def brightness(name):
        colour = page.evaluate("name => getComputedStyle(document.body)[name]", name)
        return sum(json.loads(f"[{colour[4:-1]}]")) / 3

    assert brightness("color") < 60 and brightness("backgroundColor") > 200
    page.emulate_media(color_scheme="dark")
    assert brightness("color") > 200 and brightness("backgroundColor") < 60


def test_markup_stays_text_and_fits_a_narrow_window(show):
    page = show(load(hostile(stored_report())).to_html(title=HOSTILE), viewport={"width": 380, "height": 700})
    assert page.title() == HOSTILE
    expect(listed(page).first).to_have_text(HOSTILE + "status")
    for place in ["dd", "#findings p", "#schema td", ".totals li", "td.old"]:
        assert any(HOSTILE in text for text in page.locator(place).all_text_contents()), place
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    page.get_by_role("button", name="View row").first.click()
    expect(page.locator("#sample-key")).to_have_text(HOSTILE + "id = 7")
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator("script")).to_have_count(2)


def test_the_policy_stops_a_script_that_got_into_the_page(browser):
    html = load(stored_report()).to_html().replace("<main>", "<main><script>window.ran = true</script>")
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.set_content(html)
        expect(listed(page)).to_have_text(CHANGED_COLUMNS)
        assert page.evaluate("window.ran") is None


def test_without_scripts_the_text_report_stands_in(show):
    page = show(load(stored_report()).to_html(), java_script_enabled=False)
    expect(page.locator("#fallback")).to_contain_text("SHIPPED")
    expect(page.locator("#columns")).to_be_hidden()


def test_empty_equal_tables(show):
    report = stored_report()
    empty = {**dict.fromkeys(report["levels"][0], 0), "path": ""}
    report.update(is_ok=True, same_schema=True, same_data=True, levels=[empty], findings=[], fields=[], samples=[])
    report["schema"]["fields"] = []
    page = show(load(report).to_html())
    expect(page.locator("h1")).to_contain_text("The tables match")
    expect(page.locator(".totals small")).to_have_text(["0%"] * 4)


def test_a_typical_page_is_small_however_many_samples_there_are():
    assert len(load(stored_report()).to_html()) < 50_000
    assert len(load(wide_report(width=100, samples=1000)).to_html()) < 400_000


def test_two_thousand_columns_are_drawn_on_demand(show):
    page = show(load(wide_report(samples=30)).to_html())
    expect(listed(page)).to_have_count(100)
    expect(listed(page).first).to_have_text("c1999")
    expect(page.locator("footer")).to_contain_text("left out to keep this file small: 10.")
    page.locator(".linked button").first.click()
    expect(page.locator("#sample-body tbody tr")).to_have_count(2000)
    expect(page.locator("#sample-body .differs")).to_be_in_viewport()
    page.keyboard.press("Escape")
    page.locator(".more").click()
    expect(listed(page)).to_have_count(600)
    page.locator("#findings button").click()
    expect(listed(page).first).to_have_text("c3")
    expect(column(page, "c3").locator("mark")).to_be_in_viewport()


def test_notebook_reports_are_isolated(show):
    frames = [load(report)._repr_html_() for report in (stored_report(), hostile(stored_report()))]
    page = show("<!doctype html><style>h1 { display: none }</style><p>notebook</p>" + "".join(frames))
    first, second = (page.locator("iframe").nth(n).content_frame for n in range(2))
    expect(first.locator("h1")).to_be_visible()
    first.get_by_label("Search").fill("city")
    expect(listed(first)).to_have_text(["city"])
    expect(listed(second)).to_have_text([HOSTILE + path for path in CHANGED_COLUMNS])
    listed(first).click()
    first.get_by_role("button", name="View row").first.press("Enter")
    expect(first.get_by_role("dialog")).to_contain_text("id = 12")
    expect(page.locator("body > *")).to_have_count(3)
    assert page.evaluate("getComputedStyle(document.body).margin") == "8px"
    assert page.evaluate("document.querySelector('iframe').contentDocument") is None

"""Runs the Python blocks of each page in order, and checks any ``text`` block that follows one against its output."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [
    page
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text("utf-8")
]
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)


def lines(text):
    return [line.rstrip() for line in text.strip().splitlines()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, spark, tmp_path, monkeypatch, capsys, request):
    if page.name == "airflow.md":
        request.getfixturevalue("database")
    monkeypatch.chdir(tmp_path)
    names = {"spark": spark}
    for code, shown in EXAMPLE.findall(page.read_text("utf-8")):
        exec(compile(code, page.name, "exec"), names)
        printed = capsys.readouterr().out
        if shown:
            assert lines(printed) == lines(shown)

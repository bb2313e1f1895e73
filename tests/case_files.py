"""Finds the files under cases/."""

import json
from pathlib import Path

import pytest


def each_case(topic):
    """Runs a test once for each file of a topic, as its ``case`` argument."""
    files = sorted((Path(__file__).parent / "cases" / topic).glob("*.json"))
    assert files, f"no cases for {topic}"
    return pytest.mark.parametrize("case", [pytest.param(json.loads(f.read_text("utf-8")), id=f.stem) for f in files])

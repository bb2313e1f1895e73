"""A diff's report, which needs neither Spark nor the tables any more."""

from __future__ import annotations

import json
from dataclasses import dataclass

from firesteel import _native
from firesteel._native import Json


@dataclass(frozen=True)
class Finding:
    """A short, true statement about where or how the tables differ. It prints as a sentence.

    Attributes:
        category: key, schema, where, how or summary.
        kind: The pattern's name, such as ``offset`` or ``missing_where``.
        field: The path that it is about, if it is about one.
        text: The sentence.
        count: The rows or values for which it holds.
        total: The rows or values for which it might have held.
    """

    category: str
    kind: str
    field: str | None
    text: str
    count: int
    total: int

    def __repr__(self) -> str:
        return self.text


def _render(report: str, form: Json | str) -> str:
    return str(_native.call({"render": {"report": report, "form": form}})["value"])


class DiffReport:
    """The findings, counts, frequent changes and sample rows of a diff. It shows as a page in a notebook."""

    def __init__(self, json_text: str) -> None:
        self._json = json_text

    @classmethod
    def from_json(cls, text: str) -> DiffReport:
        """Opens a JSON report that this or an earlier release wrote."""
        return cls(_render(text, "json"))

    @property
    def findings(self) -> list[Finding]:
        """The findings, most telling first."""
        return [Finding(**finding) for finding in json.loads(self._json)["findings"]]

    def to_json(self) -> str:
        """Versioned JSON."""
        return self._json

    def to_text(self, show_examples: bool = False) -> str:
        """For terminals and logs, with sample rows if asked."""
        return _render(self._json, {"text": {"show_examples": bool(show_examples)}})

    def to_html(self, title: str | None = None) -> str:
        """One page that needs no network. The default title is "left vs right", by their aliases."""
        return _render(self._json, {"html": {"title": title}})

    def _repr_html_(self) -> str:
        return _render(self._json, "notebook")

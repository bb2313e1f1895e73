"""Functions that print as what they do. They can stand wherever a nested transformation can."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


class PrintableFunction:
    """A function with a description: a text, or a function that wraps the text of its argument."""

    def __init__(self, func: Callable[..., Any], alias: str | Callable[[str], str]) -> None:
        self.func = func
        self.alias = alias

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.func(*args, **kwargs)

    def __repr__(self) -> str:
        return f"lambda x: {self.alias('x')}" if callable(self.alias) else self.alias


def compose(f1: PrintableFunction, f2: PrintableFunction, *f3: PrintableFunction) -> PrintableFunction:
    """The function that applies the last of these first, as in ``f1(f2(x))``."""

    def describe(function: PrintableFunction, argument: str) -> str:
        return function.alias(argument) if callable(function.alias) else f"{function.alias}({argument})"

    inner = compose(f2, *f3) if f3 else f2
    alias = (lambda x: describe(f1, describe(inner, x))) if callable(inner.alias) else describe(f1, inner.alias)
    return PrintableFunction(lambda value: f1(inner(value)), alias)

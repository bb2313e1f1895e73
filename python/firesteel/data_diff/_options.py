"""Turns Python arguments into the ``Options`` of ``diff/options.rs``, which checks their values."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from decimal import Decimal
from typing import Any

_EVERYWHERE = ""


def paths(option: str, value: str | Iterable[str]) -> list[str]:
    """One path, or several."""
    listed = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if not all(isinstance(path, str) for path in listed):
        raise TypeError(f"{option} takes column paths as strings, not {value!r}")
    return listed


def scopes(option: str, value: bool | str | Iterable[str]) -> list[str]:
    """Where a switch is on."""
    return [_EVERYWHERE] * value if isinstance(value, bool) else paths(option, value)


def mapping(option: str, value: Mapping[str, str] | None) -> dict[str, str]:
    """Paths by path."""
    if not isinstance(value or {}, Mapping):
        raise TypeError(f"{option} takes a dict from left paths to right paths, not {value!r}")
    return dict(zip(paths(option, (value or {}).keys()), paths(option, (value or {}).values())))


def _by_path(option: str, value: Any, spell: Callable[[Any], str]) -> dict[str, str]:
    values = value if isinstance(value, Mapping) else {} if value is None else {_EVERYWHERE: value}
    return dict(zip(paths(option, values.keys()), map(spell, values.values())))


def tolerances(option: str, value: Any) -> dict[str, str]:
    """A number, or numbers by path."""

    def spell(number: Any) -> str:
        if isinstance(number, bool) or not isinstance(number, (numbers.Real, Decimal)):
            raise TypeError(f"{option} takes a number, or a dict of numbers by path, not {number!r}")
        return str(number if isinstance(number, (numbers.Integral, Decimal)) else float(number))

    return _by_path(option, value, spell)


def durations(option: str, value: Any) -> dict[str, str]:
    """A timedelta, or timedeltas by path, in seconds."""

    def spell(duration: Any) -> str:
        if not isinstance(duration, timedelta):
            raise TypeError(f"{option} takes a timedelta, or a dict of timedeltas by path, not {duration!r}")
        return str(Decimal(duration // timedelta(microseconds=1)) / 1_000_000)

    return _by_path(option, value, spell)

"""Questions about paths as text."""

from __future__ import annotations

import re
from collections.abc import Iterable

from firesteel.conf import MAP_MARKER, REPETITION_MARKER, STRUCT_SEPARATOR


def substring_before_last_occurrence(s: str, sep: str) -> str:
    """What comes before the last ``sep``, or nothing if there is none."""
    return s.rpartition(sep)[0]


def substring_after_last_occurrence(s: str, sep: str) -> str:
    """What comes after the last ``sep``, or all of ``s`` if there is none."""
    return s.rpartition(sep)[2]


def get_granularity(field: str) -> str:
    """The path up to and including its last ``!``, which is empty for a field that a row holds once."""
    unquoted = re.sub("`[^`]*`", lambda name: "_" * len(name[0]), field)
    return field[: unquoted.rfind(REPETITION_MARKER) + 1]


def has_same_granularity(field: str, other_field: str) -> bool:
    """Whether two fields lie in the elements of the same array."""
    return get_granularity(field) == get_granularity(other_field)


def has_same_granularity_as_any(field: str, other_fields: Iterable[str]) -> bool:
    """Whether :func:`has_same_granularity` holds with any of the others."""
    return any(has_same_granularity(field, other) for other in other_fields)


def is_sub_field_or_equal(sub_field: str, field: str) -> bool:
    """Whether ``sub_field`` is ``field`` or lies inside it. Everything lies inside the empty path."""
    inside = tuple(field + marker for marker in (STRUCT_SEPARATOR, REPETITION_MARKER, MAP_MARKER))
    return field in ("", sub_field) or sub_field.startswith(inside)


def is_sub_field_or_equal_to_any(sub_field: str, fields: Iterable[str]) -> bool:
    """Whether :func:`is_sub_field_or_equal` holds with any of the fields."""
    return any(is_sub_field_or_equal(sub_field, field) for field in fields)


def is_parent_field_or_equal(field: str, other_field: str) -> bool:
    """Whether ``field`` is ``other_field`` or encloses it."""
    return is_sub_field_or_equal(other_field, field)


def is_parent_field_or_equal_to_any(field: str, other_fields: Iterable[str]) -> bool:
    """Whether :func:`is_parent_field_or_equal` holds with any of the others."""
    return any(is_parent_field_or_equal(field, other) for other in other_fields)

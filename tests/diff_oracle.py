"""A naive diff over Python values, written from the documented rules and sharing nothing with the Rust one."""

import math
from collections import Counter, defaultdict
from itertools import zip_longest

from pyspark.sql import types as T

NULL = (0,)


def canonical(value, data_type, ignore_array_order=False, ignore_case=False):
    """A value that Python compares and sorts as firesteel should: NULL first, one NaN last, maps by key."""

    def inner(part, part_type):
        return canonical(part, part_type, ignore_array_order, ignore_case)

    if value is None:
        return NULL
    if isinstance(data_type, T.StructType):
        return 1, tuple(inner(member, field.dataType) for member, field in zip(value, data_type))
    if isinstance(data_type, T.ArrayType):
        elements = [inner(element, data_type.elementType) for element in value]
        return 1, tuple(sorted(elements) if ignore_array_order else elements)
    if isinstance(data_type, T.MapType):
        entries = ((canonical(key, data_type.keyType), inner(item, data_type.valueType)) for key, item in value.items())
        return 1, tuple(sorted(entries))
    if isinstance(value, float):
        return (2,) if math.isnan(value) else (1, value + 0.0)
    if isinstance(value, str):
        return 1, (value.casefold() if ignore_case else value).encode()
    if isinstance(data_type, T.TimestampType):
        return 1, value.timestamp()
    return 1, bytes(value) if isinstance(value, bytearray) else value


def pair_up(left, right):
    """Identical values first, then the rest in order. A missing partner is None."""
    same = Counter(left) & Counter(right)
    rests = (sorted((Counter(side) - same).elements()) for side in (left, right))
    return [(value, value) for value in same.elements()] + list(zip_longest(*rests))


def changed_paths(left, right, data_type, path, unordered):
    """The paths at which two canonical values differ."""
    if left == right:
        return set()
    if left in (None, NULL) or right in (None, NULL):
        return {path}
    if isinstance(data_type, T.StructType):
        parts = [
            (a, b, field.dataType, f"{path}.{field.name}".lstrip("."))
            for a, b, field in zip(left[1], right[1], data_type)
        ]
    elif isinstance(data_type, T.ArrayType):
        pairs = pair_up(left[1], right[1]) if unordered else zip_longest(left[1], right[1])
        parts = [(a, b, data_type.elementType, f"{path}!") for a, b in pairs]
    elif isinstance(data_type, T.MapType):
        lefts, rights = dict(left[1]), dict(right[1])
        parts = [(lefts.get(key), rights.get(key), data_type.valueType, f"{path}%value") for key in {*lefts, *rights}]
    else:
        return {path}
    return set().union(*(changed_paths(*part, unordered) for part in parts))


class Oracle:
    def __init__(self, left, right, schema, key, **options):
        self.schema, self.key, self.options = schema, key, options
        groups = defaultdict(lambda: ([], []))
        for side, rows in enumerate((left, right)):
            for row in map(self.row, rows):
                groups[tuple(row[1][schema.names.index(name)] for name in key) if key else row][side].append(row)
        pairs = [pair for group in groups.values() for pair in pair_up(*group)]

        self.only_in_left = Counter(a for a, b in pairs if b is None)
        self.only_in_right = Counter(b for a, b in pairs if a is None)
        self.no_change = sum(a == b for a, b in pairs)
        self.changed = Counter((a, b) for a, b in pairs if a and b and a != b)
        self.duplicate_keys = sorted((len(a), len(b)) for a, b in groups.values() if max(len(a), len(b)) > 1)
        self.changed_columns, self.changed_fields = Counter(), Counter()
        for a, b in self.changed.elements():
            self.changed_columns.update(name for name, x, y in zip(schema.names, a[1], b[1]) if x != y)
            self.changed_fields.update(changed_paths(a, b, schema, "", options.get("ignore_array_order")))

    def row(self, values):
        """Options never apply to keys."""
        options = ({} if field.name in self.key else self.options for field in self.schema)
        return 1, tuple(
            canonical(value, field.dataType, **loose) for value, field, loose in zip(values, self.schema, options)
        )

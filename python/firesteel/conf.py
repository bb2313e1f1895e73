"""The markers in paths, and the words that stand for them where a column's name cannot hold them."""

STRUCT_SEPARATOR = "."
REPETITION_MARKER = "!"
MAP_MARKER = "%"
MAP_KEY = "key"
MAP_VALUE = "value"

STRUCT_SEPARATOR_REPLACEMENT = "__STRUCT__"
REPETITION_MARKER_REPLACEMENT = "__ARRAY__"
MAP_MARKER_REPLACEMENT = "__MAP__"

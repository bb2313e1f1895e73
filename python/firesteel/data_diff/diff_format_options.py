"""What a report shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass
class DiffFormatOptions:
    """What a report shows.

    Attributes:
        nb_top_values_kept_per_column: How many frequent values are listed for each field.
        left_df_alias: What the report calls the left table.
        right_df_alias: What the report calls the right table.
        mask_columns: Paths whose values appear nowhere in the report.
    """

    nb_top_values_kept_per_column: int = 10
    left_df_alias: str = "left"
    right_df_alias: str = "right"
    mask_columns: Sequence[str] = ()

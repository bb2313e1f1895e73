"""The counts of a diff."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class DiffStats:
    """The counts of rows, or of the elements of one keyed array. One-sided and incomparable columns do not count."""

    total: int
    no_change: int
    changed: int
    in_left: int
    in_right: int
    only_in_left: int
    only_in_right: int

    @property
    def same_data(self) -> bool:
        """Whether every row is unchanged."""
        return self.no_change == self.total

    @property
    def in_both(self) -> int:
        """The rows that have a partner."""
        return self.no_change + self.changed

    @property
    def percent_changed(self) -> float:
        """``changed`` as a percentage of ``total``, to two decimals."""
        return self._percent(self.changed)

    @property
    def percent_no_change(self) -> float:
        """``no_change`` as a percentage of ``total``, to two decimals."""
        return self._percent(self.no_change)

    @property
    def percent_only_in_left(self) -> float:
        """``only_in_left`` as a percentage of ``total``, to two decimals."""
        return self._percent(self.only_in_left)

    @property
    def percent_only_in_right(self) -> float:
        """``only_in_right`` as a percentage of ``total``, to two decimals."""
        return self._percent(self.only_in_right)

    def _percent(self, rows: int) -> float:
        return round(100 * rows / max(self.total, 1), 2)

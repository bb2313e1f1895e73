"""Writes rows and pandas frames to a table, with COPY."""

from __future__ import annotations

import contextlib
import functools
import json
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any

from psycopg.types.json import JsonDumper

from firesteel.airflow import _binary, _catalog, _reflection, _transfer
from firesteel.airflow._reflection import Dtype
from firesteel.airflow._target import Mode, Target, chosen_mode
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    import pandas as pd

    from firesteel.airflow.dataset import PostgresDataset

_to_json = functools.partial(json.dumps, ensure_ascii=False)


class PostgresDatasetWriter:
    """One transaction on a table. It commits when its ``with`` block ends without an error, and not before.

    Attributes:
        rows: How many rows it has been given.
    """

    def __init__(
        self,
        dataset: PostgresDataset,
        chunksize: int = 100_000,
        dtype: Dtype | None = None,
        mode: Mode | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> None:
        _catalog.check_count("chunksize", chunksize)
        self.rows = 0
        self._dataset, self._chunksize, self._where = dataset, chunksize, where
        self._columns = None if dtype is None else _reflection.columns_of(dtype)
        self._mode = chosen_mode(mode, where, "append" if dtype is None else "replace")
        self._target: Target | None = None
        self._failure: BaseException | None = None
        # The COPY in progress: what ends it, its columns, how it takes a row, and the count at which it is full.
        self._ending = contextlib.ExitStack()
        self._names: Set[str] = set()
        self._values_of: Callable[[Mapping[str, Any]], Sequence[Any]]
        self._fits: _binary.RowTest | None = None
        self._send: Callable[[Sequence[Any]], None]
        self._full_at = 0

    def __enter__(self) -> PostgresDatasetWriter:
        self._transaction = self._transact()
        self._transaction.__enter__()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._transaction.__exit__(*exception)

    def write_row_dict(self, row: Mapping[str, Any]) -> None:
        """Adds a row. Columns that it lacks take their defaults."""
        try:
            if self.rows >= self._full_at or row.keys() != self._names:
                self._start_copy(list(row), tries_binary=True)
            values = self._values_of(row)
            if self._fits and not self._fits(values):
                self._start_copy(list(self._names))
            self._send(values)
            self.rows += 1
        except BaseException as error:
            self._fail(error)
            raise

    def write_dataframe(self, df: pd.DataFrame, dtype: Dtype | None = None) -> None:
        """Adds a frame's rows, without its index.

        If the table has yet to be created it takes the frame's columns, with the types in ``dtype`` where it has them.
        """
        from firesteel.airflow import _pandas

        try:
            target, names = self._end_copy(), _pandas.names_of(df)
            if not target.types:
                given = {column.name: column for column in _reflection.columns_of({} if dtype is None else dtype)}
                _catalog.require_columns(target.final, names, given)
                others = [(name, column) for name, (_, column) in zip(names, df.items()) if name not in given]
                inferred = _reflection.columns_of({name: _pandas.inferred_type(name, data) for name, data in others})
                given |= {column.name: column for column in inferred}
                target.create([given[name] for name in names])
            self._require(target, names)
            for start in range(0, len(df), self._chunksize):
                chunk = df.iloc[start : start + self._chunksize]
                if columns := _pandas.arrow_columns(chunk, target.types):
                    _transfer.copy_columns(target.connection.cursor(), target.table.sql, names, columns)
                else:
                    self._start_copy(names)
                    for row in _pandas.rows_of(chunk, target.types):
                        self._send(row)
                    self._end_copy()
                self.rows += len(chunk)
        except BaseException as error:
            self._fail(error)
            raise

    def flush(self) -> None:
        """Has PostgreSQL check the rows so far, and logs their count. It does not commit."""
        try:
            self._dataset.log.info("Sent %d rows to %s", self.rows, self._end_copy().final)
        except BaseException as error:
            self._fail(error)
            raise

    @contextlib.contextmanager
    def _transact(self) -> Iterator[None]:
        dataset = self._dataset
        self.rows, self._failure = 0, None
        try:
            with dataset.engine.begin() as connection, self._ending:
                self._target = target = Target(connection, dataset.pg_schema, dataset.name, self._mode, self._where)
                target.connection.adapters.register_dumper(dict, JsonDumper)
                if self._columns is not None:
                    target.create(_reflection.columns_of(self._columns))
                yield
                self._end_copy().finish(self.rows)
        finally:
            self._target, self._full_at = None, 0
        dataset.forget_reflection()
        dataset.log.info("Wrote %d rows to %s", self.rows, target.final)

    def _fail(self, error: BaseException) -> None:
        """A caller that catches the error and goes on must not commit a part of the rows."""
        self._failure, self._full_at = self._failure or error, 0

    def _end_copy(self) -> Target:
        if self._target is None:
            raise RuntimeError("a writer works only inside its with block")
        if self._failure:
            raise RuntimeError(f"nothing is written to {self._target.final}, since a write failed") from self._failure
        self._full_at = 0
        self._ending.close()
        return self._target

    def _start_copy(self, names: list[str], tries_binary: bool = False) -> None:
        target = self._end_copy()
        self._require(target, names)
        binary = _binary.layout([target.types[name] for name in names]) if tries_binary else None
        statement = _transfer.copy_statement(target.table.sql, names, "binary" if binary else "text")
        copy = self._ending.enter_context(target.connection.cursor().copy(statement))
        self._fits = None
        if binary:
            type_names, self._fits = binary
            copy.set_types(type_names)
        is_json = [_catalog.is_json(target.types[name]) for name in names]

        def write_with_json(values: Sequence[Any]) -> None:
            copy.write_row(
                [_to_json(value) if dumps and value is not None else value for value, dumps in zip(values, is_json)]
            )

        self._names = dict.fromkeys(names).keys()
        self._values_of = operator.itemgetter(*names) if len(names) > 1 else lambda row: [row[names[0]]]
        self._send = write_with_json if any(is_json) else copy.write_row
        self._full_at = self.rows + self._chunksize

    @staticmethod
    def _require(target: Target, names: Sequence[str]) -> None:
        if not names:
            raise IllegalArgumentException(f"a row of {target.final} needs at least one column")
        target.require(names)

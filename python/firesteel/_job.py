"""A conversation with Rust about some DataFrames: it answers with steps until it has the result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from firesteel import _native
from firesteel._frames import require_frame
from firesteel._hosts import host_for
from firesteel._native import Json
from firesteel.exceptions import IllegalArgumentException

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class Job:
    """Holds what the steps keep, until it is closed. The keywords name the inputs in errors."""

    def __init__(self, **inputs: DataFrame) -> None:
        for name, table in inputs.items():
            require_frame(name, table)
            if table.isStreaming:
                raise IllegalArgumentException(f"{name} is a streaming DataFrame; call firesteel in foreachBatch")
        tables = list(inputs.values())
        self.host = host_for(tables[0].sparkSession, tables)

    def start(self, feature: str, request: str, options: Json) -> Json:
        """Sends a feature's first request, which also describes the inputs and the session. Gives the last reply."""
        try:
            return self.send({feature: {request: {**self.host.describe(), "options": options}}})
        except BaseException:
            self.close()
            raise

    def send(self, request: Json) -> Json:
        """Runs the steps that a request leads to, and gives the last reply."""
        reply = _native.call(request)
        while True:
            blocks = b"".join([self.host.run(step) for step in reply["steps"]])
            if reply["next"] is None:
                return reply
            reply = _native.call(reply["next"], blocks)

    def frames(self, reply: Json) -> list[DataFrame]:
        """The DataFrames in a reply."""
        return [self.host.frame(plan) for plan in reply["frames"]]

    def close(self) -> None:
        """Frees all that the steps kept."""
        self.host.close()

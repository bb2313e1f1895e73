"""What the operators share: templated datasets, and a Spark session."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator

from firesteel.airflow.dataset import PostgresDataset
from firesteel.cli.session import require_pyspark

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def as_pairs(options: Mapping[str, Any] | None) -> list[tuple[str, str]]:
    """A reader's options as the command line gives them, which is how ``firesteel.cli`` takes them."""
    return [(name, str(value)) for name, value in (options or {}).items() if value is not None]


class DatasetOperator(BaseOperator):
    """An operator whose templated fields may hold datasets."""

    def render_template(self, content: Any, *args: Any, **kwargs: Any) -> Any:
        """Renders a copy of a dataset, since Airflow renders objects in place and other tasks may share this one."""
        is_dataset = isinstance(content, PostgresDataset)
        return super().render_template(copy.copy(content) if is_dataset else content, *args, **kwargs)


class SparkOperator(DatasetOperator):
    """An operator that drives Spark from the task's process.

    Args:
        spark_conf: Spark's settings, such as ``spark.master`` or ``spark.remote``.
    """

    template_fields: Sequence[str] = ("spark_conf",)

    def __init__(self, *, spark_conf: Mapping[str, Any] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.spark_conf = spark_conf

    @contextlib.contextmanager
    def spark_session(self) -> Iterator[SparkSession]:
        """A session for this task alone, or the one that the process already has, with its settings put back after."""
        require_pyspark()
        from pyspark.errors import PySparkRuntimeError
        from pyspark.sql import SparkSession

        settings = dict(self.spark_conf or {})
        with contextlib.ExitStack() as undo:
            try:
                spark = SparkSession.active()
            except PySparkRuntimeError:
                spark = None
            if spark is None:
                spark = SparkSession.builder.appName(f"{self.dag_id}.{self.task_id}").config(map=settings).getOrCreate()
                undo.callback(spark.stop)
            else:
                for name in filter(spark.conf.isModifiable, settings):
                    if (before := spark.conf.get(name, None)) is None:
                        undo.callback(spark.conf.unset, name)
                    else:
                        undo.callback(spark.conf.set, name, before)
                    spark.conf.set(name, settings[name])
            yield spark

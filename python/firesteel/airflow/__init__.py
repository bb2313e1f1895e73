"""The Airflow provider: ``PostgresDataset``, and operators that download, load, copy, diff and cube tables."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from firesteel.airflow.dataset import PostgresDataset as PostgresDataset
    from firesteel.airflow.operators.copy_table import CopyTableOperator as CopyTableOperator
    from firesteel.airflow.operators.cube import CubeOperator as CubeOperator
    from firesteel.airflow.operators.diff import DiffOperator as DiffOperator
    from firesteel.airflow.operators.download_unzip import DownloadUnzipOperator as DownloadUnzipOperator
    from firesteel.airflow.operators.load_csv import LoadCsvOperator as LoadCsvOperator
    from firesteel.airflow.writer import PostgresDatasetWriter as PostgresDatasetWriter

# Airflow imports this module while it is still starting, so each name is imported on its first use.
_MODULES = {
    "CopyTableOperator": "operators.copy_table",
    "CubeOperator": "operators.cube",
    "DiffOperator": "operators.diff",
    "DownloadUnzipOperator": "operators.download_unzip",
    "LoadCsvOperator": "operators.load_csv",
    "PostgresDataset": "dataset",
    "PostgresDatasetWriter": "writer",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    except ModuleNotFoundError as error:
        raise ImportError(f"{name} needs {error.name}: install firesteel with its airflow extra") from error


def get_provider_info() -> dict[str, Any]:
    """Describes the provider to Airflow, which finds this function through the package's entry point."""
    operators = [f"{__name__}.{module}" for module in _MODULES.values() if module.startswith("operators.")]
    return {
        "package-name": "firesteel",
        "name": "firesteel",
        "description": "PostgreSQL datasets, and table diffs and cubes as pipeline steps.",
        "hooks": [{"integration-name": "firesteel", "python-modules": [f"{__name__}.dataset"]}],
        "operators": [{"integration-name": "firesteel", "python-modules": operators}],
    }

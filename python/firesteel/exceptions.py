"""The exceptions that firesteel raises on the driver. They are unrelated to PySpark's."""


class IllegalArgumentException(ValueError):
    """An argument or setting has a bad value."""


class AnalysisException(Exception):
    """A path, key or type does not fit the schema."""


class DataframeComparisonException(Exception):
    """A comparison could not be made or read."""


class CombinatorialExplosionError(DataframeComparisonException):
    """Never raised, since repeated keys pair one to one. It lets code written for spark-frame catch it."""


class SparkSessionNotStarted(Exception):
    """A function needs a Spark session, and none is active."""


class FileAlreadyExistsError(FileExistsError):
    """A file is there already, and the mode does not allow writing to it."""

"""CSV files: a preview that needs no Spark, and a reader that never loses a row in silence."""

from firesteel.csv._read import read
from firesteel.csv._sample import BadRow, Sample, sample

__all__ = ["BadRow", "Sample", "read", "sample"]

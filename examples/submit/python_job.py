"""Compares two Parquet tables by ``id``: ``spark-submit python_job.py OLD NEW``."""

import sys

from pyspark.sql import SparkSession

from firesteel import compare_dataframes

spark = SparkSession.builder.getOrCreate()
old, new = (spark.read.parquet(path) for path in sys.argv[1:])
compare_dataframes(old, new, join_cols=["id"]).display()
spark.stop()

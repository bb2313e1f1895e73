# Databricks notebook source
# MAGIC %md
# MAGIC # firesteel
# MAGIC Upload the wheel to a volume, put its path in the next cell, and run all.

# COMMAND ----------

# MAGIC %pip install /Volumes/main/default/libraries/firesteel-0.1.0-py3-none-manylinux_2_17_x86_64.whl

# COMMAND ----------

from pyspark.sql import SparkSession

from firesteel import compare_dataframes, cube, nested

spark = SparkSession.builder.getOrCreate()
orders = spark.range(9000).selectExpr(
    "id",
    "array('web', 'shop', 'phone')[id % 3] channel",
    "array(named_struct('sku', concat('sku-', id % 20), 'qty', id % 5)) items",
    "id % 70 delay",
)

# COMMAND ----------

# MAGIC %md
# MAGIC ## Diff
# MAGIC A result at the end of a cell shows its report.

# COMMAND ----------

rewritten = orders.selectExpr("id", "channel", "items", "if(channel = 'web', delay + 60, delay) delay")
result = compare_dataframes(orders, rewritten, join_cols=["id"])
result  # noqa: B018

# COMMAND ----------

# MAGIC %md
# MAGIC ## Cube

# COMMAND ----------

totals = cube(orders, ["channel"], ["count(*) AS orders"], all_label="ALL")
totals.show()

# COMMAND ----------

# MAGIC %md
# MAGIC ## Nested data

# COMMAND ----------

doubled = nested.with_fields(orders, {"items!.qty": lambda item: item["qty"] * 2})
doubled.show(3, truncate=False)

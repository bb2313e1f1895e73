package io.firesteel

import org.apache.spark.sql.SparkSession

/** One session for all the JVM tests. */
object LocalSpark {
  lazy val spark: SparkSession = {
    val builder = SparkSession.builder().master("local[2]").config("spark.ui.enabled", "false")
    val session = builder.config("spark.sql.shuffle.partitions", "2").getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    session
  }
}

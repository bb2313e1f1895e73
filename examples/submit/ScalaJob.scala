import org.apache.spark.sql.SparkSession

import io.firesteel.diff.DataDiff

/** Compares two Parquet tables by `id`: `spark-submit --jars firesteel.jar --class ScalaJob examples.jar OLD NEW`. */
object ScalaJob {
  def main(paths: Array[String]): Unit = {
    val spark = SparkSession.builder().getOrCreate()
    val result = DataDiff.compareDataframes(spark.read.parquet(paths(0)), spark.read.parquet(paths(1)), "id")
    result.display()
    spark.stop()
  }
}

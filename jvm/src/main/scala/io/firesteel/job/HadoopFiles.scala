package io.firesteel.job

import org.apache.hadoop.fs.{LocalFileSystem, Path}
import org.apache.spark.sql.SparkSession

/** Small files at any Hadoop URI. Classic PySpark calls it too. */
final class HadoopFiles(spark: SparkSession) {

  /** Creates or replaces a file, and gives its full URI. */
  def write(location: String, bytes: Array[Byte]): String = {
    val path = new Path(location)
    val files = path.getFileSystem(spark.sessionState.newHadoopConf()) match {
      // Which would leave a hidden checksum file beside it.
      case local: LocalFileSystem => local.getRawFileSystem
      case other => other
    }
    val stream = files.create(path, true)
    try stream.write(bytes)
    finally stream.close()
    files.makeQualified(path).toString
  }
}

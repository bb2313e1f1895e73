package io.firesteel.job

import java.io.IOException
import java.util.UUID

import scala.util.control.NonFatal

import org.apache.hadoop.fs.{LocalFileSystem, Path}
import org.apache.spark.sql.{DataFrameWriter, SparkSession}

/** Small files and whole directories at any Hadoop URI. Classic PySpark calls it too. */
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

  /** Replaces a directory with what `writer` writes. Spark's own overwrite would delete it before computing anything. */
  def replace(location: String, writer: DataFrameWriter[_]): Unit = {
    val files = new Path(location).getFileSystem(spark.sessionState.newHadoopConf())
    val target = files.makeQualified(new Path(location))
    if (target.isRoot)
      throw new IllegalArgumentException(s"$location is the root of its file system: write to a directory in it")
    // Spark reads no file whose name starts with an underscore, so readers of the parent see neither.
    def beside(role: String) = new Path(target.getParent, s"_firesteel-$role-${UUID.randomUUID()}")
    def move(from: Path, to: Path) =
      if (!files.rename(from, to)) throw new IOException(s"Could not rename $from to $to")
    val (fresh, old) = (beside("new"), beside("old"))
    try {
      writer.save(fresh.toString)
      if (files.exists(target)) move(target, old)
      try move(fresh, target)
      catch {
        case NonFatal(failure) =>
          // An object store renames by copying, and may have copied a part.
          files.delete(target, true)
          if (files.exists(old)) move(old, target)
          throw failure
      }
      files.delete(old, true)
    } finally files.delete(fresh, true)
    spark.catalog.refreshByPath(location)
  }
}

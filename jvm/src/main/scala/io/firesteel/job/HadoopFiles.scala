package io.firesteel.job

import java.io.IOException
import java.util.UUID

import scala.util.control.NonFatal

import org.apache.hadoop.fs.{FileSystem, LocalFileSystem, Path}
import org.apache.hadoop.io.IOUtils
import org.apache.spark.sql.{DataFrameWriter, SparkSession}

/** Small files and whole directories at any Hadoop URI. Classic PySpark calls it too. */
final class HadoopFiles(spark: SparkSession) {

  /** Creates or replaces a file, and gives its full URI. */
  def write(location: String, bytes: Array[Byte]): String = {
    val path = new Path(location)
    val files = withoutChecksums(path)
    val stream = files.create(path, true)
    try stream.write(bytes)
    finally stream.close()
    files.makeQualified(path).toString
  }

  /** Replaces a directory with what `writer` writes. Spark's own overwrite would delete it before computing anything. */
  def replace(location: String, writer: DataFrameWriter[_], mayExist: Boolean): Unit =
    swap(location, mayExist)(fresh => writer.save(fresh.toString))

  /** Replaces a file with `start` and then the files that `writer` writes, in the order of their partitions. */
  def replaceFile(location: String, start: Array[Byte], writer: DataFrameWriter[_], mayExist: Boolean): Unit =
    swap(location, mayExist) { fresh =>
      val (files, parts) = (withoutChecksums(fresh), fresh.suffix("-parts"))
      try {
        writer.save(parts.toString)
        val stream = files.create(fresh, true)
        try {
          stream.write(start)
          val names = files.listStatus(parts).map(_.getPath.getName).filter(_.startsWith("part-"))
          // A number that outgrows its padding makes the name longer.
          for (name <- names.sortBy(name => (name.indexOf('-', "part-".length), name.length, name))) {
            val part = files.open(new Path(parts, name))
            try IOUtils.copyBytes(part, stream, 1 << 20)
            finally part.close()
          }
        } finally stream.close()
      } finally files.delete(parts, true)
    }

  /** The local file system would leave a hidden checksum file beside each file. */
  private def withoutChecksums(path: Path): FileSystem = path.getFileSystem(spark.sessionState.newHadoopConf()) match {
    case local: LocalFileSystem => local.getRawFileSystem
    case other => other
  }

  private def swap(location: String, mayExist: Boolean)(create: Path => Unit): Unit = {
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
      create(fresh)
      if (!mayExist && files.exists(target)) throw new IOException(s"$location appeared while it was being written")
      try if (files.exists(target)) move(target, old)
      catch {
        case NonFatal(failure) =>
          if (files.exists(old)) putBack(files, old, target)
          throw failure
      }
      try move(fresh, target)
      catch {
        case NonFatal(failure) =>
          // An object store renames by copying, and may have copied a part.
          if (files.exists(old)) {
            files.delete(target, true)
            move(old, target)
          }
          throw failure
      }
      files.delete(old, true)
    } finally files.delete(fresh, true)
    spark.catalog.refreshByPath(location)
  }

  /** Undoes a rename that failed part of the way, as one that copies and then deletes can. */
  private def putBack(files: FileSystem, moved: Path, original: Path): Unit =
    if (!files.exists(original)) files.rename(moved, original)
    else if (files.getFileStatus(moved).isDirectory) {
      files.listStatus(moved).foreach(child => putBack(files, child.getPath, new Path(original, child.getPath.getName)))
      if (files.listStatus(moved).isEmpty) files.delete(moved, false)
    } else files.delete(moved, false)
}

package io.firesteel.execution

import scala.util.Try

import org.apache.spark.network.util.JavaUtils
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.{SparkContext, SparkEnv, TaskContext}

import io.firesteel.job.Json

/** What stages may use of an executor. See `Environment` in `stage/context.rs`. */
private final class Executor(poolBytes: Long, localCores: Option[Int]) extends Serializable {

  def environment(context: TaskContext): String = {
    val cores =
      localCores.getOrElse(SparkEnv.get.conf.getInt("spark.executor.cores", Runtime.getRuntime.availableProcessors))
    Json.write(
      Map(
        "pool_bytes" -> poolBytes,
        "task_slots" -> math.max(1, cores / context.cpus()),
        "threads" -> context.cpus(),
        "spill_directory" -> Executor.spillDirectory(context)
      )
    )
  }
}

private[firesteel] object Executor {
  private val MemorySetting = "spark.firesteel.memory"
  private val MinOverheadBytes = 384L << 20

  /** The rest of the overhead is for the JVM's own stacks, code and network buffers. */
  private val ShareOfOverhead = 0.5

  private[execution] def apply(conf: SQLConf, spark: SparkContext): Executor =
    new Executor(poolBytes(conf, spark), if (spark.isLocal) Some(spark.defaultParallelism) else None)

  def poolBytes(conf: SQLConf, spark: SparkContext): Long = Option(conf.getConfString(MemorySetting, null)) match {
    case Some(size) =>
      Try(JavaUtils.byteStringAsBytes(size)).getOrElse {
        throw new IllegalArgumentException(s"""$MemorySetting is "$size": use a size such as 512m""")
      }
    case None =>
      val settings = spark.getConf
      val heap = settings.getSizeAsMb("spark.executor.memory", "1g") << 20
      val factor = settings.getDouble("spark.executor.memoryOverheadFactor", 0.1)
      val declared = settings.getOption("spark.executor.memoryOverhead").map(JavaUtils.byteStringAsMb(_) << 20)
      (declared.getOrElse(math.max(MinOverheadBytes, (heap * factor).toLong)) * ShareOfOverhead).toLong
  }

  /** One of Spark's local directories, taken in turn. */
  private def spillDirectory(context: TaskContext): String = {
    val directories = SparkEnv.get.blockManager.getLocalDiskDirs
    directories((context.taskAttemptId() % directories.length).toInt)
  }
}

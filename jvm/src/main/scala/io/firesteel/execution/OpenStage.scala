package io.firesteel.execution

import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.{SparkContext, TaskContext}

import io.firesteel.arrow.{BatchReader, BatchWriter, Relay}
import io.firesteel.bridge.NativeStage

/** A stage in Rust for the length of one task, with the ways into it and out of it. It reports its metrics on closing. */
private final class OpenStage(
    spec: String,
    broadcast: Array[Byte],
    inputTypes: Seq[DataType],
    outputTypes: Seq[DataType],
    metrics: Map[String, SQLMetric],
    executor: Executor
) {
  private val native = new NativeStage(spec, executor.environment(TaskContext.get()), broadcast)
  private var isOpen = true
  val writer = new BatchWriter(inputTypes, native)
  val relay = new Relay(inputTypes, native)
  private val reader = new BatchReader(outputTypes)
  TaskContext.get().addTaskCompletionListener[Unit](_ => close())

  def wantsInput: Boolean = writer.wantsInput && relay.wantsInput

  /** All the output that there is for now. Each batch is valid until the next is asked for. */
  def pull(): Iterator[ColumnarBatch] =
    Iterator.continually(native.pull()).takeWhile(_.nonEmpty).map(message => reader.read(message.get))

  /** The last of the output. Closed as soon as it is drained, so that a task which runs several partitions holds one at a time. */
  def finish(): Iterator[ColumnarBatch] = {
    native.finish()
    pull() ++ { close(); Iterator.empty }
  }

  private def close(): Unit = native.synchronized {
    if (isOpen) {
      isOpen = false
      val usage = native.close()
      metrics("numInputRows") += writer.rowsSent + relay.rowsSent
      metrics("inputBytes") += writer.bytesSent + relay.bytesSent
      metrics("outputBytes") += reader.bytesRead
      metrics("nativeTime") += usage.nanos
      metrics("peakMemory") += usage.peakBytes
      metrics("numSpills") += usage.spillFiles
      metrics("spillSize") += usage.spilledBytes
    }
  }
}

private object OpenStage {
  def metrics(spark: SparkContext): Map[String, SQLMetric] = Map(
    "numInputRows" -> SQLMetrics.createMetric(spark, "number of input rows"),
    "numOutputRows" -> SQLMetrics.createMetric(spark, "number of output rows"),
    "inputBytes" -> SQLMetrics.createSizeMetric(spark, "bytes sent to Rust"),
    "outputBytes" -> SQLMetrics.createSizeMetric(spark, "bytes received from Rust"),
    "nativeTime" -> SQLMetrics.createNanoTimingMetric(spark, "native time"),
    "peakMemory" -> SQLMetrics.createSizeMetric(spark, "peak native memory"),
    "numSpills" -> SQLMetrics.createMetric(spark, "number of spills"),
    "spillSize" -> SQLMetrics.createSizeMetric(spark, "spill size")
  )
}

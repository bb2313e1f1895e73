package io.firesteel.execution

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, UnsafeProjection}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.{InterruptibleIterator, TaskContext}

import io.firesteel.arrow.{BatchReader, BatchWriter, Layout}
import io.firesteel.bridge.NativeStage

/** Runs a stage on one partition: pushes a batch, pulls all that comes of it, and repeats. */
private final class StageTask(
    stage: Stage,
    columns: Seq[Expression],
    conditions: Seq[Expression],
    outputTypes: Seq[DataType],
    metrics: Map[String, SQLMetric],
    executor: Executor
) extends Serializable {

  def onBatches(batches: Iterator[ColumnarBatch]): Iterator[InternalRow] = {
    val selector = new BatchSelector(columns, conditions)
    run(batches, writer => selector.send(batches.next(), writer))
  }

  def onRows(input: Iterator[InternalRow]): Iterator[InternalRow] = {
    val rows = BatchSelector.onRows(input, columns, conditions)
    run(rows, _.write(rows))
  }

  private def run(input: Iterator[_], sendSome: BatchWriter => Unit): Iterator[InternalRow] = {
    val context = TaskContext.get()
    val native = new NativeStage(stage.spec, executor.environment(context), stage.broadcast.fold(Array.emptyByteArray)(_.value))
    val writer = new BatchWriter(columns.map(_.dataType), native)
    val reader = new BatchReader(outputTypes)
    var isOpen = true
    def close(): Unit = native.synchronized {
      if (isOpen) {
        isOpen = false
        val usage = native.close()
        metrics("numInputRows") += writer.rowsSent
        metrics("inputBytes") += writer.bytesSent
        metrics("outputBytes") += reader.bytesRead
        metrics("nativeTime") += usage.nanos
        metrics("peakMemory") += usage.peakBytes
        metrics("numSpills") += usage.spillFiles
        metrics("spillSize") += usage.spilledBytes
      }
    }
    context.addTaskCompletionListener[Unit](_ => close())

    def pullAll() = Iterator.continually(native.pull()).takeWhile(_.nonEmpty).map(_.get)
    def cancellable[T](steps: Iterator[T]) = new InterruptibleIterator(context, steps)
    val whileReading = cancellable(Iterator.continually(writer.wantsInput && input.hasNext).takeWhile(identity)).flatMap { _ =>
      sendSome(writer)
      pullAll()
    }
    def afterReading() = {
      native.finish()
      // Closed as soon as it is drained, so that a task which runs several partitions holds one at a time.
      pullAll() ++ { close(); Iterator.empty }
    }

    val toUnsafe = UnsafeProjection.create(outputTypes.map(Layout.storage).toArray)
    cancellable(whileReading ++ afterReading()).flatMap { message =>
      val batch = reader.read(message)
      metrics("numOutputRows") += batch.numRows.toLong
      Iterator.tabulate(batch.numRows)(row => toUnsafe(batch.getRow(row)))
    }
  }
}

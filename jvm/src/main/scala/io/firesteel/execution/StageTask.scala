package io.firesteel.execution

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, Expression, UnsafeProjection}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.{InterruptibleIterator, TaskContext}

import io.firesteel.arrow.{BlockRows, Layout}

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
    val sendsAll = conditions.isEmpty && columns.zipWithIndex.forall {
      case (reference: BoundReference, position) => reference.ordinal == position
      case _ => false
    }
    run(batches) { open =>
      val batch = batches.next()
      if (!(sendsAll && batch.numCols == columns.length && open.relay.send(batch))) selector.send(batch, open.writer)
    }
  }

  def onRows(input: Iterator[InternalRow]): Iterator[InternalRow] = {
    val rows = BatchSelector.onRows(input, columns, conditions)
    run(rows)(_.writer.write(rows))
  }

  private def run(input: Iterator[_])(sendSome: OpenStage => Unit): Iterator[InternalRow] = {
    val broadcast = stage.broadcast.fold(Array.emptyByteArray)(_.value)
    val open = new OpenStage(stage.spec, broadcast, columns.map(_.dataType), outputTypes, metrics, executor)
    def cancellable[T](steps: Iterator[T]) = new InterruptibleIterator(TaskContext.get(), steps)
    val whileReading = cancellable(Iterator.continually(open.wantsInput && input.hasNext).takeWhile(identity)).flatMap {
      _ =>
        sendSome(open)
        open.pull()
    }

    lazy val toUnsafe = UnsafeProjection.create(outputTypes.map(Layout.storage).toArray)
    cancellable(whileReading ++ open.finish()).flatMap { batch =>
      metrics("numOutputRows") += batch.numRows.toLong
      BlockRows.of(batch, outputTypes).getOrElse(Iterator.tabulate(batch.numRows)(row => toUnsafe(batch.getRow(row))))
    }
  }
}

package io.firesteel.execution

import java.util.Locale

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.{BinaryType, StructField, StructType}
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.{InterruptibleIterator, TaskContext}

import io.firesteel.arrow.{RowVectors, Runs}
import io.firesteel.job.Json
import io.firesteel.nested.Describe

/**
 * Runs the nested engine on one partition, a slice of a batch at a time. Spark's own expressions compute any slice that
 * Rust declines, so errors and rare values come out exactly as they would without firesteel.
 *
 * @param rowInputs
 *   the columns that the first layer reads, in the child's rows
 * @param inputs
 *   the same columns in a batch
 */
private final class NestedTask(
    rowInputs: Seq[Expression],
    inputs: Seq[Expression],
    conditions: Seq[Expression],
    layers: Seq[Seq[Expression]],
    asRows: Boolean,
    metrics: Map[String, SQLMetric],
    executor: Executor
) extends Serializable {
  import NestedTask._

  private val outputTypes = layers.last.map(_.dataType).toVector

  private val spec = {
    val schema = Json.parse(StructType(outputTypes.map(StructField("", _))).json)
    Json.write(
      Map("nested" -> Map("layers" -> layers.map(_.map(Describe(_))), "schema" -> schema, "as_rows" -> asRows))
    )
  }

  /** Batches of a child's rows. */
  def gather(input: Iterator[InternalRow]): Iterator[ColumnarBatch] =
    inBatches(BatchSelector.onRows(input, rowInputs, Nil), new RowVectors(inputs.map(_.dataType)))

  def rows(input: Iterator[ColumnarBatch]): Iterator[InternalRow] = {
    val row = new UnsafeRow(outputTypes.length)
    def unpack(batch: ColumnarBatch) = {
      val encoded = batch.column(0)
      Iterator.tabulate[InternalRow](batch.numRows) { position =>
        val bytes = encoded.getUTF8String(position)
        row.pointTo(bytes.getBaseObject, bytes.getBaseOffset, bytes.numBytes)
        row
      }
    }
    run[InternalRow](input, _.flatMap(unpack), identity)
  }

  def batches(input: Iterator[ColumnarBatch]): Iterator[ColumnarBatch] = {
    lazy val vectors = new RowVectors(outputTypes)
    run[ColumnarBatch](input, identity, inBatches(_, vectors))
  }

  private def run[T](
      input: Iterator[ColumnarBatch],
      fromRust: Iterator[ColumnarBatch] => Iterator[T],
      fromSpark: Iterator[InternalRow] => Iterator[T]
  ): Iterator[T] = {
    val answerTypes = if (asRows) Seq(BinaryType) else outputTypes
    val stage = new OpenStage(spec, Array.emptyByteArray, inputs.map(_.dataType), answerTypes, metrics, executor)
    val ordinals = inputs.collect { case reference: BoundReference => reference.ordinal }.toArray
    val accepts = BatchSelector.predicate(conditions)
    lazy val bySpark = sparkLayers.map(UnsafeProjection.create(_): InternalRow => InternalRow).reduce(_ andThen _)
    val runs = new Runs
    var sliceRows = FirstSliceRows

    // Data that is declined once tends to be declined again, so each refusal in a row doubles the pause.
    var pause = 0L
    var paused = if (dependsOnLocale) Long.MaxValue else 0L

    def byRust(batch: ColumnarBatch): Option[Iterator[ColumnarBatch]] = {
      val before = stage.writer.bytesSent
      stage.writer.write(ordinals.map(ordinal => (batch.column(ordinal), runs)), runs.rows)
      sliceRows = math.max(1, math.min(MaxRows, SliceBytes * runs.rows / (stage.writer.bytesSent - before)).toInt)
      val answer = stage.pull().buffered
      val isAccepted = answer.head.numRows > 0
      paused = if (isAccepted) 0 else pause
      pause = if (isAccepted) 0 else math.min(2 * pause + 1, MaxPause)
      Some(answer).filter(_ => isAccepted)
    }

    def project(batch: ColumnarBatch): Iterator[T] = {
      metrics("numOutputRows") += runs.rows.toLong
      val isPaused = paused > 0
      if (isPaused) paused -= 1
      val answer = if (isPaused) None else byRust(batch)
      answer.map(fromRust).getOrElse {
        metrics("numDeclinedRows") += runs.rows.toLong
        val positions = Array.newBuilder[Int]
        runs.foreach(positions += _)
        fromSpark(positions.result().iterator.map(position => bySpark(batch.getRow(position))))
      }
    }

    /** Fills `runs` with the next slice, and says where the one after it starts. */
    def slice(batch: ColumnarBatch, start: Int): Int = {
      runs.clear()
      var row = start
      if (conditions.isEmpty) row += runs.add(start, math.min(sliceRows, batch.numRows - start)).rows
      while (row < batch.numRows && runs.rows < sliceRows) {
        if (accepts(batch.getRow(row))) runs.add(row, 1)
        row += 1
      }
      row
    }

    val slices = input.flatMap { batch =>
      var start = 0
      Iterator.continually(batch).takeWhile(start < _.numRows).filter { _ =>
        start = slice(batch, start)
        runs.rows > 0
      }
    }
    new InterruptibleIterator(TaskContext.get(), slices).flatMap(project) ++ fromRust(stage.finish())
  }

  /** As in Spark's own plans, only generated code reads a batch directly: the generic getters lack some types. */
  private def sparkLayers: Seq[Seq[Expression]] =
    if (layers.head.exists(_.exists(_.isInstanceOf[CodegenFallback]))) inputs +: layers
    else layers.head.map(_.transformUp { case input: BoundReference => inputs(input.ordinal) }) +: layers.tail

  /** Java changes the case of some letters differently in these languages. */
  private def dependsOnLocale: Boolean =
    Set("tr", "az", "lt")(Locale.getDefault.getLanguage) &&
      layers.flatten.exists(_.exists(node => node.isInstanceOf[Upper] || node.isInstanceOf[Lower]))
}

private object NestedTask {
  private final val MaxRows = 4096L

  /** Until the size of a row is known. */
  private final val FirstSliceRows = 256

  /** Bounds native memory whatever the size of the rows, and keeps a slice in the processor's cache. */
  private final val SliceBytes = 512L << 10

  private final val MaxPause = 255L

  private def inBatches(rows: Iterator[InternalRow], vectors: RowVectors): Iterator[ColumnarBatch] =
    Iterator.continually(rows).takeWhile(_.hasNext).map { _ =>
      vectors.clear()
      while (vectors.rows < MaxRows && vectors.bytes < SliceBytes && rows.hasNext) vectors.append(rows.next())
      new ColumnarBatch(vectors.columns.map(_._1), vectors.rows)
    }
}

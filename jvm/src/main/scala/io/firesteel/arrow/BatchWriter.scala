package io.firesteel.arrow

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnVector

import io.firesteel.bridge.NativeStage

/** Sends Spark's vectors or rows to a stage, as an Arrow IPC stream. */
private[firesteel] final class BatchWriter(types: Seq[DataType], stage: NativeStage) {
  private val message = new Message(stage)
  private val writers = {
    val ids = Iterator.from(0)
    types.map(new ColumnWriter(_, ids)).toArray
  }
  private val nodeCount = writers.map(_.nodeCount).sum
  private var hasSentSchema = false

  private lazy val gathered = new RowVectors(types)

  var rowsSent = 0L

  def bytesSent: Long = message.bytesSent

  def wantsInput: Boolean = message.wantsInput

  /** Sends a batch of `rows`, which each column picks from its own vector. */
  def write(picked: Array[(ColumnVector, Runs)], rows: Int): Unit = if (rows > 0) {
    val columns = picked.zip(writers).map { case (column @ (vector, runs), writer) =>
      if (writer.canOpen(vector)) column else (writer.copyValues(vector, runs), new Runs().add(0, rows))
    }
    val needsSchema = writers.indices.foldLeft(!hasSentSchema)((needs, i) => writers(i).prepare(columns(i)._1) || needs)
    stage.synchronized {
      if (needsSchema) message.sendSchema(writers.map(_.wireField).toSeq)
      hasSentSchema = true
      writers.foreach(_.sendDictionaries(message, needsSchema))
      message.begin(nodeCount)
      message.expectAnotherBatch()
      writers.indices.foreach(i => writers(i).write(message, columns(i)._1, columns(i)._2))
      message.sendBatch(rows)
    }
    rowsSent += rows
  }

  /** Sends the next batch's worth of rows. */
  def write(rows: Iterator[InternalRow]): Unit = {
    val batch = gathered
    batch.clear()
    while (batch.rows < BatchWriter.MaxRows && batch.bytes < BatchWriter.MaxBytes && rows.hasNext)
      batch.append(rows.next())
    write(batch.columns, batch.rows)
  }
}

private object BatchWriter {
  private final val MaxRows = 4096

  /** Small enough to stay in the processor's cache on its way to Rust. */
  private final val MaxBytes = 512 << 10
}

package io.firesteel.arrow

import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.unsafe.Platform

import io.firesteel.bridge.NativeStage

/**
 * Hands one stage's IPC messages to another as they are.
 *
 * It may take turns with a `BatchWriter` that sends no dictionaries, since the two then send the same schema.
 */
private[firesteel] final class Relay(types: Seq[DataType], stage: NativeStage) {
  var rowsSent, bytesSent = 0L
  var wantsInput = true

  /** Says whether the batch came from a stage, and so could be sent. */
  def send(batch: ColumnarBatch): Boolean = BatchReader.messageOf(batch).exists { case (bytes, length) =>
    stage.synchronized {
      if (bytesSent == 0) {
        val ids = Iterator.from(0)
        new Message(stage).sendSchema(types.map(new ColumnWriter(_, ids).wireField))
      }
      Platform.copyMemory(bytes, Platform.BYTE_ARRAY_OFFSET, null, stage.reserve(length), length)
      wantsInput = stage.push(length)
    }
    rowsSent += batch.numRows
    bytesSent += length
    true
  }
}

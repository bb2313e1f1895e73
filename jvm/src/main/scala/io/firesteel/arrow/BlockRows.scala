package io.firesteel.arrow

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.types.{BinaryType, DataType, IntegerType}
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.unsafe.Platform

/**
 * Shows a stage's `(bucket, block)` output as Spark's rows without copying the blocks, which a projection would do twice.
 *
 * {{{
 * | NULL flags: 8 | bucket: 8 | the block's offset and length: 8 | block |
 * }}}
 *
 * Each row's first 24 bytes are written over the end of the block before it, which Spark is done with by then. Before
 * the first block lies the rest of the IPC message.
 */
private[firesteel] object BlockRows {
  private final val HeaderBytes = 24
  private val Types = Seq(IntegerType, BinaryType)

  /** None if the batch is anything else: a user's table may have these types too. */
  def of(batch: ColumnarBatch, types: Seq[DataType]): Option[Iterator[InternalRow]] =
    if (types != Types || batch.column(0).hasNull || batch.column(1).hasNull) None
    else {
      val rows = Array.tabulate(batch.numRows)(row => (batch.column(0).getInt(row), batch.column(1).getUTF8String(row)))
      val shown = new UnsafeRow(Types.length)
      Some(rows)
        .filter(_.forall { case (_, block) => block.numBytes % 8 == 0 })
        .map(_.iterator.map { case (bucket, block) =>
          val (array, start) = (block.getBaseObject, block.getBaseOffset - HeaderBytes)
          Platform.putLong(array, start, 0L)
          Platform.putLong(array, start + 8, 0L)
          Platform.putInt(array, start + 8, bucket)
          Platform.putLong(array, start + 16, HeaderBytes.toLong << 32 | block.numBytes)
          shown.pointTo(array, start, HeaderBytes + block.numBytes)
          shown
        })
    }
}

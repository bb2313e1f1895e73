package io.firesteel.arrow

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.vectorized.OnHeapColumnVector
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnVector

/** Gathers rows in column vectors. */
private[firesteel] final class RowVectors(types: Seq[DataType]) {
  private[this] val appenders = types.map(Appender.of).toArray
  private[this] val vectors = types.map(dataType => new OnHeapColumnVector(16, Appender.vectorType(dataType))).toArray

  var rows = 0
  var bytes = 0L

  def append(row: InternalRow): Unit = {
    var column = 0
    while (column < vectors.length) {
      bytes += appenders(column).append(row, column, vectors(column))
      column += 1
    }
    rows += 1
  }

  def columns: Array[(ColumnVector, Runs)] = {
    val all = new Runs().add(0, rows)
    vectors.map(vector => (vector, all))
  }

  def clear(): Unit = {
    vectors.foreach(_.reset())
    rows = 0
    bytes = 0
  }
}

package io.firesteel.nested

import org.apache.spark.sql.Column
import org.apache.spark.sql.catalyst.expressions.Expression

/** In Spark 3, a Column wraps a Catalyst expression. */
private object Columns {
  def wrap(column: Column)(around: Expression => Expression): Column = new Column(around(column.expr))
}

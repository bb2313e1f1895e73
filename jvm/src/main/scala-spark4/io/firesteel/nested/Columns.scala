package io.firesteel.nested

import org.apache.spark.sql.Column
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.classic.ClassicConversions.ColumnConstructorExt
import org.apache.spark.sql.classic.ColumnConversions

/** In Spark 4, a Column is converted to and from a Catalyst expression. */
private object Columns {
  def wrap(column: Column)(around: Expression => Expression): Column =
    // The object that this extends is private, and unused.
    new ColumnConstructorExt(null).apply(around(ColumnConversions.expression(column)))
}

package io.firesteel.execution

import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, Expression, Predicate, UnsafeProjection}
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}

import io.firesteel.arrow.{BatchWriter, RowVectors, Runs}

/**
 * Filters and projects a scan's batches without turning them into rows.
 *
 * Spark's own code evaluates the conditions and the computed columns, so they mean exactly what they would in a query.
 * Columns that are only picked or renamed are copied in bulk.
 */
private final class BatchSelector(columns: Seq[Expression], conditions: Seq[Expression]) {
  private val accepts = BatchSelector.predicate(conditions)
  private val computed = columns.filterNot(_.isInstanceOf[BoundReference])
  private lazy val compute = BatchSelector.projection(computed)
  private lazy val computedVectors = new RowVectors(computed.map(_.dataType))
  private val runs = new Runs

  def send(batch: ColumnarBatch, writer: BatchWriter): Unit = {
    runs.clear()
    if (conditions.isEmpty) runs.add(0, batch.numRows)
    else {
      var row = 0
      while (row < batch.numRows) {
        if (accepts(batch.getRow(row))) runs.add(row, 1)
        row += 1
      }
    }
    if (computed.nonEmpty) {
      computedVectors.clear()
      runs.foreach(row => computedVectors.append(compute(batch.getRow(row))))
    }
    val others = if (computed.isEmpty) Iterator.empty else computedVectors.columns.iterator
    val picked: Seq[(ColumnVector, Runs)] = columns.map {
      case reference: BoundReference => (batch.column(reference.ordinal), runs)
      case _ => others.next()
    }
    writer.write(picked.toArray, runs.rows)
  }
}

private object BatchSelector {

  /** In order, since an earlier condition may guard a later one. */
  def predicate(conditions: Seq[Expression]): InternalRow => Boolean = {
    val predicates = conditions.map(Predicate.create(_)).toArray
    predicates.foreach(_.initialize(TaskContext.getPartitionId()))
    row => {
      var passed = 0
      while (passed < predicates.length && predicates(passed).eval(row)) passed += 1
      passed == predicates.length
    }
  }

  private def projection(columns: Seq[Expression]): UnsafeProjection = {
    val projection = UnsafeProjection.create(columns)
    projection.initialize(TaskContext.getPartitionId())
    projection
  }

  /** The same selection, for a child that yields rows. */
  def onRows(
      rows: Iterator[InternalRow],
      columns: Seq[Expression],
      conditions: Seq[Expression]
  ): Iterator[InternalRow] = {
    val isIdentity = columns.zipWithIndex.forall {
      case (reference: BoundReference, position) => reference.ordinal == position
      case _ => false
    }
    val accepted = if (conditions.isEmpty) rows else rows.filter(predicate(conditions))
    if (isIdentity) accepted else accepted.map(projection(columns))
  }
}

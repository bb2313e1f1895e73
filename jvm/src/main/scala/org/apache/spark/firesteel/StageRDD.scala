package org.apache.spark.firesteel

import scala.reflect.ClassTag

import org.apache.spark.rdd.{DeterministicLevel, RDD}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.{Partition, TaskContext}

/**
 * `mapPartitions`, but able to tell the scheduler that a rerun may give other rows.
 *
 * It is in Spark's package because Spark 3.5 keeps `DeterministicLevel` private to that.
 */
final class StageRDD[T: ClassTag](input: RDD[T], indeterminate: Boolean, run: Iterator[T] => Iterator[InternalRow])
    extends RDD[InternalRow](input) {

  override protected def getPartitions: Array[Partition] = firstParent[T].partitions

  override def compute(partition: Partition, context: TaskContext): Iterator[InternalRow] =
    run(firstParent[T].iterator(partition, context))

  /** Spark then reruns a whole stage, or fails the job, where it would otherwise mix two attempts' output. */
  override protected def getOutputDeterministicLevel: DeterministicLevel.Value =
    if (indeterminate) DeterministicLevel.INDETERMINATE else super.getOutputDeterministicLevel
}

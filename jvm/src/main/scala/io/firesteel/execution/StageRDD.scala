package io.firesteel.execution

import scala.reflect.ClassTag

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.{Partition, TaskContext}

/** `mapPartitions`, but indeterminate where the stage says so. */
private final class StageRDD[T: ClassTag](
    input: RDD[T],
    indeterminate: Boolean,
    run: Iterator[T] => Iterator[InternalRow]
) extends RerunAwareRDD[InternalRow](input, indeterminate, implicitly[ClassTag[InternalRow]]) {

  override protected def getPartitions: Array[Partition] = firstParent[T].partitions

  override def compute(partition: Partition, context: TaskContext): Iterator[InternalRow] =
    run(firstParent[T].iterator(partition, context))
}

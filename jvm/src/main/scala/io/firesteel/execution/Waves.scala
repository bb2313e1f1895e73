package io.firesteel.execution

import org.apache.spark.rdd.{PartitionPruningRDD, RDD}
import org.apache.spark.sql.types.StructType

/** At most `sample` evenly spaced partitions of an input, or with `rest`, all the others. */
private[firesteel] final case class Wave(sample: Int, rest: Boolean, @transient input: SplitInput) {

  def of[T](planned: RDD[T], schema: StructType, isColumnar: Boolean): RDD[T] = {
    val whole = input.pin(planned, schema, isColumnar)
    val step = math.max(1, (whole.getNumPartitions + sample - 1) / sample)
    val isRest = rest
    PartitionPruningRDD.create(whole, partition => (partition % step == 0) != isRest)
  }
}

/**
 * Makes both waves of an input read the partitions that were planned first.
 *
 * Spark splits files by the number of cores that it has at the time, so two plans could skip or repeat rows.
 */
private[firesteel] final class SplitInput {
  private var first: Option[(RDD[_], (StructType, Boolean))] = None

  def pin[T](planned: RDD[T], schema: StructType, isColumnar: Boolean): RDD[T] = synchronized {
    val (pinned, shape) = first.getOrElse((planned, (schema, isColumnar)))
    if (shape != ((schema, isColumnar))) {
      throw new IllegalStateException(
        "A table's schema, cache or reader settings changed while firesteel was reading it"
      )
    }
    first = Some((pinned, shape))
    pinned.asInstanceOf[RDD[T]]
  }
}

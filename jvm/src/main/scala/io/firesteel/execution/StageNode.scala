package io.firesteel.execution

import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.analysis.MultiInstanceRelation
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet}
import org.apache.spark.sql.catalyst.plans.logical.{LeafNode, LogicalPlan, Statistics, UnaryNode}

/** A stage as Rust planned it. See `StagePlan` in `job.rs`. */
private[firesteel] final case class Stage(
    name: String,
    spec: String,
    broadcast: Option[Broadcast[Array[Byte]]],
    wave: Option[Wave],
    indeterminate: Boolean
) {
  override def toString: String = name
}

/** Runs a stage on each partition of its child. `input` is the child's output, in the order that the stage expects. */
private[firesteel] final case class StageNode(
    stage: Stage,
    input: Seq[Attribute],
    output: Seq[Attribute],
    child: LogicalPlan,
    growth: Long = 1
) extends UnaryNode
    with MultiInstanceRelation {

  /** Spark would take the output for as small as the input, and might broadcast it. */
  override def stats: Statistics = new Statistics(child.stats.sizeInBytes * growth)

  /** Without this, column pruning would take the input away. */
  override lazy val references: AttributeSet = AttributeSet(input)
  override def producedAttributes: AttributeSet = outputSet
  override def newInstance(): LogicalPlan = copy(output = output.map(_.newInstance()))
  override def nodeName: String = s"Firesteel${stage.name}"
  override def simpleString(maxFields: Int): String = nodeName
  override protected def withNewChildInternal(newChild: LogicalPlan): StageNode = copy(child = newChild)
}

/** Blocks that an earlier step kept. */
private[firesteel] final case class HeldNode(name: String, rows: RDD[InternalRow], output: Seq[Attribute])
    extends LeafNode
    with MultiInstanceRelation {

  override def computeStats(): Statistics = new Statistics(conf.defaultSizeInBytes)
  override def newInstance(): LogicalPlan = copy(output = output.map(_.newInstance()))
  override def simpleString(maxFields: Int): String = s"FiresteelHeld $name"
}

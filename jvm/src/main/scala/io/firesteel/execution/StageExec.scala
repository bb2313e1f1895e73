package io.firesteel.execution

import org.apache.spark.rdd.{PartitionPruningRDD, RDD}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, BindReferences, Expression}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.vectorized.ColumnarBatch

/** The one physical operator: sends its child's `columns`, where the `conditions` hold, through a stage in Rust. */
private[firesteel] final case class StageExec(
    stage: Stage,
    columns: Seq[Expression],
    conditions: Seq[Expression],
    output: Seq[Attribute],
    child: SparkPlan
) extends UnaryExecNode {

  override def nodeName: String = s"Firesteel${stage.name}"
  override def producedAttributes: AttributeSet = outputSet
  override protected def withNewChildInternal(newChild: SparkPlan): StageExec = copy(child = newChild)

  override def simpleString(maxFields: Int): String =
    s"$nodeName from ${if (batchSource(child).isEmpty) "rows" else "batches"}" +
      (if (conditions.isEmpty) "" else conditions.mkString(" where ", " AND ", ""))

  override def verboseStringWithOperatorId(): String = s"$formattedNodeName\n${simpleString(Int.MaxValue)}\n"

  override lazy val metrics: Map[String, SQLMetric] = Map(
    "numInputRows" -> SQLMetrics.createMetric(sparkContext, "number of input rows"),
    "numOutputRows" -> SQLMetrics.createMetric(sparkContext, "number of output rows"),
    "inputBytes" -> SQLMetrics.createSizeMetric(sparkContext, "bytes sent to Rust"),
    "outputBytes" -> SQLMetrics.createSizeMetric(sparkContext, "bytes received from Rust"),
    "nativeTime" -> SQLMetrics.createNanoTimingMetric(sparkContext, "native time"),
    "peakMemory" -> SQLMetrics.createSizeMetric(sparkContext, "peak native memory"),
    "numSpills" -> SQLMetrics.createMetric(sparkContext, "number of spills"),
    "spillSize" -> SQLMetrics.createSizeMetric(sparkContext, "spill size")
  )

  /** The batches behind the rows that Spark offers a row-based operator. */
  private def batchSource(plan: SparkPlan): Option[SparkPlan] = plan match {
    case _: WholeStageCodegenExec | _: InputAdapter | _: ColumnarToRowExec => batchSource(plan.children.head)
    case _                                                                 => Some(plan).filter(_.supportsColumnar)
  }

  override protected def doExecute(): RDD[InternalRow] = {
    def bind(expressions: Seq[Expression]) = BindReferences.bindReferences(expressions, child.output)
    val task = new StageTask(stage, bind(columns), bind(conditions), output.map(_.dataType), metrics, Executor(conf, sparkContext))
    batchSource(child) match {
      case Some(source) => new StageRDD[ColumnarBatch](sampled(source.executeColumnar()), stage.indeterminate, task.onBatches)
      case None         => new StageRDD[InternalRow](sampled(child.execute()), stage.indeterminate, task.onRows)
    }
  }

  private def sampled[T](input: RDD[T]): RDD[T] = stage.partitions.fold(input) { wanted =>
    val step = math.max(1, (input.getNumPartitions + wanted.sample - 1) / wanted.sample)
    PartitionPruningRDD.create(input, partition => (partition % step == 0) != wanted.rest)
  }
}

private[firesteel] final case class HeldExec(name: String, @transient rows: RDD[InternalRow], output: Seq[Attribute]) extends LeafExecNode {
  override def nodeName: String = "FiresteelHeld"
  override def simpleString(maxFields: Int): String = s"$nodeName $name"
  override protected def doExecute(): RDD[InternalRow] = rows
}

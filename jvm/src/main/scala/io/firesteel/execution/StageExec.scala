package io.firesteel.execution

import org.apache.spark.firesteel.StageRDD
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, BindReferences, Expression}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.metric.SQLMetric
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

  override def simpleString(maxFields: Int): String = StageExec.describe(nodeName, conditions, child)

  override def verboseStringWithOperatorId(): String = s"$formattedNodeName\n${simpleString(Int.MaxValue)}\n"

  override lazy val metrics: Map[String, SQLMetric] = OpenStage.metrics(sparkContext)

  override protected def doExecute(): RDD[InternalRow] = {
    def bind(expressions: Seq[Expression]) = BindReferences.bindReferences(expressions, child.output)
    val task = new StageTask(
      stage,
      bind(columns),
      bind(conditions),
      output.map(_.dataType),
      metrics,
      Executor(conf, sparkContext)
    )
    val batches = StageExec.batches(child)
    def wanted[T](input: RDD[T]) = stage.wave.fold(input)(_.of(input, child.schema, batches.nonEmpty))
    batches match {
      case Some(source) => new StageRDD[ColumnarBatch](wanted(source()), stage.indeterminate, task.onBatches)
      case None => new StageRDD[InternalRow](wanted(child.execute()), stage.indeterminate, task.onRows)
    }
  }
}

private[firesteel] object StageExec {

  /** How to get the batches behind the rows that Spark offers a row-based operator. */
  def batches(plan: SparkPlan): Option[() => RDD[ColumnarBatch]] = plan match {
    case _: WholeStageCodegenExec | _: InputAdapter | _: ColumnarToRowExec => batches(plan.children.head)
    case nested: NestedExec => Some(() => nested.executeBatches())
    case _ => if (plan.supportsColumnar) Some(() => plan.executeColumnar()) else None
  }

  def describe(name: String, conditions: Seq[Expression], child: SparkPlan): String =
    s"$name from ${if (batches(child).isEmpty) "rows" else "batches"}" +
      (if (conditions.isEmpty) "" else conditions.mkString(" where ", " AND ", ""))
}

private[firesteel] final case class HeldExec(name: String, @transient rows: RDD[InternalRow], output: Seq[Attribute])
    extends LeafExecNode {
  override def nodeName: String = "FiresteelHeld"
  override def simpleString(maxFields: Int): String = s"$nodeName $name"
  override protected def doExecute(): RDD[InternalRow] = rows
}

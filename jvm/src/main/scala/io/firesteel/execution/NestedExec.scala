package io.firesteel.execution

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Projects its child's rows, where the `conditions` hold, through each of the `layers` in turn, in Rust. */
private[firesteel] final case class NestedExec(
    layers: Seq[Seq[NamedExpression]],
    conditions: Seq[Expression],
    child: SparkPlan
) extends UnaryExecNode {

  override def nodeName: String = "FiresteelNested"
  override def output: Seq[Attribute] = layers.last.map(_.toAttribute)
  override def producedAttributes: AttributeSet = AttributeSet(layers.flatten.collect { case alias: Alias =>
    alias.toAttribute
  })
  override protected def withNewChildInternal(newChild: SparkPlan): NestedExec = copy(child = newChild)

  /** The same work in Spark's own operators, which know how each layer's columns refer to the one before. */
  private def asProjections: SparkPlan = {
    val filtered = conditions.foldLeft(child)((input, condition) => new FilterExec(condition, input))
    layers.foldLeft(filtered)((input, layer) => new ProjectExec(layer, input))
  }

  override protected def doCanonicalize(): SparkPlan = asProjections.canonicalized

  /** So that a bucketed table still needs no shuffle afterwards. */
  override def outputPartitioning: Partitioning = asProjections.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = asProjections.outputOrdering

  override def simpleString(maxFields: Int): String = {
    val computed = layers.flatten.collect { case alias: Alias => alias.name }.distinct
    StageExec.describe(s"$nodeName [${computed.take(maxFields).mkString(", ")}]", conditions, child)
  }

  override def verboseStringWithOperatorId(): String = s"$formattedNodeName\n${simpleString(Int.MaxValue)}\n"

  override lazy val metrics: Map[String, SQLMetric] =
    OpenStage.metrics(sparkContext) + ("numDeclinedRows" -> SQLMetrics.createMetric(sparkContext, "rows left to Spark"))

  override protected def doExecute(): RDD[InternalRow] = {
    val task = newTask(asRows = true)
    slices(task).mapPartitions(task.rows)
  }

  /** The output for one of firesteel's stages. Spark gets rows, which Rust writes faster than it would. */
  def executeBatches(): RDD[ColumnarBatch] = executeQuery {
    val task = newTask(asRows = false)
    slices(task).mapPartitions(task.batches)
  }

  private def slices(task: NestedTask): RDD[ColumnarBatch] =
    StageExec.batches(child).fold(child.execute().mapPartitions(task.gather))(_())

  private def newTask(asRows: Boolean): NestedTask = {
    val needed = child.output.filter(AttributeSet(layers.head.flatMap(_.references)).contains)
    val inputs = needed +: layers.map(_.map(_.toAttribute))
    val bound =
      layers.zip(inputs).map { case (layer, input) => BindReferences.bindReferences[Expression](layer, input) }
    val batchColumns = if (StageExec.batches(child).isEmpty) needed else child.output
    new NestedTask(
      BindReferences.bindReferences[Expression](needed, child.output),
      BindReferences.bindReferences[Expression](needed, batchColumns),
      BindReferences.bindReferences(conditions, batchColumns),
      bound,
      asRows,
      metrics,
      Executor(conf, sparkContext)
    )
  }
}

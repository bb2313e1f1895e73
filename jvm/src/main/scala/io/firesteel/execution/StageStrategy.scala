package io.firesteel.execution

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.{
  Alias,
  Attribute,
  Expression,
  LambdaFunction,
  NamedExpression,
  PlanExpression
}
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SparkPlan, SparkStrategy}

import io.firesteel.nested.NestedStrategy

/** Plans firesteel's nodes, and nothing else. */
private[firesteel] object StageStrategy extends SparkStrategy {

  def register(spark: SparkSession): Unit = spark.experimental.synchronized {
    if (!spark.experimental.extraStrategies.contains(this)) spark.experimental.extraStrategies :+= this
  }

  override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case HeldNode(name, rows, output) => Seq(HeldExec(name, rows, output))
    case StageNode(stage, input, output, child, _) =>
      val source = NestedStrategy
        .feeding(child)
        .map(nested => absorbed(Source(input, Nil, nested)))
        .orElse(SparkSession.getActiveSession.flatMap(columnarSource(_, input, child)))
        .getOrElse(Source(input, Nil, planLater(child)))
      Seq(StageExec(stage, source.columns, source.conditions, output, source.plan))
    case _ => Nil
  }

  final case class Source(columns: Seq[Expression], conditions: Seq[Expression], plan: SparkPlan) {
    def isColumnar: Boolean = plan.isInstanceOf[NestedExec] || plan.children.isEmpty && plan.supportsColumnar
  }

  /**
   * The scan under a child that only filters and projects it, so that the stage gets batches in place of rows.
   *
   * The child is planned here, once, so that Spark still pushes the filters and the pruning into the scan.
   */
  def columnarSource(spark: SparkSession, input: Seq[Attribute], child: LogicalPlan): Option[Source] =
    if (!Scans.isFilteredScan(child)) None
    else Some(absorbed(Source(input, Nil, spark.sessionState.planner.plan(Scans.widened(child)).next())))

  private def absorbed(source: Source): Source = absorb(source).getOrElse(source)

  private def absorb(source: Source): Option[Source] = source.plan match {
    case _ if source.isColumnar => Some(source)
    case FilterExec(condition, child) if isMovable(condition) =>
      absorb(Source(source.columns, condition +: source.conditions, child))
    case project: ProjectExec if project.projectList.forall(isMovable) =>
      val inline = inlineAliases(project.projectList) _
      absorb(Source(source.columns.map(inline), source.conditions.map(inline), project.child))
    case _ => None
  }

  /** As in Spark's own plans, an expression without generated code gets rows: a batch's generic getters lack some types. */
  private def isMovable(expression: Expression): Boolean = expression.deterministic && !expression.exists {
    case _: PlanExpression[_] | _: LambdaFunction => true
    case node => node.isInstanceOf[CodegenFallback] && node.children.nonEmpty
  }

  private def inlineAliases(projections: Seq[NamedExpression])(expression: Expression): Expression = {
    val definitions = projections.collect { case alias: Alias => alias.exprId -> alias.child }.toMap
    expression.transformUp { case attribute: Attribute => definitions.getOrElse(attribute.exprId, attribute) }
  }
}

package io.firesteel.execution

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, Expression, NamedExpression, PlanExpression}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SparkPlan, SparkStrategy}

/** Plans firesteel's nodes, and nothing else. */
private[firesteel] object StageStrategy extends SparkStrategy {

  def register(spark: SparkSession): Unit = spark.experimental.synchronized {
    if (!spark.experimental.extraStrategies.contains(this)) spark.experimental.extraStrategies :+= this
  }

  override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case HeldNode(name, rows, output) => Seq(HeldExec(name, rows, output))
    case StageNode(stage, input, output, child) =>
      val source = columnarSource(input, child).getOrElse(Source(input, Nil, planLater(child)))
      Seq(StageExec(stage, source.columns, source.conditions, output, source.plan))
    case _ => Nil
  }

  private final case class Source(columns: Seq[Expression], conditions: Seq[Expression], plan: SparkPlan)

  /** The scan under a child that only filters and projects it, so that the stage gets batches in place of rows.
    *
    * The child is planned here, once, so that Spark still pushes the filters and the pruning into the scan.
    */
  private def columnarSource(input: Seq[Attribute], child: LogicalPlan): Option[Source] =
    SparkSession.getActiveSession.filter(_ => Scans.isFilteredScan(child)).map { spark =>
      val whole = Source(input, Nil, spark.sessionState.planner.plan(Scans.widened(child)).next())
      absorb(whole).getOrElse(whole)
    }

  private def absorb(source: Source): Option[Source] = source.plan match {
    case scan if scan.children.isEmpty && scan.supportsColumnar => Some(source)
    case FilterExec(condition, child) if isMovable(condition)   => absorb(Source(source.columns, condition +: source.conditions, child))
    case project: ProjectExec if project.projectList.forall(isMovable) =>
      val inline = inlineAliases(project.projectList) _
      absorb(Source(source.columns.map(inline), source.conditions.map(inline), project.child))
    case _ => None
  }

  private def isMovable(expression: Expression): Boolean =
    expression.deterministic && !expression.exists(_.isInstanceOf[PlanExpression[_]])

  private def inlineAliases(projections: Seq[NamedExpression])(expression: Expression): Expression = {
    val definitions = projections.collect { case alias: Alias => alias.exprId -> alias.child }.toMap
    expression.transformUp { case attribute: Attribute => definitions.getOrElse(attribute.exprId, attribute) }
  }
}

package io.firesteel.nested

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.{Filter, LogicalPlan}
import org.apache.spark.sql.catalyst.rules.Rule

/**
 * Lets a filter on a member of a rebuilt struct reach the scan.
 *
 * The struct is guarded against NULL, so Spark gets as far as `CASE WHEN s IS NOT NULL THEN s.x = 1 END`, which no file
 * format can use. This turns that into an AND, for firesteel's own guards only.
 */
private[firesteel] object GuardedFilters extends Rule[LogicalPlan] {

  def register(spark: SparkSession): Unit = spark.experimental.synchronized {
    if (!spark.experimental.extraOptimizations.contains(this)) spark.experimental.extraOptimizations :+= this
  }

  override def apply(plan: LogicalPlan): LogicalPlan = plan.transformDown { case filter: Filter =>
    filter.mapExpressions(unguarded)
  }

  /** Only through AND and OR, under which a filter treats NULL as false. */
  private def unguarded(condition: Expression): Expression = condition match {
    case _: And | _: Or => condition.mapChildren(unguarded)
    case choice: CaseWhen if choice.branches.size == 1 && choice.elseValue.forall(isNeverTrue) =>
      val (guard, value) = choice.branches.head
      Some(value)
        .filter(_ => Engine.isGuard(guard))
        .map(unguarded)
        .filter(cannotFail)
        .fold(condition)(new And(guard, _))
    case _ => condition
  }

  /** Spark may test the sides of an AND in any order, so a value that can raise an error must keep its guard. */
  private def cannotFail(expression: Expression): Boolean = expression match {
    case _: Attribute | _: Literal => true
    case _: GetStructField | _: BinaryComparison | _: In | _: InSet | _: StringPredicate | _: IsNull | _: IsNotNull |
        _: Not | _: And | _: Or =>
      expression.children.forall(cannotFail)
    case _ => false
  }

  private def isNeverTrue(expression: Expression): Boolean = expression match {
    case literal: Literal => literal.value != true
    case _ => false
  }
}

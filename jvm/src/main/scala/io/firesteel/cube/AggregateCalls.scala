package io.firesteel.cube

import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, Count, HyperLogLogPlusPlus}
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, Expression, If, Literal, NamedExpression}
import org.apache.spark.sql.catalyst.plans.logical.{Aggregate, Project}
import org.apache.spark.sql.functions.{col, expr}
import org.apache.spark.sql.types.{StructField, StructType}
import org.apache.spark.sql.{Column, DataFrame, SparkSession}

import io.firesteel.execution.Internals
import io.firesteel.job.Json

/**
 * Takes aggregates apart with Spark's analyzer: into calls for Rust, their arguments, and what is done with their values.
 *
 * `round(sum(a) / count(b))` is two calls on the columns `a` and `b`, and a projection of their results. Classic PySpark
 * uses this too, so it speaks JSON and JDK types, and takes Columns or strings: names for keys, and SQL for aggregates.
 */
final class AggregateCalls(
    spark: SparkSession,
    table: DataFrame,
    keys: java.util.List[AnyRef],
    aggregates: java.util.List[AnyRef]
) {
  import AggregateCalls._

  // All lazy: from a constructor called by reflection, Spark's errors would not reach Python as its own.
  private lazy val analysed: Option[Aggregate] = {
    val columns = columnsOf(aggregates, expr)
    Some(table.agg(columns.head, columns.tail: _*).queryExecution.analyzed).collect {
      case plan: Aggregate
          if plan.child.output == table.queryExecution.analyzed.output && plan.aggregateExpressions
            .flatMap(callsIn)
            .forall(isBuiltIn) =>
        plan
    }
  }
  private lazy val outputs = analysed.fold(Seq.empty[NamedExpression])(_.aggregateExpressions)

  /** Each aggregate is one call, so that Rust's result needs no projection. */
  private lazy val isBare = outputs.forall(output => output.children == callsIn(output))
  private lazy val calls = if (isBare) outputs.flatMap(callsIn) else withoutRepeats(outputs.flatMap(callsIn))
  private lazy val arguments = withoutRepeats(calls.flatMap(argumentsOf))

  /** The keys, then the calls' arguments. */
  lazy val input: DataFrame = {
    val named = arguments.zipWithIndex.map { case (argument, position) => Alias(argument, s"_firesteel_$position")() }
    val source = table.queryExecution.analyzed
    Internals
      .frame(spark, Project(source.output ++ named, source))
      .select(columnsOf(keys, col) ++ named.map(alias => col(alias.name)): _*)
  }

  /** The `key_names`, `calls` and `results` of `Options` in `cube/start.rs`. */
  def describe(): String = {
    val described = calls.map { call =>
      Map(
        "function" -> call.aggregateFunction.prettyName,
        "distinct" -> call.isDistinct,
        "arguments" -> argumentsOf(call).map(argument => keys.size + arguments.indexWhere(isSame(_, argument))),
        "deviation" -> Some(call.aggregateFunction).collect { case sketch: HyperLogLogPlusPlus => sketch.relativeSD }
      )
    }
    val fields =
      if (isBare) outputs.map(output => StructField(output.name, output.dataType, output.nullable, output.metadata))
      else calls.map(call => StructField(call.sql, call.dataType, call.nullable))
    Json.write(
      Map(
        "key_names" -> input.columns.dropRight(arguments.size),
        "calls" -> analysed.map(_ => described),
        "results" -> Json.parse(StructType(fields).json)
      )
    )
  }

  /** The aggregates, from a frame that ends with the values of the calls. */
  def complete(result: DataFrame): DataFrame = if (isBare) result
  else {
    val plan = result.queryExecution.analyzed
    val (kept, values): (Seq[Attribute], Seq[Attribute]) = plan.output.splitAt(plan.output.size - calls.size)
    val computed = outputs.map(_.transformDown { case call: AggregateExpression =>
      values(calls.indexWhere(isSame(_, call)))
    })
    Internals.frame(spark, Project(kept ++ computed.map(_.asInstanceOf[NamedExpression]), plan))
  }
}

private object AggregateCalls {
  private def columnsOf(items: java.util.List[AnyRef], parse: String => Column): Seq[Column] =
    Seq.tabulate(items.size)(items.get).map {
      case column: Column => column
      case text => parse(text.toString)
    }

  private def callsIn(expression: Expression): Seq[AggregateExpression] = expression.collect {
    case call: AggregateExpression => call
  }

  /** A user's own function may go by the name of one of Spark's. */
  private def isBuiltIn(call: AggregateExpression): Boolean =
    call.aggregateFunction.getClass.getName.startsWith("org.apache.spark.sql.catalyst.expressions.")

  /** Every function that Rust computes skips NULLs, so a filter need only make the arguments NULL. */
  private def argumentsOf(call: AggregateExpression): Seq[Expression] = (call.aggregateFunction, call.filter) match {
    case (Count(Seq(Literal(value, _))), None) if value != null && !call.isDistinct => Nil
    case (function, filter) =>
      function.children.map(argument => filter.fold(argument)(If(_, argument, Literal.create(null, argument.dataType))))
  }

  private def isSame(a: Expression, b: Expression): Boolean = (a eq b) || a.semanticEquals(b)

  private def withoutRepeats[E <: Expression](expressions: Seq[E]): Seq[E] =
    expressions.foldLeft(Vector.empty[E])((kept, next) => if (kept.exists(isSame(_, next))) kept else kept :+ next)
}

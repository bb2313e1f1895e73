package io.firesteel.cube

import java.util.Arrays

import scala.annotation.varargs

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.sql.functions.{col, expr, lit}
import org.apache.spark.sql.{Column, DataFrame, Dataset}

import io.firesteel.job.Json.Fields
import io.firesteel.job.{Job, Json}

/**
 * Aggregates a table by every combination of some dimensions.
 *
 * {{{
 * Cube.cube(sales, CubeOptions("country", "channel"), "sum(amount) AS total", "count(DISTINCT customer)")
 * }}}
 */
object Cube {

  /** The same, with aggregates in SQL. */
  @varargs def cube(table: Dataset[_], options: CubeOptions, aggregate: String, more: String*): DataFrame =
    cube(table, options, expr(aggregate), more.map(expr): _*)

  /**
   * A lazy DataFrame of the dimensions (NULL where switched off), the partition columns, `grouping_id` and the aggregates.
   *
   * @throws IllegalArgumentException if an option has a bad value, or there would be too many groupings
   */
  @varargs def cube(table: Dataset[_], options: CubeOptions, aggregate: Column, more: Column*): DataFrame = {
    val (rows, aggregates) = (table.toDF(), aggregate +: more)
    val columns = rows.columns.toSet
    val keys = (options.dimensions ++ options.partitions).map(name =>
      col(if (columns(name)) s"`${name.replace("`", "``")}`" else name)
    )
    val calls = new AggregateCalls(
      rows.sparkSession,
      rows,
      Arrays.asList[AnyRef](keys: _*),
      Arrays.asList[AnyRef](aggregates: _*)
    )
    val described = Json.parse(calls.describe())
    val job = new Job(calls.input)
    val reply = job.start(
      "cube",
      "start",
      options.toJson ++ Seq("key_names", "calls", "results").map(name => name -> described.get(name))
    )
    job.frames(reply).headOption.fold(bySpark(rows, keys, aggregates, reply.get("value")))(calls.complete)
  }

  /** See `BySpark` in `cube/start.rs`. */
  private def bySpark(rows: DataFrame, keys: Seq[Column], aggregates: Seq[Column], plan: JsonNode): DataFrame = {
    val added = keys.zip(plan.texts("aliases")).map { case (key, alias) => key.as(alias) }
    val grouped = rows
      .select(col("*") +: added: _*)
      .select(col("*") +: plan.texts("expansion").map(expr): _*)
      .groupBy(plan.texts("keys").map(expr): _*)
      .agg(aggregates.head, aggregates.tail: _*)
    val emptyTotal = plan.optional("empty_total").map { _ =>
      val total = rows.agg(aggregates.head, aggregates.tail: _*).selectExpr(plan.texts("empty_total") :+ "*": _*)
      total.join(rows.select(lit(1)).limit(1), lit(true), "left_anti")
    }
    val labels =
      plan.texts("aliases").flatMap(name => plan.get("labelled").optional(name).map(sql => name -> expr(sql.asText)))
    val labelled = emptyTotal.fold(grouped)(grouped.union(_)).withColumns(labels.toMap)
    labelled.toDF(plan.texts("names") ++ grouped.columns.drop(keys.size + 1): _*)
  }
}

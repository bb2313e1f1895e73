package io.firesteel.cube

import scala.concurrent.duration.{Duration, DurationInt}

import org.apache.spark.sql.functions.{count_distinct, expr, grouping_id, sum}
import org.apache.spark.sql.{DataFrame, Row}

import io.firesteel.LocalSpark.spark

class CubeSuite extends munit.FunSuite {
  override val munitTimeout: Duration = 5.minutes

  private def sales = spark.range(60).selectExpr("nullif(id % 3, 0) shop", "string(id % 2) day", "id % 7 qty")
  private def rows(frame: DataFrame) = frame.collect().toList.sortBy(_.toString)
  private def isNative(frame: DataFrame) = frame.queryExecution.executedPlan.toString.contains("FiresteelCubeScan")

  test("gives what Spark's cube gives") {
    val aggregates = Seq(sum("qty") + 1, count_distinct(expr("qty")), expr("max(day) FILTER (WHERE qty = 6)"))
    val result = Cube.cube(sales, CubeOptions("shop", "day"), aggregates.head, aggregates.tail: _*)
    val expected = sales.cube("shop", "day").agg(grouping_id().as("grouping_id"), aggregates: _*)
    assert(isNative(result))
    assertEquals(result.dtypes.toList, expected.dtypes.toList)
    assertEquals(rows(result), rows(expected))
  }

  test("takes every option, whoever computes the aggregates") {
    val options = CubeOptions("shop", "qty").partitionColumns("day").allLabel("ALL").maxDimensions(1)
    val chosen = options.groupingSet().groupingSet("shop").groupingSet("shop", "qty")
    val counts = Seq((null, 1L, 10L), ("1", 1L, 10L), ("2", 1L, 10L), ("ALL", 3L, 30L))
    val expected = for ((shop, id, n) <- counts; day <- Seq("0", "1")) yield Row(shop, "ALL", day, id, n)
    for ((aggregate, native) <- Seq("count(*) n" -> true, "bigint(size(collect_list(qty))) n" -> false)) {
      val result = Cube.cube(sales, chosen, aggregate)
      assertEquals((isNative(result), result.columns.toList), (native, List("shop", "qty", "day", "grouping_id", "n")))
      assertEquals(rows(result), expected.toList.sortBy(_.toString))
    }
  }

  test("Spark's aggregates have one grand total, with or without rows") {
    def totals(table: DataFrame) = rows(Cube.cube(table, CubeOptions("shop").groupingSet(), "median(qty)"))
    assertEquals((totals(sales), totals(sales.limit(0))), (List(Row(null, 1L, 3.0)), List(Row(null, 1L, null))))
  }

  test("refuses too many groupings") {
    val wide = spark.range(1).selectExpr(Seq.tabulate(30)(n => s"id d$n"): _*)
    val error = intercept[IllegalArgumentException](Cube.cube(wide, CubeOptions(wide.columns.toSeq: _*), "count(*)"))
    assert(error.getMessage.contains("1073741824 groupings"))
  }
}

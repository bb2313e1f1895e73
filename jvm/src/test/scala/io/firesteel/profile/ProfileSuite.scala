package io.firesteel.profile

import scala.concurrent.duration.{Duration, DurationInt}

import org.apache.spark.sql.Row

import io.firesteel.LocalSpark.spark

class ProfileSuite extends munit.FunSuite {
  override val munitTimeout: Duration = 5.minutes

  private def orders = spark.range(12).selectExpr("id % 2 = 0 even", "array(id, NULL) xs")

  test("describes each leaf") {
    val result = Profile.analyze(orders)
    assert(result.queryExecution.executedPlan.toString.contains("FiresteelProfileScan"))
    assertEquals(
      result.collect().toList,
      List(Row(0, "even", "BOOLEAN", 12L, 2L, 0L, "false", "true"), Row(1, "xs!", "LONG", 24L, 12L, 12L, "0", "11"))
    )
  }

  test("describes each group") {
    val result = Profile.analyze(orders, Array("even"), "of").select("of.even", "column_name", "count_distinct", "max")
    assertEquals(result.collect().toList, List(Row(false, "xs!", 6L, "11"), Row(true, "xs!", 6L, "10")))
  }
}

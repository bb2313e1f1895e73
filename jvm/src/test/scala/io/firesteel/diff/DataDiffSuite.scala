package io.firesteel.diff

import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.Files
import java.time.Duration

import scala.concurrent.duration.DurationInt

import io.firesteel.LocalSpark.spark

class DataDiffSuite extends munit.FunSuite {
  override val munitTimeout: scala.concurrent.duration.Duration = 5.minutes

  private def before =
    spark.range(100).selectExpr("id", "id % 4 shop", "array(named_struct('sku', 'a', 'qty', id)) items")
  private def after =
    spark
      .range(1, 102)
      .selectExpr("id", "id % 4 shop", "array(named_struct('sku', 'a', 'qty', if(id % 4 = 1, id + 2, id))) items")

  test("counts, rows and findings") {
    val result = DataDiff.compareDataframes(before, after, "id", "items!.sku")
    assertEquals(result.diffStats, DiffStats(102, 74, 25, 100, 101, 1, 2))
    assertEquals(result.diffStatsShards.keys.toList, List("", "items!"))
    assertEquals((result.isOk, result.sameSchema, result.sameData), (false, true, false))
    assertEquals((result.changedColumns, result.changedFields), (Map("items" -> 25L), Map("items!.qty" -> 25L)))
    assertEquals(result.onlyInLeft().collect().toList, before.where("id = 0").collect().toList)
    assertEquals(result.onlyInRight("items!").count(), 2L)
    assert(result.changedRows().queryExecution.executedPlan.toString.contains("FiresteelDiffOutput"))
    assertEquals(result.changes().where("key.id = 5").first().getAs[String]("path"), "items[sku=a].qty")
    assertEquals(result.duplicateKeys().count(), 0L)
    assertEquals(result.breakdown("shop").collect().map(_.getAs[Long]("changed")).toList, List(0L, 25L, 0L, 0L))
    assertEquals(result.diffDfShards("items!").count(), 102L)
    assertEquals(result.getDiffPerColDf(1).count(), 4L)
    assertEquals(result.topPerColStateDf.where("state = 'changed'").count(), 25L)
    intercept[IllegalArgumentException](result.getDiffPerColDf(-1))
    assertEquals(result.method, "single_task")
    assertEquals(result.findings().map(_.kind).toList, List("changed_where", "offset"))
    result.close()
    intercept[IllegalStateException](result.changes())
  }

  test("every option") {
    val left = spark.sql("SELECT 1 id, 1.0D a, 100 r, timestamp_seconds(0) t, ' A' s, array(1, 2) xs, 1 old, 1 noise")
    val right =
      spark.sql("SELECT 1 id, 1.01D a, 101 r, timestamp_seconds(1.5) t, 'a' s, array(2, 1) xs, 1 new, 2 noise")
    val mapped = DiffOptions().joinCols("id").columnMapping("old", "new")
    assertEquals(DataDiff.compareDataframes(left, right, mapped).changedColumns.size, 6)
    val numbers = mapped.absTol(0.01, "a").relTol(0.01, "r").timeTol(Duration.ofMillis(1500))
    val result = DataDiff.compareDataframes(
      left,
      right,
      numbers.ignoreCase().ignoreWhitespace("s").ignoreArrayOrder().ignoreColumns("noise")
    )
    assert(result.isOk)
    assertEquals(result.toleratedFields.keySet, Set("a", "r", "t"))
  }

  test("a key is inferred unless one, or none, is given") {
    assertEquals(DataDiff.compareDataframes(before, after).joinCols.toList, List("id"))
    assertEquals(DataDiff.compareDataframes(before, after, DiffOptions().joinCols()).diffStats.onlyInLeft, 26L)
  }

  test("reports") {
    val result = DataDiff.compareDataframes(before, after.withColumnRenamed("shop", "store"), "id")
    assertEquals(
      result.schemaDiffResult.fields.map(_.change).toList,
      List("unchanged", "removed", "added", "unchanged")
    )
    assertEquals(DiffReport.fromJson(result.toJson()).toText(), result.report().toText())
    val page = Files.createTempDirectory("firesteel").resolve("report.html")
    result.exportToHtml(page.toString, "Orders", DiffFormatOptions().withMaskColumns("items"))
    assert(new String(Files.readAllBytes(page), UTF_8).contains("Orders"))
    result.exportToJson(page.toString)
    assertEquals(new String(Files.readAllBytes(page), UTF_8), result.toJson(DiffFormatOptions()))
    intercept[IllegalArgumentException](DiffFormatOptions().withTopValues(-1))
    Seq(page, page.getParent).foreach(Files.delete)
    val failure = intercept[AssertionError](DataDiff.assertDataframesEqual(before, after))
    assert(failure.getMessage.contains("actual vs expected"))
  }

  test("a missing key suggests near names") {
    val error = intercept[IllegalArgumentException](DataDiff.compareDataframes(before, after, "shp"))
    assert(error.getMessage.contains("Did you mean `shop`"))
  }
}

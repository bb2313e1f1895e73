package io.firesteel.nested

import java.nio.file.Files

import scala.concurrent.duration.DurationInt

import org.apache.spark.sql.functions.{col, lit, upper}
import org.apache.spark.sql.types.{DataType, StringType}
import org.apache.spark.sql.{Column, DataFrame}

import io.firesteel.LocalSpark.spark
import io.firesteel.Transformations

class NestedSuite extends munit.FunSuite {
  override val munitTimeout: scala.concurrent.duration.Duration = 5.minutes

  private lazy val orders = {
    val path = Files.createTempDirectory("orders").resolve("data").toString
    val item = "named_struct('sku', 'a', 'qty', 2, 'rates', array(3, NULL, 1))"
    spark.sql(s"SELECT 1 id, array($item, NULL) items, named_struct('m', map('k', 'v')) s").write.parquet(path)
    spark.read.parquet(path)
  }

  private def text(df: DataFrame): String = df.toJSON.collect().mkString("\n").replace("\"", "")

  /** The text of the rows, which both engines must agree on. */
  private def onBothEngines(build: => DataFrame): String = {
    val texts = Seq("spark", "native").map { engine =>
      spark.conf.set(Engine.Setting, engine)
      try {
        val df = build
        if (engine == "native") assert(df.queryExecution.executedPlan.toString.contains("FiresteelNested"))
        text(df)
      } finally spark.conf.unset(Engine.Setting)
    }
    assertEquals(texts.last, texts.head)
    texts.head
  }

  test("edits by path") {
    val edits = FieldEdits.empty
      .set("items!.rates!", (item: Column, rate: Column) => rate * item("qty"))
      .set("items!.sku", (item: Column) => upper(item("sku")))
      .set("items!.order", col("id"))
    assertEquals(
      onBothEngines(Nested.dropFields(Nested.withFields(orders, edits), "s", "items!.qty")),
      "{id:1,items:[{sku:A,rates:[6,null,2],order:1},null]}"
    )
    val selected = Nested.select(orders, FieldEdits.empty.keep("items!.qty").keep("s.m%value"))
    assertEquals(
      text(Nested.renameFields(selected, Map("items!.qty" -> "n", "s.m" -> "a.b"))),
      "{items:[{n:2},null],s:{a.b:{k:v}}}"
    )
    assert(Nested.explainEngine(selected).contains("smaller than"))
  }

  test("lists and unnests fields") {
    assertEquals(Nested.fields(orders).mkString(" "), "id items!.sku items!.qty items!.rates! s.m%key s.m%value")
    assert(Nested.schemaString(orders).contains(" |-- items!.qty: integer (nullable = true)\n"))
    assertEquals(text(Nested.unnestField(orders, "items!.sku", "id")), "{id:1,items!.sku:a}\n{id:1}")
    assertEquals(Nested.unnestAllFields(orders, "id").keys.toList, List("", "items!", "items!.rates!", "s.m%"))
  }

  test("sums over paths") {
    val total = NestedFunctions.aggregate("items!.qty", lit(100), (sum, _) => sum + 1)
    assertEquals(text(orders.select(total.as("n"))), "{n:102}")
    assertEquals(
      onBothEngines(
        orders.select(NestedFunctions.sum("items!.rates!").as("s"), NestedFunctions.average("items!.rates!").as("a"))
      ),
      "{s:4,a:2.0}"
    )
  }

  test("transformations by schema") {
    val shout = (column: Column, kind: DataType) => if (kind == StringType) Some(upper(column)) else None
    assertEquals(
      onBothEngines(
        Transformations.sortAllArrays(
          Transformations.convertAllMapsToArrays(Transformations.transformAllFields(orders, shout))
        )
      ),
      "{id:1,items:[null,{sku:A,qty:2,rates:[null,1,3]}],s:{m:[{key:K,value:V}]}}"
    )
    val flat = Transformations.flatten(orders, "__")
    assertEquals(
      Transformations.transformAllFieldNames(flat, _.toUpperCase).columns.toList,
      List("ID", "ITEMS", "S__M")
    )
    assertEquals(text(Transformations.unflatten(flat, "__")), text(orders))
    val (left, right) = Transformations.harmonizeDataFrames(orders, spark.sql("SELECT 2 other, 1.5D id"))
    assertEquals((text(left), text(right)), ("{id:1.0}", "{id:1.5}"))
  }

  test("mistakes name the path") {
    val error = intercept[IllegalArgumentException](Nested.dropFields(orders, "items!.skew"))
    assert(error.getMessage.contains("Did you mean `items!.sku`"))
    intercept[IllegalArgumentException](Nested.withFields(orders, FieldEdits.empty.set("id", (x: Column) => x)))
  }
}

package io.firesteel.nested

import org.apache.spark.sql.{Column, DataFrame, SparkSession}

import io.firesteel.job.Json

/** What classic PySpark needs of the jar for nested data. */
final class NestedHost(spark: SparkSession) {

  /** Builds the parts of a projection of `frame` in which none of the user's Python functions has a say. */
  def builder(frame: DataFrame): RecipeBuilder = new RecipeBuilder(frame)

  /** See `Engine.offer`. */
  def offer(frame: DataFrame): Unit = Engine.offer(frame)

  /** The sum or average of an array. */
  def total(values: Column, average: Boolean): Column = ArrayTotal.of(spark, values, average)

  /** See [[Nested.explainEngine]]. */
  def explain(frame: DataFrame): String = NestedStrategy.explain(frame)
}

/** `Recipes` for PySpark, in which every Column costs several calls to the JVM. Recipes come as JSON. */
final class RecipeBuilder private[nested] (frame: DataFrame) {
  private val recipes = new Recipes(Recipes.Hooks(), frame.schema)

  /** Gives a variable its value. */
  def bind(id: Int, value: Column): Unit = recipes.variables(id) = value

  /** The Column of a recipe. */
  def column(recipe: String): Column = recipes.column(Json.parse(recipe))

  /** The frame after a projection. */
  def project(projection: String): DataFrame = recipes.project(frame, Json.parse(projection))
}

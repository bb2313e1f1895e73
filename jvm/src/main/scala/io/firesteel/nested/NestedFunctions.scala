package io.firesteel.nested

import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{Column, SparkSession, functions}

/** Columns that combine, for each row, all the values at a repeated path such as `items!.taxes!.rate`. */
object NestedFunctions {

  /** All the values at a path as one array. Inner arrays that are NULL add nothing. */
  def values(path: String): Column = gather(path, None)

  /** The same, for a path that starts inside `startingLevel`, such as an array's element. */
  def values(path: String, startingLevel: Column): Column = gather(path, Some(startingLevel))

  /** Folds the values with `merge`, starting once from `initialValue`. */
  def aggregate(path: String, initialValue: Column, merge: (Column, Column) => Column): Column =
    functions.aggregate(values(path), initialValue, merge)

  /** The same, with `start` applied to each value first, and `finish` to the result. */
  def aggregate(
      path: String,
      initialValue: Column,
      merge: (Column, Column) => Column,
      start: Column => Column,
      finish: Column => Column
  ): Column =
    functions.aggregate(values(path), initialValue, (state, value) => merge(state, start(value)), finish)

  /** The sum, in the type of SQL's `sum`. NULLs are skipped: no values give 0, and only NULLs give NULL. */
  def sum(path: String): Column = total(values(path), average = false)

  /** The same, for a path that starts inside `startingLevel`. */
  def sum(path: String, startingLevel: Column): Column = total(values(path, startingLevel), average = false)

  /** The mean of the values that are not NULL, as a double. */
  def average(path: String): Column = total(values(path), average = true)

  /** The same, for a path that starts inside `startingLevel`. */
  def average(path: String, startingLevel: Column): Column = total(values(path, startingLevel), average = true)

  private def total(values: Column, average: Boolean): Column = ArrayTotal.of(SparkSession.active, values, average)

  private def gather(path: String, start: Option[Column]): Column = {
    val recipe = Planning.ask("gather", Map("path" -> path, "relative" -> start.nonEmpty)).get("value")
    new Recipes(Recipes.Hooks(start.toSeq.map(column => (_: Seq[Column]) => column)), new StructType).column(recipe)
  }
}

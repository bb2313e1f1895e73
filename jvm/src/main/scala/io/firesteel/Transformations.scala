package io.firesteel

import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.{Column, DataFrame}

import io.firesteel.job.Json.Fields
import io.firesteel.nested.{Planning, Recipes}

/** Transformations that follow a DataFrame's schema to any depth. NULL structs, arrays and maps stay NULL. */
object Transformations {

  /** Turns the members of structs into columns named `parent.member`. Arrays and maps are not entered. */
  def flatten(df: DataFrame): DataFrame = flatten(df, ".")

  /** The same, with another separator between the names. */
  def flatten(df: DataFrame, structSeparator: String): DataFrame = reshape(df, "flatten", structSeparator, None)

  /** The same, with a boolean member named `presenceMarker` that tells a NULL struct from a struct of NULLs. */
  def flatten(df: DataFrame, structSeparator: String, presenceMarker: String): DataFrame =
    reshape(df, "flatten", structSeparator, Option(presenceMarker))

  /** Builds structs from columns named `parent.member`. A struct whose members are all NULL is NULL. */
  def unflatten(df: DataFrame): DataFrame = unflatten(df, ".")

  /** The same, with another separator between the names. */
  def unflatten(df: DataFrame, separator: String): DataFrame = reshape(df, "unflatten", separator, None)

  /** The same, but a struct that has a member named `presenceMarker` is there exactly where that member is true. */
  def unflatten(df: DataFrame, separator: String, presenceMarker: String): DataFrame =
    reshape(df, "unflatten", separator, Option(presenceMarker))

  /** Calls `transformation` on every field, children first, with its original type. `None` leaves a field alone. */
  def transformAllFields(df: DataFrame, transformation: (Column, DataType) => Option[Column]): DataFrame =
    Planning.transform(df, "rewrite" -> "visit", Recipes.Hooks(visit = transformation))

  /** Renames every column and struct member. */
  def transformAllFieldNames(df: DataFrame, transformation: String => String): DataFrame = {
    val names = Planning.fields(df).flatMap(_.optional("name")).map(_.asText).distinct
    Planning.transform(df, "rename_all" -> names.map(name => name -> transformation(name)).toMap)
  }

  /** Turns every map into an array of `key` and `value` structs, in stored order. */
  def convertAllMapsToArrays(df: DataFrame): DataFrame = Planning.transform(df, "rewrite" -> "maps_to_arrays")

  /** Sorts every array, innermost first: ascending, with NULLs first. An array that holds a map cannot be sorted. */
  def sortAllArrays(df: DataFrame): DataFrame = Planning.transform(df, "rewrite" -> "sort_arrays")

  /** Collapses arrays of arrays to one level, skipping inner arrays that are NULL. */
  def flattenAllArrays(df: DataFrame): DataFrame = Planning.transform(df, "rewrite" -> "flatten_arrays")

  /**
   * Both DataFrames with the leaves that they share, in the left one's order and widened to one type. Maps become
   * arrays of entries.
   */
  def harmonizeDataFrames(left: DataFrame, right: DataFrame): (DataFrame, DataFrame) =
    harmonizeDataFrames(left, right, keepMissingColumns = false)

  /** The same. With `keepMissingColumns`, each side also keeps the leaves that only it has. */
  def harmonizeDataFrames(left: DataFrame, right: DataFrame, keepMissingColumns: Boolean): (DataFrame, DataFrame) = {
    val (first, second) = (convertAllMapsToArrays(left), convertAllMapsToArrays(right))
    def side(own: DataFrame, other: DataFrame, isLeft: Boolean) = {
      val options = Map("other" -> Planning.schemaOf(other), "is_left" -> isLeft, "keep_missing" -> keepMissingColumns)
      Planning.transform(own, "harmonize" -> options)
    }
    (side(first, second, isLeft = true), side(second, first, isLeft = false))
  }

  private def reshape(df: DataFrame, operation: String, separator: String, marker: Option[String]): DataFrame =
    Planning.transform(df, operation -> Map("separator" -> separator, "presence_marker" -> marker))
}

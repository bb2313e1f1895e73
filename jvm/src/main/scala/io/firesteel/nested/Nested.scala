package io.firesteel.nested

import scala.annotation.varargs
import scala.collection.immutable.ListMap

import org.apache.spark.sql.{Column, DataFrame}

import io.firesteel.job.Json.Fields

/**
 * Reads and edits fields at any depth by path: `a.b` is a struct's member, `a!` an array's element, and `m%key` and
 * `m%value` are a map's parts. A path that does not fit the schema is an IllegalArgumentException.
 */
object Nested {

  /** The path of every leaf, in schema order. */
  def fields(df: DataFrame): Array[String] = fields(df, keepNonLeafFields = false)

  /** The same. With `keepNonLeafFields`, each struct, array and map comes before its contents. */
  def fields(df: DataFrame, keepNonLeafFields: Boolean): Array[String] =
    Planning.fields(df).filter(keepNonLeafFields || _.get("is_leaf").asBoolean).map(_.text("path")).toArray

  /** One line for each leaf, with its path and type, and whether it or anything around it can be NULL. */
  def schemaString(df: DataFrame): String = {
    val leaves = Planning.fields(df).filter(_.get("is_leaf").asBoolean)
    leaves
      .map(leaf => s" |-- ${leaf.text("path")}: ${leaf.text("type_name")} (nullable = ${leaf.text("nullable")})\n")
      .mkString("root\n", "", "")
  }

  /** Prints [[schemaString]]. */
  def printSchema(df: DataFrame): Unit = println(schemaString(df))

  /** Only the given paths, nested as the paths say, in the order of their first mention. */
  def select(df: DataFrame, fields: FieldEdits): DataFrame = edit(df, "select", fields)

  /** Replaces the given paths in place, adds new ones last in their struct, and leaves all else as it is. */
  def withFields(df: DataFrame, fields: FieldEdits): DataFrame = edit(df, "with_fields", fields)

  /** Removes columns and struct members. */
  @varargs def dropFields(df: DataFrame, paths: String*): DataFrame = Planning.transform(df, "drop_fields" -> paths)

  /** Gives the field at each path a new name. All paths refer to the old names. */
  def renameFields(df: DataFrame, names: Map[String, String]): DataFrame =
    Planning.transform(df, "rename_fields" -> names.toSeq.map { case (path, name) => Seq(path, name) })

  /** The same, for Java. */
  def renameFields(df: DataFrame, names: java.util.Map[String, String]): DataFrame =
    renameFields(df, names.keySet.toArray(Array.empty[String]).map(path => path -> names.get(path)).toMap)

  /** One row for each value at `path`: the kept paths, and then a column named as the path. */
  @varargs def unnestField(df: DataFrame, path: String, keepColumns: String*): DataFrame =
    unnestField(df, path, false, keepColumns: _*)

  /** The same. With `outer`, a NULL or empty array gives a row with NULL, where it would give none. */
  @varargs def unnestField(df: DataFrame, path: String, outer: Boolean, keepColumns: String*): DataFrame =
    unnest(df, Some(path), outer, keepColumns).head._2

  /** A flat DataFrame for each level: `""` for the row, `a!` for an array's elements, and `m%` for a map's entries. */
  @varargs def unnestAllFields(df: DataFrame, keepColumns: String*): Map[String, DataFrame] =
    unnestAllFields(df, false, keepColumns: _*)

  /** The same. With `outer`, a NULL or empty array gives a row with NULLs, where it would give none. */
  @varargs def unnestAllFields(df: DataFrame, outer: Boolean, keepColumns: String*): Map[String, DataFrame] =
    ListMap(unnest(df, None, outer, keepColumns): _*)

  /** Says which engine runs each of firesteel's transformations in a query, and why. */
  def explainEngine(df: DataFrame): String = NestedStrategy.explain(df)

  private def edit(df: DataFrame, operation: String, fields: FieldEdits): DataFrame = {
    val assignments = fields.entries.map { case (path, value) =>
      Map[String, Any]("path" -> path, "given" -> value.nonEmpty)
    }
    val values = fields.entries.map(entry => (elements: Seq[Column]) => entry._2.get(elements))
    Planning.transform(df, operation -> assignments, Recipes.Hooks(values))
  }

  private def unnest(df: DataFrame, path: Option[String], outer: Boolean, keep: Seq[String]) =
    Planning.outputs(df, "unnest" -> Map("path" -> path, "keep" -> keep, "outer" -> outer), Recipes.Hooks())
}

package io.firesteel.profile

import scala.annotation.varargs

import org.apache.spark.sql.{DataFrame, Dataset}

import io.firesteel.job.Job

/** Describes every field of a table, in one scan. */
object Profile {

  /**
   * A lazy DataFrame with a row for each leaf, through structs, arrays and maps: `column_number`, `column_name`,
   * `column_type`, `count`, the exact `count_distinct`, `count_null`, `min` and `max`.
   *
   * With `groupBy` there is a row for each leaf and group, and the group comes first, as a struct named `group`.
   *
   * @throws IllegalArgumentException if a path is unknown or cannot be grouped by, or a type is not supported
   */
  @varargs def analyze(table: Dataset[_], groupBy: String*): DataFrame = analyze(table, groupBy.toArray, "group")

  /** The same, with the group's struct under another name. */
  def analyze(table: Dataset[_], groupBy: Array[String], groupAlias: String): DataFrame = {
    val job = new Job(table.toDF())
    job.frames(job.start("cube", "profile", Map("group_by" -> groupBy, "group_alias" -> groupAlias))).head
  }
}

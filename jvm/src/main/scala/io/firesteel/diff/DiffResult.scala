package io.firesteel.diff

import java.nio.charset.StandardCharsets.UTF_8

import scala.annotation.varargs
import scala.collection.immutable.ListMap
import scala.collection.mutable

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.sql.{DataFrame, SparkSession}

import io.firesteel.job.Json.Fields
import io.firesteel.job.{HadoopFiles, Job}

/** The counts of rows, or of the elements of one keyed array. */
final case class DiffStats(
    total: Long,
    noChange: Long,
    changed: Long,
    inLeft: Long,
    inRight: Long,
    onlyInLeft: Long,
    onlyInRight: Long
)

/** A field of either schema. `change` is unchanged, moved, retyped, incomparable, added or removed. */
final case class SchemaField(path: String, leftType: Option[String], rightType: Option[String], change: String)

/** How the schemas differ. `diffStr` is a unified diff of `path TYPE` lines, and `nbCols` the left side's columns. */
final case class SchemaDiffResult(sameSchema: Boolean, diffStr: String, nbCols: Int, fields: Seq[SchemaField])

/** The outcome of [[DataDiff.compareDataframes]]. Its counts are at hand, and its DataFrames read the rows it holds. */
final class DiffResult private[diff] (job: Job, spark: SparkSession, reply: JsonNode) extends AutoCloseable {
  private val summary = reply.get("value")
  private val reports = mutable.Map.empty[DiffFormatOptions, DiffReport]
  @volatile private var isClosed = false

  /** Both [[sameSchema]] and [[sameData]]. */
  def isOk: Boolean = summary.get("is_ok").asBoolean

  /** Names, types and order agree. Nullability does not count. */
  def sameSchema: Boolean = summary.get("same_schema").asBoolean

  /** No row is changed or one-sided, and no column is one-sided or incomparable. */
  def sameData: Boolean = summary.get("same_data").asBoolean

  /** The key that was used, given or inferred. Empty if there was none. */
  def joinCols: Seq[String] = summary.texts("join_cols")

  /** How the schemas differ. */
  def schemaDiffResult: SchemaDiffResult = {
    val schema = summary.get("schema")
    val fields = schema.items("fields").map { field =>
      SchemaField(
        field.text("path"),
        field.optional("left_type").map(_.asText),
        field.optional("right_type").map(_.asText),
        field.text("change")
      )
    }
    SchemaDiffResult(sameSchema, schema.text("diff_str"), schema.get("nb_cols").asInt, fields)
  }

  /** The counts of rows under `""`, and of each keyed array's elements under a path such as `items!`. */
  def diffStatsShards: Map[String, DiffStats] = ListMap(summary.items("levels").map { level =>
    def n(name: String) = level.get(name).asLong
    level.text("path") -> DiffStats(
      n("total"),
      n("no_change"),
      n("changed"),
      n("in_left"),
      n("in_right"),
      n("only_in_left"),
      n("only_in_right")
    )
  }: _*)

  /** The counts of rows. */
  def diffStats: DiffStats = diffStatsShards("")

  /** Paired rows that differ, by top-level column. Columns without a difference are left out. */
  def changedColumns: Map[String, Long] = summary.counts("changed_columns")

  /** Paired rows that differ, by the path of the leaf. */
  def changedFields: Map[String, Long] = summary.counts("changed_fields")

  /** Paired rows that differ only within the tolerance, by the path of the leaf. */
  def toleratedFields: Map[String, Long] = summary.counts("tolerated_fields")

  /** How the differing rows were found: `fingerprint`, `one_pass` or `single_task`. */
  def method: String = summary.text("method")

  /** The left side's rows that have no partner. */
  def onlyInLeft(): DataFrame = onlyInLeft("")

  /** The elements of a keyed array, such as `items!`, that only the left side has, with their parents' keys. */
  def onlyInLeft(level: String): DataFrame = frame("only_in", "side" -> "left", "level" -> level)

  /** The right side's rows that have no partner. */
  def onlyInRight(): DataFrame = onlyInRight("")

  /** The elements of a keyed array, such as `items!`, that only the right side has, with their parents' keys. */
  def onlyInRight(level: String): DataFrame = frame("only_in", "side" -> "right", "level" -> level)

  /** The pairs that differ: `left` and `right` structs, and `changed_fields`. */
  def changedRows(): DataFrame = frame("changed_rows")

  /** A row for each changed leaf: `key`, `path`, `kind`, `left_value` and `right_value`. */
  def changes(): DataFrame = frame("changes")

  /** The keys that repeat on either side, with `left_count` and `right_count`. It reads the keys again. */
  def duplicateKeys(): DataFrame = frame("duplicate_keys")

  /** The counts of rows and of changed fields for each value of these columns. It reads them again. */
  @varargs def breakdown(by: String*): DataFrame = frame("breakdown", "by" -> by)

  /** For each level, every row or element with both sides of each field. It compares the tables again. */
  def diffDfShards: Map[String, DataFrame] = ListMap(diffStatsShards.keys.toSeq.zip(job.frames(ask("shards"))): _*)

  /** A row for each field, with its counts and its most frequent values in each state. It compares the tables again. */
  def getDiffPerColDf(maxNbRowsPerColState: Int): DataFrame = {
    require(maxNbRowsPerColState >= 0, "maxNbRowsPerColState must be zero or more")
    frame("per_column", "top_values" -> maxNbRowsPerColState)
  }

  /** Each distinct value of each field in each state, with its count and rank. It compares the tables again. */
  def topPerColStateDf: DataFrame = frame("top_values")

  /** Where and how the tables differ, most telling first. The first call may read the tables once more. */
  def findings(): Seq[Finding] = report().findings

  /** The report with the default format. */
  def report(): DiffReport = report(DiffFormatOptions())

  /** The findings, counts, frequent changes and sample rows. It is computed once for each format. */
  def report(format: DiffFormatOptions): DiffReport = reports.synchronized {
    def compute = ask(
      "report",
      "top_values" -> format.nbTopValuesKeptPerColumn,
      "left_alias" -> format.leftDfAlias,
      "right_alias" -> format.rightDfAlias,
      "mask_columns" -> format.maskColumns
    )
    reports.getOrElseUpdate(format, new DiffReport(compute.text("value")))
  }

  /** Prints the text report. */
  def display(): Unit = display(showExamples = false)

  /** Prints the text report, with sample rows if asked. */
  def display(showExamples: Boolean, format: DiffFormatOptions = DiffFormatOptions()): Unit =
    println(report(format).toText(showExamples))

  /** The report as versioned JSON. */
  def toJson(): String = report().toJson

  /** The same, in a format. */
  def toJson(format: DiffFormatOptions): String = report(format).toJson

  /** Writes the HTML report to any Hadoop URI, replacing what is there, and gives the full URI. */
  def exportToHtml(outputFilePath: String): String = exportToHtml(outputFilePath, null, DiffFormatOptions())

  /** The same, with a title and a format. */
  def exportToHtml(outputFilePath: String, title: String, format: DiffFormatOptions): String =
    write(outputFilePath, report(format).toHtml(title))

  /** Writes the JSON report as `exportToHtml` writes the page. */
  def exportToJson(outputFilePath: String): String = write(outputFilePath, toJson())

  /** The same, in a format. */
  def exportToJson(outputFilePath: String, format: DiffFormatOptions): String = write(outputFilePath, toJson(format))

  /** Frees the rows that the result holds. The counts, and reports already made, remain. */
  override def close(): Unit = {
    isClosed = true
    job.close()
  }

  override def toString: String = s"DiffResult(isOk=$isOk, $diffStats)"

  private def write(location: String, text: String) = new HadoopFiles(spark).write(location, text.getBytes(UTF_8))

  private def frame(question: String, arguments: (String, Any)*): DataFrame =
    job.frames(ask(question, arguments: _*)).head

  private def ask(question: String, arguments: (String, Any)*): JsonNode = {
    if (isClosed) throw new IllegalStateException("This DiffResult is closed")
    job.send(
      Map("diff" -> Map("ask" -> Map("state" -> reply.text("state"), "question" -> Map(question -> arguments.toMap))))
    )
  }
}

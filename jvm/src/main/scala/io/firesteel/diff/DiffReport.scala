package io.firesteel.diff

import scala.annotation.varargs

import io.firesteel.job.Json.Fields
import io.firesteel.job.{Job, Json}

/** What a report shows. The values of the `maskColumns` appear nowhere in it. */
final case class DiffFormatOptions(
    nbTopValuesKeptPerColumn: Int = 10,
    leftDfAlias: String = "left",
    rightDfAlias: String = "right",
    maskColumns: Seq[String] = Nil
) {
  require(nbTopValuesKeptPerColumn >= 0, "nbTopValuesKeptPerColumn must be zero or more")

  /** The defaults, for Java. */
  def this() = this(nbTopValuesKeptPerColumn = 10)

  /** A copy that lists this many frequent values for each field. */
  def withTopValues(count: Int): DiffFormatOptions = copy(nbTopValuesKeptPerColumn = count)

  /** A copy that calls the tables by these names. */
  def withAliases(left: String, right: String): DiffFormatOptions = copy(leftDfAlias = left, rightDfAlias = right)

  /** A copy that hides the values at these paths. */
  @varargs def withMaskColumns(paths: String*): DiffFormatOptions = copy(maskColumns = paths)
}

/** A short, true statement about where or how the tables differ. It holds for `count` of `total` rows or values. */
final case class Finding(
    category: String,
    kind: String,
    field: Option[String],
    text: String,
    count: Long,
    total: Long
) {
  override def toString: String = text
}

/** A diff's report, which needs neither Spark nor the tables any more. */
final class DiffReport private[diff] (json: String) {

  /** The findings, most telling first. */
  def findings: Seq[Finding] = Json.parse(json).items("findings").map { found =>
    val field = found.optional("field").map(_.asText)
    Finding(
      found.text("category"),
      found.text("kind"),
      field,
      found.text("text"),
      found.get("count").asLong,
      found.get("total").asLong
    )
  }

  /** Versioned JSON, which [[DiffReport.fromJson]] opens in every later release. */
  def toJson: String = json

  /** For terminals and logs. */
  def toText(showExamples: Boolean = false): String =
    DiffReport.render(json, Map("text" -> Map("show_examples" -> showExamples)))

  /** One page that needs no network. A null title means "left vs right", by their aliases. */
  def toHtml(title: String = null): String = DiffReport.render(json, Map("html" -> Map("title" -> title)))
}

object DiffReport {

  /** Opens a stored JSON report. */
  def fromJson(json: String): DiffReport = new DiffReport(render(json, "json"))

  private def render(json: String, form: Any): String =
    Job.call(Json.write(Map("render" -> Map("report" -> json, "form" -> form)))).text("value")
}

package io.firesteel.diff

import java.math.BigDecimal
import java.time.Duration

import scala.annotation.varargs

/**
 * How to compare. Each method gives a changed copy; start from `DiffOptions()`, or `DiffOptions.create()` in Java.
 *
 * Paths name the left side's fields. Tolerances and `ignore` options apply to values, never to keys. Where a method
 * takes paths and is given none, it applies to every field.
 */
final class DiffOptions private (
    key: Option[Seq[String]],
    paths: Map[String, Seq[String]],
    byPath: Map[String, Map[String, String]]
) {

  /** The key. `items!.sku` keys an array. No paths means no key; if this is never called, a key is inferred. */
  @varargs def joinCols(paths: String*): DiffOptions = new DiffOptions(Some(paths), this.paths, byPath)

  /** Leaves fields out, on both sides. */
  @varargs def ignoreColumns(paths: String*): DiffOptions = adding("ignore_columns", paths)

  /** Compares a left field with a right one of another name. */
  def columnMapping(left: String, right: String): DiffOptions = setting("column_mapping", Seq(left), right)

  /** Accepts numbers for which `|l - r| <= absTol + relTol * max(|l|, |r|)`. */
  @varargs def absTol(tolerance: Double, paths: String*): DiffOptions =
    setting("abs_tol", orAll(paths), tolerance.toString)

  /** See [[absTol]]. */
  @varargs def relTol(tolerance: Double, paths: String*): DiffOptions =
    setting("rel_tol", orAll(paths), tolerance.toString)

  /** Accepts dates, timestamps and times that are at most this far apart. */
  @varargs def timeTol(tolerance: Duration, paths: String*): DiffOptions = {
    val seconds = BigDecimal.valueOf(tolerance.getSeconds).add(BigDecimal.valueOf(tolerance.getNano.toLong, 9))
    setting("time_tol", orAll(paths), seconds.stripTrailingZeros.toPlainString)
  }

  /** Compares strings without regard to case. */
  @varargs def ignoreCase(paths: String*): DiffOptions = adding("ignore_case", orAll(paths))

  /** Trims strings, and collapses runs of whitespace in them. */
  @varargs def ignoreWhitespace(paths: String*): DiffOptions = adding("ignore_whitespace", orAll(paths))

  /** Compares arrays as multisets. */
  @varargs def ignoreArrayOrder(paths: String*): DiffOptions = adding("ignore_array_order", orAll(paths))

  private def orAll(paths: Seq[String]) = if (paths.isEmpty) Seq("") else paths

  private def adding(option: String, more: Seq[String]) =
    new DiffOptions(key, paths.updated(option, paths.getOrElse(option, Nil) ++ more), byPath)

  private def setting(option: String, on: Seq[String], value: String) =
    new DiffOptions(
      key,
      paths,
      byPath.updated(option, byPath.getOrElse(option, Map.empty[String, String]) ++ on.map(_ -> value))
    )

  /** As `Options` in `diff/options.rs`, which has the defaults. */
  private[diff] def toJson: Map[String, Any] = Map[String, Any]("join_cols" -> key) ++ paths ++ byPath
}

object DiffOptions {

  /** An inferred key and exact comparison. */
  def apply(): DiffOptions = new DiffOptions(None, Map.empty, Map.empty)

  /** `apply`, for Java. */
  def create(): DiffOptions = apply()
}

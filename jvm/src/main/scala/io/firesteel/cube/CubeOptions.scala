package io.firesteel.cube

import scala.annotation.varargs

/** What to group by. Each method gives a changed copy; start from `CubeOptions(dimensions)`, or `create` in Java. */
final class CubeOptions private (
    private[cube] val dimensions: Seq[String],
    private[cube] val partitions: Seq[String],
    sets: Option[Seq[Seq[String]]],
    most: Option[Int],
    label: Option[String]
) {

  /** Columns that every grouping has. */
  @varargs def partitionColumns(names: String*): CubeOptions = new CubeOptions(dimensions, names, sets, most, label)

  /** Adds a grouping by these dimensions; none is the grand total. If this is never called, there are all 2^n^. */
  @varargs def groupingSet(names: String*): CubeOptions =
    new CubeOptions(dimensions, partitions, Some(sets.getOrElse(Nil) :+ names), most, label)

  /** Keeps only the groupings by at most this many dimensions. */
  def maxDimensions(count: Int): CubeOptions = new CubeOptions(dimensions, partitions, sets, Some(count), label)

  /** Makes the dimensions strings, which hold this label in place of NULL where they are switched off. */
  def allLabel(text: String): CubeOptions = new CubeOptions(dimensions, partitions, sets, most, Some(text))

  /** As `Options` in `cube/start.rs`. */
  private[cube] def toJson: Map[String, Any] =
    Map(
      "dimensions" -> dimensions,
      "partition_columns" -> partitions,
      "sets" -> sets,
      "max_dimensions" -> most,
      "all_label" -> label
    )
}

object CubeOptions {

  /** Every grouping by these dimensions, which are names of columns or of struct members. */
  def apply(dimensions: String*): CubeOptions = new CubeOptions(dimensions, Nil, None, None, None)

  /** `apply`, for Java. */
  @varargs def create(dimensions: String*): CubeOptions = apply(dimensions: _*)
}

package io.firesteel.diff

import scala.annotation.varargs

import org.apache.spark.sql.{Dataset, Row}

import io.firesteel.job.Job

/**
 * Compares tables.
 *
 * {{{
 * val result = DataDiff.compareDataframes(before, after, "id")
 * result.display()
 * }}}
 */
object DataDiff {

  /** Compares two tables on a key, exactly. With no key given, one is inferred. */
  @varargs def compareDataframes(left: Dataset[_], right: Dataset[_], joinCols: String*): DiffResult =
    compareDataframes(left, right, if (joinCols.isEmpty) DiffOptions() else DiffOptions().joinCols(joinCols: _*))

  /**
   * Compares two tables. The Spark jobs run now; close the result to free the rows that it holds.
   *
   * @throws IllegalArgumentException if a path is unknown, a key cannot be compared or an option has a bad value
   */
  def compareDataframes(left: Dataset[_], right: Dataset[_], options: DiffOptions): DiffResult = {
    val (leftRows, rightRows): (Dataset[Row], Dataset[Row]) = (left.toDF(), right.toDF())
    val job = new Job(leftRows, rightRows)
    new DiffResult(job, leftRows.sparkSession, job.start("diff", "start", options.toJson))
  }

  /**
   * Throws an AssertionError with the text report unless the tables have the same schema and the same rows.
   *
   * The report hides the values of `maskColumns`.
   */
  @varargs def assertDataframesEqual(
      actual: Dataset[_],
      expected: Dataset[_],
      options: DiffOptions,
      maskColumns: String*
  ): Unit = {
    val result = compareDataframes(actual, expected, options)
    try
      if (!result.isOk) {
        val report =
          result.report(DiffFormatOptions().withAliases("actual", "expected").withMaskColumns(maskColumns: _*))
        throw new AssertionError(report.toText(showExamples = true))
      }
    finally result.close()
  }

  /** The same, with an inferred key and exact comparison. */
  def assertDataframesEqual(actual: Dataset[_], expected: Dataset[_]): Unit =
    assertDataframesEqual(actual, expected, DiffOptions())
}

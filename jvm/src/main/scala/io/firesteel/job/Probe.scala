package io.firesteel.job

import java.util.Collections

import org.apache.spark.sql.SparkSession

import io.firesteel.arrow.VectorMemory
import io.firesteel.execution.Internals

/**
 * Throws if this jar cannot link against the running Spark, as a vendor may have changed its internals.
 *
 * It plans a stage and reaches for the arrays of a vector, on the driver, and runs no job. Classic PySpark calls it.
 */
final class Probe(spark: SparkSession) {
  // A strategy that cannot link would break every query of the session that it joined.
  private val scratch = Internals.cloneSession(spark)
  private val runner = new StepRunner(scratch, Collections.singletonList(scratch.range(1).toDF()))
  private val stage = Map(
    "name" -> "Probe",
    "spec" -> "",
    "schema" -> Json.parse(scratch.range(1).schema.json),
    "indeterminate" -> true,
    "growth" -> 1
  )
  private val plan = Map("op" -> "stage", "stage" -> stage, "input" -> Map("op" -> "input", "index" -> 0))

  runner.frame(Json.write(plan)).queryExecution.toRdd.partitions
  VectorMemory.checkAccess()
}

package io.firesteel.nested

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.sql.DataFrame

import io.firesteel.job.Json.Fields
import io.firesteel.job.{Job, Json}

/** Asks Rust how to carry out an operation, and applies the projections that it plans. See `nested/mod.rs`. */
private[firesteel] object Planning {

  def ask(request: String, arguments: Map[String, Any]): JsonNode =
    Job.call(Json.write(Map("nested" -> Map(request -> arguments))))

  def schemaOf(df: DataFrame): JsonNode = Json.parse(df.schema.json)

  def fields(df: DataFrame): Seq[JsonNode] = ask("fields", Map("schema" -> schemaOf(df))).items("value")

  def transform(df: DataFrame, operation: (String, Any), hooks: Recipes.Hooks = Recipes.Hooks()): DataFrame =
    outputs(df, operation, hooks).head._2

  /** Each DataFrame of the result, under the name of its level. */
  def outputs(df: DataFrame, operation: (String, Any), hooks: Recipes.Hooks): Seq[(String, DataFrame)] = {
    val caseSensitive = df.sparkSession.conf.get("spark.sql.caseSensitive").toBoolean
    val request = Map("schema" -> schemaOf(df), "case_sensitive" -> caseSensitive, "operation" -> Map(operation))
    ask("plan", request).items("value").map { output =>
      val result = output.items("steps").foldLeft(df)(new Recipes(hooks, df.schema).project)
      if (output.get("rebuilds").asBoolean && (result ne df)) Engine.offer(result)
      output.text("level") -> result
    }
  }
}

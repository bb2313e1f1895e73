package io.firesteel.nested

import scala.collection.immutable.ListMap
import scala.collection.mutable

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.sql.functions._
import org.apache.spark.sql.types._
import org.apache.spark.sql.{Column, DataFrame}

import io.firesteel.job.Json
import io.firesteel.job.Json.Fields

/** Turns Rust's recipes into Columns. `nested/plan/recipe.rs` says what each one means. */
private[firesteel] final class Recipes(hooks: Recipes.Hooks, schema: StructType) {
  val variables: mutable.Map[Int, Column] = mutable.Map.empty

  /** How many fields the user's function has changed so far. */
  private var changes = 0

  def project(df: DataFrame, projection: JsonNode): DataFrame = {
    val keepsOthers = projection.get("keeps_others").asBoolean
    val columns = projection.items("columns").flatMap { recipe =>
      val before = changes
      val column = named(recipe)
      val isUntouched = recipe.get("value").text("op") == "visit" && changes == before
      if (keepsOthers && isUntouched) None else Some(recipe.text("name") -> column)
    }
    val input = projection.optional("rename_input").fold(df)(_ => df.toDF(projection.texts("rename_input"): _*))
    if (!keepsOthers) input.select(columns.map(_._2): _*)
    else if (columns.isEmpty) input
    else input.withColumns(ListMap(columns: _*))
  }

  private def named(recipe: JsonNode): Column = {
    val (value, name, metadata) = (column(recipe.get("value")), recipe.text("name"), recipe.get("metadata"))
    if (metadata.isEmpty) value.as(name) else value.as(name, Metadata.fromJson(Json.write(metadata)))
  }

  def column(recipe: JsonNode): Column = {
    def part(name: String) = column(recipe.get(name))
    def bind(value: Column) = {
      variables(recipe.get("id").asInt) = value
      part("body")
    }
    recipe.text("op") match {
      case "column" => col(recipe.text("quoted"))
      case "variable" => variables(recipe.get("id").asInt)
      case "let" => bind(part("value"))
      case "member" => part("of").getField(recipe.text("name"))
      case "call" => call_function(recipe.text("function"), recipe.items("arguments").map(column): _*)
      case "given" => hooks.values(recipe.get("index").asInt)(recipe.items("elements").map(column))
      case "cast" =>
        val to = recipe.get("to")
        if (to.isTextual) part("of").cast(to.asText)
        else part("of").cast(DataType.fromJson(Json.write(to)).asInstanceOf[StructType].head.dataType)
      case "struct" =>
        val before = changes
        val built = struct(recipe.items("members").map(named): _*)
        recipe.optional("unvisited").filter(_ => changes == before).map(column).getOrElse {
          recipe.optional("present").fold(built)(present => when(column(present), built))
        }
      case "update" =>
        val set =
          recipe.items("set").foldLeft(part("of"))((all, one) => all.withField(one.get(0).asText, column(one.get(1))))
        if (recipe.get("drop").isEmpty) set else set.dropFields(recipe.texts("drop"): _*)
      case "each" =>
        val container = part("of")
        val before = changes
        val built = recipe.text("function") match {
          case "transform" => transform(container, (element: Column) => bind(element))
          case "filter" => filter(container, (element: Column) => bind(element))
          case "transform_keys" => transform_keys(container, (key, _) => bind(key))
          case "transform_values" => transform_values(container, (_, value) => bind(value))
        }
        if (recipe.get("optional").asBoolean && changes == before) container else built
      case "visit" =>
        val field = part("of")
        val changed = Option(
          hooks.visit(field, recipe.items("route").map(_.asInt).foldLeft[DataType](schema)(child))
        ).flatten
        changes += changed.size
        changed.getOrElse(field)
    }
  }

  private def child(parent: DataType, position: Int): DataType = parent match {
    case array: ArrayType => array.elementType
    case map: MapType => if (position == 0) map.keyType else map.valueType
    case other => other.asInstanceOf[StructType](position).dataType
  }
}

private[firesteel] object Recipes {

  /** The user's part: new values, given the elements around them, and a function for every field. */
  final case class Hooks(
      values: Seq[Seq[Column] => Column] = Nil,
      visit: (Column, DataType) => Option[Column] = (_, _) => None
  )
}

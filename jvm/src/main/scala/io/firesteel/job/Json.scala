package io.firesteel.job

import com.fasterxml.jackson.core.StreamReadConstraints
import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import com.fasterxml.jackson.module.scala.DefaultScalaModule

/** JSON for talking to Rust, with the Jackson that Spark ships. */
private[firesteel] object Json {
  private lazy val mapper = {
    val created = new ObjectMapper().registerModule(DefaultScalaModule)
    // A job's state and a report each travel as one string, which for a wide table can be long.
    created.getFactory.setStreamReadConstraints(StreamReadConstraints.builder().maxStringLength(Int.MaxValue).build())
    created
  }

  def parse(text: String): JsonNode = mapper.readTree(text)

  /** Writes maps, sequences, options, numbers, strings and parsed JSON. */
  def write(value: Any): String = mapper.writeValueAsString(value)

  implicit final class Fields(private val node: JsonNode) extends AnyVal {
    def text(name: String): String = node.get(name).asText

    def optional(name: String): Option[JsonNode] = Option(node.get(name)).filterNot(_.isNull)

    def items(name: String): Seq[JsonNode] = Vector.tabulate(node.get(name).size)(node.get(name).get(_))

    def texts(name: String): Seq[String] = items(name).map(_.asText)

    /** An object of counts, in its own order. */
    def counts(name: String): Map[String, Long] = {
      val names = node.get(name).fieldNames()
      val entries = Seq.fill(node.get(name).size)(names.next()).map(key => key -> node.get(name).get(key).asLong)
      scala.collection.immutable.ListMap(entries: _*)
    }
  }
}

package io.firesteel.job

import java.util.Arrays

import scala.annotation.tailrec

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.sql.DataFrame

import io.firesteel.bridge.NativeLibrary
import io.firesteel.job.Json.Fields

/** A conversation with Rust about some DataFrames: it answers with steps until it has the result. */
private[firesteel] final class Job(inputs: DataFrame*) extends AutoCloseable {
  private val runner = new StepRunner(inputs.head.sparkSession, Arrays.asList(inputs: _*))

  /** Sends a feature's first request, which also describes the inputs and the session. Gives the last reply. */
  def start(feature: String, request: String, options: Map[String, Any]): JsonNode = {
    val described = Json.parse(runner.describe())
    val arguments =
      Map("tables" -> described.get("tables"), "session" -> described.get("session"), "options" -> options)
    try send(Map(feature -> Map(request -> arguments)))
    catch {
      case failure: Throwable =>
        close()
        throw failure
    }
  }

  def send(request: Map[String, Any]): JsonNode = converse(Json.write(request), Array.emptyByteArray)

  def frames(reply: JsonNode): Seq[DataFrame] = reply.items("frames").map(runner.frame(_))

  override def close(): Unit = runner.close()

  @tailrec private def converse(request: String, blocks: Array[Byte]): JsonNode = {
    val reply = Job.call(request, blocks)
    val collected = Array.concat(reply.items("steps").map(runner.run(_)): _*)
    reply.optional("next") match {
      case Some(next) => converse(next.asText, collected)
      case None => reply
    }
  }
}

private[firesteel] object Job {

  /** One request and its reply. The user's mistakes are IllegalArgumentExceptions. */
  def call(request: String, blocks: Array[Byte] = Array.emptyByteArray): JsonNode = {
    val reply = Json.parse(NativeLibrary.call(request, blocks))
    reply.optional("error").foreach { error =>
      val message = error.text("message")
      throw if (error.text("kind") == "failure") new IllegalStateException(message)
      else new IllegalArgumentException(message)
    }
    reply
  }
}

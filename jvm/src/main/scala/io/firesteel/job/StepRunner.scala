package io.firesteel.job

import scala.collection.concurrent.TrieMap

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.util.DateTimeUtils
import org.apache.spark.sql.functions.{col, expr}
import org.apache.spark.sql.types.{BinaryType, DataType, IntegerType, StructType}
import org.apache.spark.sql.{DataFrame, Row, SparkSession}
import org.apache.spark.storage.StorageLevel

import io.firesteel.execution.{Executor, HeldNode, Internals, Scans, SplitInput, Stage, StageNode, StageStrategy, Wave}
import io.firesteel.job.Json.Fields

/**
 * Runs the steps that Rust plans, with ordinary Spark, and holds what they keep. See `job.rs` for their meaning.
 *
 * Classic PySpark calls it too, so it speaks JSON and JDK types.
 */
final class StepRunner(spark: SparkSession, inputs: java.util.List[DataFrame]) extends AutoCloseable {
  import StepRunner._

  private val tables = Seq.tabulate(inputs.size)(inputs.get)
  private val held = TrieMap.empty[String, RDD[InternalRow]]
  private val shuffles = TrieMap.empty[String, RDD[InternalRow]]
  private val broadcasts = TrieMap.empty[String, Broadcast[Array[Byte]]]

  /** What the steps read. A job without steps is lazy, and reads its tables as they are when its result is used. */
  @volatile private var pinned: Option[Seq[DataFrame]] = None
  private val splitInputs = TrieMap.empty[JsonNode, SplitInput]

  StageStrategy.register(spark)

  /** The `tables` and the `session` that a job's first request tells Rust about. */
  def describe(): String = {
    val conf = spark.sessionState.conf
    // Checked here, so that a bad value fails on the driver and by name.
    Executor.poolBytes(conf, spark.sparkContext)
    val described = tables.map { table =>
      if (table.isStreaming)
        throw new IllegalArgumentException("firesteel cannot read a streaming DataFrame; use it in foreachBatch")
      Map(
        "schema" -> Json.parse(table.schema.json),
        "rereadable" -> Scans.isRereadable(table),
        "bytes" -> Scans.sourceBytes(table)
      )
    }
    val session = Map(
      "case_sensitive" -> conf.caseSensitiveAnalysis,
      "ansi" -> conf.ansiEnabled,
      "time_zone" -> DateTimeUtils.getZoneId(conf.sessionLocalTimeZone).normalized().getId,
      "parallelism" -> spark.sparkContext.defaultParallelism,
      "shuffle_partitions" -> conf.numShufflePartitions,
      "settings" -> conf.getAllConfs.filter { case (name, _) => name.startsWith("spark.firesteel.") }
    )
    Json.write(Map("tables" -> described, "session" -> session))
  }

  /** Runs one step, and gives the blocks that it collected. */
  def run(step: String): Array[Byte] = run(Json.parse(step))

  /** The DataFrame of a plan. */
  def frame(plan: String): DataFrame = frame(Json.parse(plan))

  /** Frees all that the steps kept. */
  override def close(): Unit = (held.keySet ++ broadcasts.keySet).foreach(release)

  private[firesteel] def run(step: JsonNode): Array[Byte] = step.text("step") match {
    case "collect" => execute(step)((_, rows) => blocksOf(rows))
    case "materialise" if held.contains(step.text("name")) => Array.emptyByteArray
    case "materialise" =>
      execute(step) { (_, rows) =>
        val kept = rows.map(_.copy()).setName(step.text("description")).persist(StorageLevel.MEMORY_AND_DISK)
        if (!step.get("recomputable").asBoolean) kept.localCheckpoint()
        // Held only once it is whole, so that a cancelled step can be run again.
        try {
          val forDriver = blocksOf(kept.filter(_.getInt(0) == ForDriver))
          held(step.text("name")) = kept
          forDriver
        } finally if (!held.get(step.text("name")).contains(kept)) kept.unpersist(blocking = false)
      }
    case "shuffle" =>
      execute(step) { (exchange, rows) =>
        shuffles(step.text("name")) = rows
        // Adaptive execution has run the map side by now. Without it, any job on the result does.
        if (Internals.shuffledBytes(exchange) == 0)
          spark.sparkContext.runJob(rows, (_: Iterator[InternalRow]) => (), rows.partitions.indices.take(1))
        val tasks = Internals.shuffledBytes(exchange) / MinTaskBytes + 1
        held(step.text("name")) = if (tasks < rows.getNumPartitions) rows.coalesce(tasks.toInt) else rows
        Array.emptyByteArray
      }
    case "broadcast" =>
      broadcasts(step.text("name")) = spark.sparkContext.broadcast(execute(step)((_, rows) => blocksOf(rows)))
      Array.emptyByteArray
    case "release" =>
      release(step.text("name"))
      Array.emptyByteArray
  }

  private[firesteel] def frame(plan: JsonNode): DataFrame = {
    def input = frame(plan.get("input"))
    def columns(name: String) = plan.texts(name).map(expr)
    plan.text("op") match {
      case "input" => pinned.getOrElse(tables)(plan.get("index").asInt)
      case "one_row" => spark.createDataFrame(java.util.Arrays.asList(Row.empty), new StructType)
      case "rename" => input.toDF(plan.texts("names"): _*)
      case "project" => input.select(columns("columns"): _*)
      case "filter" => input.where(plan.text("condition"))
      case "aggregate" =>
        input.groupBy(columns("keys"): _*).agg(columns("aggregates").head, columns("aggregates").tail: _*)
      case "sort" => input.orderBy(columns("columns"): _*)
      case "union" => plan.items("inputs").map(frame).reduce(_ union _)
      case "exchange" => input.repartition(plan.get("partitions").asInt, col("bucket"))
      case "gather" => input.coalesce(1)
      case "stage" => staged(input, plan.get("stage"), plan.get("input"))
      case "held" =>
        val name = plan.text("name")
        Internals.frame(spark, HeldNode(name, held(name), Internals.attributes(BlockSchema)))
    }
  }

  private def staged(input: DataFrame, plan: JsonNode, inputPlan: JsonNode): DataFrame = {
    def split = splitInputs.getOrElseUpdate(inputPlan, new SplitInput)
    val stage = Stage(
      plan.text("name"),
      plan.text("spec"),
      plan.optional("broadcast").map(name => broadcasts(name.asText)),
      plan.optional("partitions").map(some => Wave(some.get("sample").asInt, some.get("rest").asBoolean, split)),
      plan.get("indeterminate").asBoolean
    )
    val output = Internals.attributes(DataType.fromJson(Json.write(plan.get("schema"))).asInstanceOf[StructType])
    val child = input.queryExecution.analyzed
    Internals.frame(spark, StageNode(stage, child.output, output, child, plan.get("growth").asLong))
  }

  private def execute(step: JsonNode)(jobs: (DataFrame, RDD[InternalRow]) => Array[Byte]): Array[Byte] = {
    val (context, description) = (spark.sparkContext, step.text("description"))
    val users = context.getLocalProperty(JobDescription)
    context.setJobDescription(Option(users).fold(description)(text => s"$text: $description"))
    try {
      synchronized(if (pinned.isEmpty) pinned = Some(tables.map(Scans.atOneVersion)))
      val blocks = frame(step.get("plan"))
      Internals.execute(blocks, description)(jobs(blocks, _))
    } finally context.setJobDescription(users)
  }

  private def release(name: String): Unit = if (!spark.sparkContext.isStopped) {
    held.remove(name).filter(_.getStorageLevel != StorageLevel.NONE).foreach(_.unpersist(blocking = false))
    shuffles.remove(name).foreach(Internals.removeShuffle)
    // Not destroyed: a frame that outlives the result can still be computed from it.
    broadcasts.remove(name).foreach(_.unpersist(blocking = false))
  }
}

private object StepRunner {
  private val BlockSchema = new StructType().add("bucket", IntegerType).add("block", BinaryType)
  private val JobDescription = "spark.job.description"
  private final val ForDriver = -1

  /** Less work than this does not pay for scheduling a task. */
  private final val MinTaskBytes = 2L << 20

  private def blocksOf(rows: RDD[InternalRow]): Array[Byte] = Array.concat(rows.map(_.getBinary(1)).collect().toSeq: _*)
}

package io.firesteel.execution

import java.lang.reflect.InvocationTargetException

import org.apache.spark.ShuffleDependency
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.execution.adaptive.{AdaptiveSparkPlanExec, AdaptiveSparkPlanHelper}
import org.apache.spark.sql.execution.columnar.InMemoryRelation
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{DataFrame, SparkSession}

/** The calls that Spark keeps private, or moves between versions. */
private[firesteel] object Internals extends AdaptiveSparkPlanHelper {

  def invoke(target: AnyRef, name: String, arguments: AnyRef*): AnyRef = {
    val method = target.getClass.getMethods.find(m => m.getName == name && m.getParameterCount == arguments.length)
    try method.getOrElse(throw new NoSuchMethodError(s"${target.getClass.getName}.$name")).invoke(target, arguments: _*)
    catch { case wrapped: InvocationTargetException => throw wrapped.getCause }
  }

  def frame(spark: SparkSession, plan: LogicalPlan): DataFrame = {
    // The class is `sql.Dataset` in Spark 3 and `sql.classic.Dataset` in Spark 4: beside the session's, in both.
    val name = spark.getClass.getPackage.getName + ".Dataset$"
    val companion = Class.forName(name, true, spark.getClass.getClassLoader).getField("MODULE$").get(null)
    invoke(companion, "ofRows", spark, plan).asInstanceOf[DataFrame]
  }

  def cloneSession(spark: SparkSession): SparkSession = invoke(spark, "cloneSession").asInstanceOf[SparkSession]

  /** The logical plan that fills a cache. Spark 3.5 keeps it only as a tag on the physical one. */
  def cachedPlan(cached: InMemoryRelation): Option[LogicalPlan] = cached.cachedPlan match {
    case adaptive: AdaptiveSparkPlanExec => Some(adaptive.context.qe.optimizedPlan)
    case physical => physical.collectFirst { case node if node.logicalLink.nonEmpty => node.logicalLink.get }
  }

  def attributes(schema: StructType): Seq[Attribute] = DataTypeUtils.toAttributes(schema)

  /** Runs jobs on a frame's rows as one query, so that its plan and metrics show in the SQL tab. */
  def execute[T](frame: DataFrame, name: String)(jobs: RDD[InternalRow] => T): T =
    SQLExecution.withNewExecutionId(frame.queryExecution, Some(name))(jobs(frame.queryExecution.toRdd))

  /** The bytes that a frame's last shuffle has written so far. */
  def shuffledBytes(frame: DataFrame): Long =
    collectFirst(frame.queryExecution.executedPlan) { case shuffle: ShuffleExchangeLike =>
      shuffle.runtimeStatistics.sizeInBytes.toLong
    }.getOrElse(0L)

  /** Deletes the files of the shuffle that `rows` reads, and leaves alone any shuffles of the user's behind it. */
  def removeShuffle(rows: RDD[_]): Unit = rows.dependencies.foreach {
    case shuffle: ShuffleDependency[_, _, _] =>
      invoke(rows.sparkContext, "cleaner").asInstanceOf[Option[AnyRef]].foreach { cleaner =>
        invoke(cleaner, "doCleanupShuffle", Int.box(shuffle.shuffleId), Boolean.box(false))
      }
    case narrow => removeShuffle(narrow.rdd)
  }
}

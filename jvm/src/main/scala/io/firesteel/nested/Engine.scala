package io.firesteel.nested

import java.util.Locale

import scala.util.Try

import org.apache.spark.sql.catalyst.expressions.{Alias, Expression, IsNotNull}
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.types.{ArrayType, MapType, StructType}
import org.apache.spark.sql.{DataFrame, SparkSession}

/** The choice of engine, and the marks by which firesteel knows its own projections after Spark has optimised them. */
private[firesteel] object Engine {
  val Setting = "spark.firesteel.nested.engine"

  /** A tag follows its node through the optimiser, and unlike a wrapper it hides nothing from it. */
  private val Mark = new TreeNodeTag[Boolean]("firesteel.nested")
  private val Guard = new TreeNodeTag[Boolean]("firesteel.guard")

  def chosen(spark: SparkSession): String = spark.conf.get(Setting, "auto").toLowerCase(Locale.ROOT) match {
    case known @ ("auto" | "spark" | "native") => known
    case other => throw new IllegalArgumentException(s"""$Setting is "$other": use auto, spark or native""")
  }

  /** Lets the native engine take over the nested values that a frame's last projection rebuilds. */
  def offer(frame: DataFrame): Unit = if (chosen(frame.sparkSession) != "spark" && !frame.isStreaming) {
    NestedStrategy.register(frame.sparkSession)
    GuardedFilters.register(frame.sparkSession)
    frame.queryExecution.analyzed.expressions.foreach(_.foreach {
      case guard: IsNotNull => guard.setTagValue(Guard, true)
      case node =>
        if (node.children.nonEmpty && !node.isInstanceOf[Alias] && isNested(node)) node.setTagValue(Mark, true)
    })
  }

  /** Whether firesteel built this very node. */
  def isOwn(node: Expression): Boolean =
    node.isInstanceOf[ArrayTotal] || node.children.nonEmpty && node.getTagValue(Mark).nonEmpty

  def isMarked(expression: Expression): Boolean = expression.exists(isOwn)

  def isGuard(node: Expression): Boolean = node.getTagValue(Guard).nonEmpty

  /** Some nodes, such as the parts of a `withField` or of a window, have no type. */
  private def isNested(node: Expression): Boolean = Try(node.dataType).toOption.exists {
    case _: StructType | _: ArrayType | _: MapType => true
    case _ => false
  }
}

package io.firesteel.nested

import scala.util.Try

import org.apache.spark.network.util.JavaUtils
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.plans.logical.{Filter, LogicalPlan, Project}
import org.apache.spark.sql.execution.{ProjectExec, SparkPlan, SparkStrategy}
import org.apache.spark.sql.types.{ArrayType, MapType}
import org.apache.spark.sql.{DataFrame, SparkSession}

import io.firesteel.execution.{NestedExec, Scans, StageNode, StageStrategy}
import io.firesteel.job.Json.Fields

/**
 * Swaps the projections that firesteel built for the native engine, where that is exact and faster.
 *
 * It runs after the optimiser, so filters and pruning have already reached the scan.
 */
private[firesteel] object NestedStrategy extends SparkStrategy {
  private val MinBytesSetting = "spark.firesteel.nested.minBytes"

  /** Below this, planning and opening the stage cost more than it saves. */
  private val DefaultMinBytes = "4m"

  /** `notes` are the reasons for the columns that Spark computes all the same. */
  private final case class Native(plan: SparkPlan, notes: Seq[String])

  /** The part of a column that the engine computes, and the `rest` that Spark does. A `note` says why there is none. */
  private final case class Share(native: Option[NamedExpression], rest: NamedExpression, note: Option[String])

  def register(spark: SparkSession): Unit = spark.experimental.synchronized {
    if (!spark.experimental.extraStrategies.contains(this)) spark.experimental.extraStrategies :+= this
  }

  override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case project: Project if isMarked(project) && !project.isStreaming => planned(project, feedsStage = false).toSeq
    case _ => Nil
  }

  /** The native plan for the input of one of firesteel's stages, if that input is a nested transformation. */
  def feeding(plan: LogicalPlan): Option[SparkPlan] =
    Some(plan)
      .collect { case project: Project if stacked(project).exists(isMarked) => project }
      .flatMap(planned(_, feedsStage = true))

  def explain(frame: DataFrame): String = {
    val spark = frame.sparkSession
    val plan = frame.queryExecution.optimizedPlan
    val feeders = plan.collect { case stage: StageNode => stacked(stage.child) }.flatten
    val verdicts = plan.collect {
      case project: Project if isMarked(project) =>
        val names = project.projectList.filter(Engine.isMarked).map(_.name).mkString(", ")
        decide(spark, project, feeders.exists(_ eq project)) match {
          case Left(reason) => s"$names: Spark. $reason."
          case Right(Native(_, Seq())) => s"$names: native."
          case Right(Native(_, notes)) => s"$names: native, except ${notes.mkString("; ")}."
        }
    }
    if (verdicts.nonEmpty) verdicts.mkString("\n")
    else if (Engine.chosen(spark) == "spark") s"Spark. ${Engine.Setting} is spark."
    else "Spark. The query holds no nested value that firesteel rebuilds."
  }

  private def isMarked(project: Project): Boolean = project.projectList.exists(Engine.isMarked)

  /** A projection and those right under it, which Spark leaves apart when merging would repeat work. */
  private def stacked(plan: LogicalPlan): List[Project] = plan match {
    case project: Project => project :: stacked(project.child)
    case _ => Nil
  }

  private def planned(project: Project, feedsStage: Boolean): Option[SparkPlan] =
    SparkSession.getActiveSession.flatMap { spark =>
      decide(spark, project, feedsStage) match {
        case Right(native) => Some(native.plan)
        case Left(reason) if Engine.chosen(spark) == "native" && !feedsStage =>
          throw new IllegalArgumentException(
            s"${Engine.Setting} is native, but the native engine cannot run this. $reason"
          )
        case Left(_) => None
      }
    }

  private def decide(spark: SparkSession, top: Project, feedsStage: Boolean): Either[String, Native] =
    Engine.chosen(spark) match {
      case "spark" => Left(s"${Engine.Setting} is spark")
      case "native" => build(spark, top, isForced = true)
      case _ =>
        try slowness(spark, stacked(top), feedsStage).toLeft(()).flatMap(_ => build(spark, top, isForced = false))
        catch { case error: LinkageError => Left(s"The native engine cannot be loaded here: $error") }
    }

  /** Why Spark would be at least as fast. */
  private def slowness(spark: SparkSession, projects: List[Project], feedsStage: Boolean): Option[String] = {
    val setting = spark.conf.get(MinBytesSetting, DefaultMinBytes)
    val minBytes = Try(JavaUtils.byteStringAsBytes(setting)).getOrElse {
      throw new IllegalArgumentException(s"""$MinBytesSetting is "$setting": use a size such as 4m""")
    }
    def walksElements = projects
      .flatMap(_.projectList)
      .exists(_.exists {
        case _: LambdaFunction | _: SortArray | _: Flatten | _: MapEntries | _: ArrayTotal => true
        case cast: Cast => cast.dataType.isInstanceOf[ArrayType] || cast.dataType.isInstanceOf[MapType]
        case _ => false
      })
    Scans.parquetBytes(projects.last.child) match {
      case None => Some("The input is not a Parquet scan that yields batches")
      case _ if feedsStage => None
      case Some(bytes) if bytes < minBytes => Some(s"The input is smaller than $MinBytesSetting ($setting)")
      case _ if !walksElements => Some("It changes no array or map, and Spark's generated code is as fast on structs")
      case _ => None
    }
  }

  /** For each column, why Rust cannot compute it. */
  private def obstacles(expressions: Seq[Expression], input: LogicalPlan): Seq[Option[String]] = {
    val columns = BindReferences.bindReferences(expressions, input.output)
    try
      Planning
        .ask("check", Map("columns" -> columns.map(Describe(_))))
        .items("value")
        .map(Some(_).filterNot(_.isNull).map(_.asText))
    catch { case tooDeep: IllegalArgumentException => columns.map(_ => Some(tooDeep.getMessage)) }
  }

  private def build(spark: SparkSession, top: Project, isForced: Boolean): Either[String, Native] = {
    val shares = share(top)
    val native = shares.flatMap(_.native)
    val refused = shares.filter(_.native.isEmpty)
    // Spark computes the rest afterwards, from inputs that the engine passes along.
    val read = AttributeSet(refused.flatMap(_.rest.references))
    val passed = top.child.output.filter(read.contains).filterNot(native.contains)
    val blocker = refused.find { share =>
      !share.rest.deterministic ||
      share.rest.references.exists(input => Describe.foreignPart(input.dataType).nonEmpty) ||
      Engine.isMarked(share.rest) && (isForced || !native.exists(Engine.isMarked))
    }
    blocker.flatMap(_.note).toLeft(()).flatMap { _ =>
      val lower = stacked(top.child).takeWhile(below => obstacles(below.projectList, below.child).forall(_.isEmpty))
      val layers = lower.reverse.map(_.projectList) :+ (native ++ passed)
      source(spark, layers, (top :: lower).last.child, isForced).map { operator =>
        val rest = shares.map(_.rest)
        Native(if (rest == operator.output) operator else new ProjectExec(rest, operator), refused.flatMap(_.note))
      }
    }
  }

  /** Divides each column between the engine and Spark. */
  private def share(project: Project): Seq[Share] =
    project.projectList.zip(obstacles(project.projectList, project.child)).map {
      case (column, None) => Share(Some(column), column.toAttribute, None)
      case (column, Some(obstacle)) =>
        val whole = Share(None, column, Some(s"`${column.name}`: $obstacle"))
        wrapped(column).fold(whole) { value =>
          obstacles(Seq(value), project.child).head match {
            case Some(inner) => whole.copy(note = Some(s"`${column.name}`: $inner"))
            case None =>
              val computed = Alias(value, column.name)()
              val rest = column.transformDown { case node if node eq value => computed.toAttribute }
              Share(Some(computed), rest.asInstanceOf[NamedExpression], None)
          }
        }
    }

  /**
   * firesteel's value inside the calls that Spark merged into it, such as `to_json` or the formatting of `show`.
   *
   * Each call must have no other argument that varies, or it might not have asked for the value.
   */
  private def wrapped(expression: Expression): Option[Expression] = expression.children.filterNot(_.foldable) match {
    case _ if Engine.isOwn(expression) => Some(expression)
    case Seq(only) if !expression.nodeName.startsWith("Try") => wrapped(only)
    case _ => None
  }

  private def source(
      spark: SparkSession,
      layers: Seq[Seq[NamedExpression]],
      input: LogicalPlan,
      isForced: Boolean
  ): Either[String, NestedExec] = {
    def isScan(plan: LogicalPlan): Boolean = plan match {
      case filter: Filter => isScan(filter.child)
      case other => other.children.isEmpty
    }
    val needed = input.output.filter(AttributeSet(layers.head.flatMap(_.references)).contains)
    val scan = if (isScan(input)) StageStrategy.columnarSource(spark, needed, new Project(needed, input)) else None
    scan.filter(scan => scan.isColumnar && scan.columns == needed) match {
      case Some(scan) => Right(NestedExec(layers, scan.conditions, scan.plan))
      case None if isForced => Right(NestedExec(layers, Nil, planLater(input)))
      case None => Left("A filter or projection before it turns the scan's batches into rows")
    }
  }
}

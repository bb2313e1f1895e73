package io.firesteel.execution

import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.catalog.HiveTableRelation
import org.apache.spark.sql.catalyst.expressions.{Expression, PlanExpression, UserDefinedExpression}
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.trees.TreePattern
import org.apache.spark.sql.execution.WholeStageCodegenExec
import org.apache.spark.sql.execution.columnar.InMemoryRelation
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, LogicalRelation}

/** What firesteel can tell about an input from its logical plan. */
private[firesteel] object Scans {
  private val MaxFieldsSetting = "spark.sql.codegen.maxFields"
  private val DeltaLogIndex = "TahoeLogFileIndex"
  private val OffHeapSetting = "spark.sql.columnVector.offheap.enabled"

  /** Whether reading it again is cheap and gives the same rows. When in doubt, it is not. */
  def isRereadable(frame: DataFrame): Boolean = isRereadable(frame.queryExecution.withCachedData)

  private def isRereadable(plan: LogicalPlan): Boolean = plan match {
    case cached: InMemoryRelation => Internals.cachedPlan(cached).exists(repeats)
    case relation: LogicalRelation =>
      files(relation).map(_.fileFormat).exists(f => f.isInstanceOf[ParquetFileFormat] || f.isInstanceOf[OrcFileFormat])
    case _: LocalRelation | _: Range | _: OneRowRelation => true
    case _: Project | _: Filter | _: Union | _: SubqueryAlias | _: View | _: ResolvedHint =>
      plan.expressions.forall(isCheapAndStable) && plan.children.forall(isRereadable)
    case _ => false
  }

  /** A cache that loses a block computes it again, so its own plan must be deterministic. */
  private def repeats(plan: LogicalPlan): Boolean =
    plan.deterministic && !plan.containsAnyPattern(TreePattern.LIMIT, TreePattern.CURRENT_LIKE)

  private def isCheapAndStable(expression: Expression): Boolean =
    expression.deterministic && !expression.containsPattern(TreePattern.CURRENT_LIKE) && !expression.exists {
      case _: PlanExpression[_] | _: UserDefinedExpression => true
      case _ => false
    }

  /** The size of the sources that it reads, if they all have one and nothing multiplies their rows. */
  def sourceBytes(frame: DataFrame): Option[Long] = {
    val plan = frame.queryExecution.withCachedData
    val sizes = plan.collectLeaves().map {
      case leaf @ (_: LogicalRelation | _: InMemoryRelation | _: LocalRelation | _: Range | _: OneRowRelation |
          _: HiveTableRelation) =>
        scala.util.Try(leaf.stats.sizeInBytes).toOption.filter(_ < plan.conf.defaultSizeInBytes)
      case _ => None
    }
    val multiplies = plan.exists(node => node.isInstanceOf[Join] || node.isInstanceOf[Generate])
    if (multiplies || sizes.contains(None)) None else Some(sizes.flatten.sum).filter(_.isValidLong).map(_.toLong)
  }

  private def files(relation: LogicalRelation): Option[HadoopFsRelation] =
    Some(relation.relation).collect { case files: HadoopFsRelation => files }

  /** The frame with its Delta tables held at their current version, which Delta otherwise picks anew for each query. */
  def atOneVersion(frame: DataFrame): DataFrame = {
    val followsLog = frame.queryExecution.withCachedData.collectWithSubqueries { case relation: LogicalRelation =>
      files(relation).exists(_.location.getClass.getSimpleName == DeltaLogIndex)
    }
    if (!followsLog.contains(true)) frame
    else {
      // Delta's optimiser rule swaps the log for a list of files. A frame keeps its first plan, so this is a new one.
      val optimised = Internals.frame(frame.sparkSession, frame.queryExecution.analyzed).queryExecution.optimizedPlan
      Internals.frame(frame.sparkSession, optimised)
    }
  }

  def isFilteredScan(plan: LogicalPlan): Boolean = plan match {
    case _: Project | _: Filter => isFilteredScan(plan.children.head)
    case relation: LogicalRelation => files(relation).nonEmpty
    case _ => false
  }

  /** The size of the Parquet files under a plan that only filters them, if their batches can be copied in bulk. */
  def parquetBytes(plan: LogicalPlan): Option[BigInt] = plan match {
    case filter: Filter => parquetBytes(filter.child)
    case relation: LogicalRelation if plan.conf.parquetVectorizedReaderEnabled =>
      files(relation).filter(_.fileFormat.isInstanceOf[ParquetFileFormat]).map(_ => relation.stats.sizeInBytes)
    case _ => None
  }

  /**
   * Has file scans give vectors that can be copied in bulk: on the heap, and past 100 fields too. Spark would read those
   * as rows, because it could not generate code for their batches, but we need none.
   *
   * The scan gets a copy of the session with other settings, which leaves the user's own alone.
   */
  def widened(plan: LogicalPlan): LogicalPlan = plan match {
    case relation: LogicalRelation =>
      def isSlow(files: HadoopFsRelation) =
        plan.conf.offHeapColumnVectorEnabled || WholeStageCodegenExec.isTooManyFields(plan.conf, files.schema)
      files(relation).filter(isSlow).fold(plan) { files =>
        val session = Internals.cloneSession(files.sparkSession)
        session.conf.set(MaxFieldsSetting, Int.MaxValue.toLong)
        session.conf.set(OffHeapSetting, false)
        // Without an option that differs, Spark would take the copy for the original and keep that.
        val wide = files.copy(options = files.options + (MaxFieldsSetting -> "unlimited"))(session)
        relation.makeCopy(
          relation.productIterator.map(arg => if (arg == files) wide else arg.asInstanceOf[AnyRef]).toArray
        )
      }
    case _ => plan.mapChildren(widened)
  }
}

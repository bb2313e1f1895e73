package io.firesteel.nested

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.util.ArrayData
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

import io.firesteel.execution.Internals
import io.firesteel.job.Json

/**
 * Writes a bound Catalyst expression for Rust, which decides whether it can run it. See `engine/compile.rs`.
 *
 * Only accessors are used here, because constructors change between Spark's minor versions.
 */
private[firesteel] object Describe {
  private type Node = Map[String, Any]

  private val CatalystPackage = classOf[Expression].getPackage.getName
  private val SameValue = Set("Alias", "KnownNotNull", "KnownNullable", "KnownNotContainsNull")

  /** Rust refuses JSON that is nested much deeper. */
  private final val MaxDepth = 100

  def apply(expression: Expression): Map[String, Any] = describe(expression, 0)

  /** The first part of a type that the engine cannot hold: a collation, an interval, a VARIANT or a user's own. */
  def foreignPart(dataType: DataType): Option[DataType] = dataType match {
    case struct: StructType => struct.iterator.flatMap(field => foreignPart(field.dataType).iterator).find(_ => true)
    case array: ArrayType => foreignPart(array.elementType)
    case map: MapType => foreignPart(map.keyType).orElse(foreignPart(map.valueType))
    case string: StringType => Some(string).filter(_ != StringType)
    case decimal: DecimalType => Some(decimal).filter(_.scale < 0)
    case _: NumericType | BooleanType | BinaryType | NullType | DateType | TimestampType | TimestampNTZType => None
    case _: DayTimeIntervalType | _: YearMonthIntervalType => None
    case other => Some(other)
  }

  private def unsupported(reason: String): Node = Map("name" -> "Unsupported", "detail" -> reason)

  private def isNested(dataType: DataType): Boolean = dataType match {
    case _: StructType | _: ArrayType | _: MapType => true
    case _ => false
  }

  private def node(name: String, dataType: DataType, children: Seq[Node], detail: Any = null): Node = {
    val json = if (isNested(dataType) && name != "Literal") null else Json.parse(dataType.json)
    Map("name" -> name, "data_type" -> json, "children" -> children, "detail" -> detail)
  }

  private def describe(expression: Expression, depth: Int): Node = {
    val name = expression.getClass.getSimpleName
    def inner(child: Expression) = describe(child, depth + 1)
    def of(children: Seq[Expression], detail: Any) = node(name, expression.dataType, children.map(inner), detail)
    def having(detail: Any) = of(expression.children, detail)
    def mode = Internals.invoke(expression, "evalMode").toString
    def ansi(failOnError: Boolean) = if (failOnError) "ANSI" else "LEGACY"
    // A nested type is made of its children's, so it is enough to look at the leaves of the expression.
    val isSource = expression.isInstanceOf[BoundReference] || expression.isInstanceOf[Literal]
    val foreign = if (isSource || !isNested(expression.dataType)) foreignPart(expression.dataType) else None
    expression match {
      case _ if depth > MaxDepth => unsupported(s"The expression is more than $MaxDepth levels deep")
      case _ if foreign.nonEmpty => unsupported(s"The type ${foreign.get.sql} is not supported")
      case total: ArrayTotal => having(Map("average" -> total.average, "element" -> Json.parse(total.elementType.json)))
      case _ if expression.getClass.getPackage.getName != CatalystPackage => unsupported(s"$name is not supported")
      case _ if SameValue(name) => describe(expression.children.head, depth)
      case cast: Cast if isRenaming(cast.child.dataType, cast.dataType) => describe(cast.child, depth)
      case literal: Literal => constant(literal.value, literal.dataType)
      case reference: BoundReference => having(reference.ordinal)
      case variable: NamedLambdaVariable => having(variable.exprId.id)
      case member: GetStructField => having(member.ordinal)
      case member: GetArrayStructFields => having(member.ordinal)
      case struct: CreateNamedStruct => of(struct.valExprs, null)
      case size: Size => having(size.legacySizeOfNull)
      case minus: UnaryMinus => having(ansi(minus.failOnError))
      case abs: Abs => having(ansi(abs.failOnError))
      case _: Cast | _: Add | _: Subtract | _: Multiply | _: Divide | _: Remainder => having(mode)
      case sort: SortArray =>
        of(Seq(sort.base), Some(sort.ascendingOrder).collect { case order: Literal => order.value })
      case _ =>
        expression.children match {
          case Seq(container, lambda: LambdaFunction) =>
            of(Seq(container, lambda.function), lambda.arguments.map(_.exprId.id))
          case _ => having(null)
        }
    }
  }

  /** Whether a cast changes only names and nullability. */
  private def isRenaming(from: DataType, to: DataType): Boolean = (from, to) match {
    case (a: StructType, b: StructType) =>
      a.length == b.length && a.zip(b).forall(pair => isRenaming(pair._1.dataType, pair._2.dataType))
    case (a: ArrayType, b: ArrayType) => isRenaming(a.elementType, b.elementType)
    case (a: MapType, b: MapType) => isRenaming(a.keyType, b.keyType) && isRenaming(a.valueType, b.valueType)
    case _ => from == to
  }

  /** Numbers are written as text, and floats as their bits, so that JSON loses nothing. */
  private def constant(value: Any, dataType: DataType): Node = {
    def literal(detail: Any) = node("Literal", dataType, Nil, detail)
    (value, dataType) match {
      case (null | _: Boolean, _) => literal(value)
      case (_: Byte | _: Short | _: Int | _: Long, _) => literal(value.toString)
      case (number: Float, _) => literal(java.lang.Float.floatToRawIntBits(number).toString)
      case (number: Double, _) => literal(java.lang.Double.doubleToRawLongBits(number).toString)
      case (number: Decimal, decimal: DecimalType) =>
        literal(number.toJavaBigDecimal.setScale(decimal.scale).unscaledValue.toString)
      case (text: UTF8String, _) => literal(text.getBytes.toSeq)
      case (bytes: Array[Byte], _) => literal(bytes.toSeq)
      case (row: InternalRow, struct: StructType) =>
        node(
          "CreateNamedStruct",
          struct,
          struct.indices.map(i => constant(row.get(i, struct(i).dataType), struct(i).dataType))
        )
      case (array: ArrayData, arrayType: ArrayType) if array.numElements <= MaxConstantElements =>
        val elements =
          Seq.tabulate(array.numElements)(i => constant(array.get(i, arrayType.elementType), arrayType.elementType))
        if (elements.isEmpty) literal(Nil) else node("CreateArray", dataType, elements)
      case _ => unsupported(s"A constant of type ${dataType.sql} is not supported")
    }
  }

  /** Each element is copied to every row, where Spark shares the array. */
  private final val MaxConstantElements = 32
}

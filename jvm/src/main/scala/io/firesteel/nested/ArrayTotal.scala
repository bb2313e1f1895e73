package io.firesteel.nested

import java.math.BigDecimal

import org.apache.spark.sql.catalyst.analysis.TypeCheckResult
import org.apache.spark.sql.catalyst.expressions.codegen.{CodeGenerator, CodegenContext, ExprCode}
import org.apache.spark.sql.catalyst.expressions.{Expression, UnaryExpression}
import org.apache.spark.sql.catalyst.util.ArrayData
import org.apache.spark.sql.types._
import org.apache.spark.sql.{Column, SparkSession}

/**
 * The sum or average of an array's numbers.
 *
 * Spark's `aggregate` needs the type of its accumulator before the Column meets a schema. This finds it afterwards.
 */
private[firesteel] final case class ArrayTotal(child: Expression, average: Boolean, ansi: Boolean)
    extends UnaryExpression {

  def elementType: DataType = child.dataType match {
    case array: ArrayType => array.elementType
    case other => other
  }

  override def prettyName: String = if (average) "nested_average" else "nested_sum"
  override def toString: String = s"$prettyName($child)"
  override def nullable: Boolean = true
  override protected def withNewChildInternal(newChild: Expression): ArrayTotal = copy(child = newChild)

  override def dataType: DataType = elementType match {
    case _ if average => DoubleType
    case FloatType | DoubleType => DoubleType
    case decimal: DecimalType => DecimalType(math.min(decimal.precision + 10, DecimalType.MAX_PRECISION), decimal.scale)
    case _ => LongType
  }

  override def checkInputDataTypes(): TypeCheckResult = (child.dataType, elementType) match {
    case (_: ArrayType, _: NumericType | NullType) => TypeCheckResult.TypeCheckSuccess
    case _ =>
      TypeCheckResult.TypeCheckFailure(s"the path must lead to repeated numbers, but gives ${child.dataType.sql}")
  }

  @transient private lazy val total = new Total(elementType, dataType, average, ansi)

  override protected def nullSafeEval(array: Any): Any = total(array.asInstanceOf[AnyRef])

  override protected def doGenCode(context: CodegenContext, code: ExprCode): ExprCode = {
    // As a Function1, because Spark's compiler may not see a jar that joined late.
    val function = context.addReferenceObj("total", total, "scala.Function1")
    val result = context.freshName("result")
    nullSafeCodeGen(
      context,
      code,
      array => s"""Object $result = $function.apply($array);
                  |${code.isNull} = $result == null;
                  |if ($result != null) ${code.value} = (${CodeGenerator.boxedType(dataType)}) $result;""".stripMargin
    )
  }
}

private[firesteel] object ArrayTotal {
  def of(spark: SparkSession, values: Column, average: Boolean): Column = {
    NestedStrategy.register(spark)
    Columns.wrap(values)(ArrayTotal(_, average, spark.conf.get("spark.sql.ansi.enabled").toBoolean))
  }
}

/** The twin of `total` in `nested/engine/numbers.rs`. */
private final class Total(element: DataType, result: DataType, average: Boolean, ansi: Boolean)
    extends (AnyRef => AnyRef)
    with Serializable {

  override def apply(input: AnyRef): AnyRef = {
    val array = input.asInstanceOf[ArrayData]
    var count, position = 0
    var whole = 0L
    var real = 0.0
    var exact = BigDecimal.ZERO
    while (position < array.numElements) {
      if (!array.isNullAt(position)) {
        count += 1
        element match {
          case _: DoubleType => real += array.getDouble(position)
          case _: FloatType => real += array.getFloat(position)
          case decimal: DecimalType =>
            exact = exact.add(array.getDecimal(position, decimal.precision, decimal.scale).toJavaBigDecimal)
          case _ if average => real += integer(array, position).toDouble
          case _ if ansi => whole = Math.addExact(whole, integer(array, position))
          case _ => whole += integer(array, position)
        }
      }
      position += 1
    }
    result match {
      case _ if count == 0 && (average || position > 0) => null
      case _ if average => Double.box((if (element.isInstanceOf[DecimalType]) exact.doubleValue else real) / count)
      case _: DoubleType => Double.box(real)
      case decimal: DecimalType =>
        val sum = Decimal(exact)
        if (sum.changePrecision(decimal.precision, decimal.scale)) sum
        else if (ansi) throw new ArithmeticException(s"The sum $exact does not fit ${decimal.sql}")
        else null
      case _ => Long.box(whole)
    }
  }

  private def integer(array: ArrayData, position: Int): Long = element match {
    case _: IntegerType => array.getInt(position).toLong
    case _: LongType => array.getLong(position)
    case _: ShortType => array.getShort(position).toLong
    case _ => array.getByte(position).toLong
  }
}

package io.firesteel.arrow

import org.apache.spark.sql.types._

/**
 * How a Spark type lies in memory, both in Spark's column vectors and in the Arrow IPC that Rust sees.
 *
 * This is the twin of `schema/physical.rs`.
 */
private[firesteel] sealed trait Layout extends Serializable {
  def children: Seq[Layout] = Nil
}

private[firesteel] object Layout {
  case object Null extends Layout
  case object Bits extends Layout
  final case class Fixed(bytes: Int, isFloat: Boolean = false) extends Layout
  case object Bytes extends Layout

  /** Big-endian bytes of any length in Spark, and 128 little-endian bits in Arrow. */
  case object WideDecimal extends Layout
  final case class Struct(override val children: Seq[Layout]) extends Layout

  /** Arrow keeps a map's keys and values in one struct, where Spark has two children. */
  final case class Repeated(element: Layout, isMap: Boolean) extends Layout {
    override def children: Seq[Layout] = Seq(element)
  }

  def of(dataType: DataType): Layout = storage(dataType) match {
    case NullType => Null
    case BooleanType => Bits
    case ByteType => Fixed(1)
    case ShortType => Fixed(2)
    case IntegerType => Fixed(4)
    case LongType => Fixed(8)
    case FloatType => Fixed(4, isFloat = true)
    case DoubleType => Fixed(8, isFloat = true)
    case BinaryType => Bytes
    case d: DecimalType if d.precision <= Decimal.MAX_INT_DIGITS => Fixed(4)
    case d: DecimalType if d.precision <= Decimal.MAX_LONG_DIGITS => Fixed(8)
    case _: DecimalType => WideDecimal
    case CalendarIntervalType => Struct(Seq(Fixed(4), Fixed(4), Fixed(8)))
    case struct: StructType => Struct(struct.fields.map(field => of(field.dataType)).toVector)
    case array: ArrayType => Repeated(of(array.elementType), isMap = false)
    case map: MapType => Repeated(Struct(Seq(of(map.keyType), of(map.valueType))), isMap = true)
    case other => throw new UnsupportedOperationException(s"firesteel does not support the type ${other.sql}")
  }

  /** The plainest type that rows and vectors store in the same way, with everything nullable. */
  def storage(dataType: DataType): DataType = dataType match {
    case udt: UserDefinedType[_] => storage(udt.sqlType)
    case _: StringType | _: CharType | _: VarcharType => BinaryType
    case DateType | _: YearMonthIntervalType => IntegerType
    case TimestampType | TimestampNTZType | _: DayTimeIntervalType => LongType
    // TimeType is newer than the Spark that this is compiled against.
    case time if time.typeName.startsWith("time(") => LongType
    case struct: StructType => StructType(struct.fields.map(field => StructField(field.name, storage(field.dataType))))
    case array: ArrayType => ArrayType(storage(array.elementType))
    case map: MapType => MapType(storage(map.keyType), storage(map.valueType))
    case other => other
  }
}

package io.firesteel.arrow

import org.apache.spark.sql.catalyst.expressions.{SpecializedGetters, UnsafeRow}
import org.apache.spark.sql.execution.vectorized.WritableColumnVector
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.Platform

/** Appends values of one type to a vector, one at a time: the way in for rows, and for vectors that cannot be opened. */
private[arrow] sealed abstract class Appender {

  /** Appends a value, and says about how many bytes that took. */
  final def append(source: SpecializedGetters, ordinal: Int, vector: WritableColumnVector): Long =
    if (source.isNullAt(ordinal)) appendNull(vector) else appendValue(source, ordinal, vector)

  def appendNull(vector: WritableColumnVector): Long = {
    vector.appendNull()
    Appender.SlotBytes
  }

  protected def appendValue(source: SpecializedGetters, ordinal: Int, vector: WritableColumnVector): Long
}

private[arrow] object Appender {
  private final val SlotBytes = 8L

  def of(dataType: DataType): Appender = dataType match {
    case udt: UserDefinedType[_] => of(udt.sqlType)
    case struct: StructType => new StructAppender(struct.fields.map(field => of(field.dataType)))
    case array: ArrayType => new ListAppender(Array(of(array.elementType)))
    case map: MapType => new ListAppender(Array(of(map.keyType), of(map.valueType)))
    case CalendarIntervalType => IntervalAppender
    case BinaryType => BinaryAppender
    case decimal: DecimalType => new DecimalAppender(decimal, Layout.of(decimal))
    case _ =>
      Layout.storage(dataType) match {
        case BooleanType => new Plain((source, ordinal, vector) => vector.appendBoolean(source.getBoolean(ordinal)))
        case ByteType => new Plain((source, ordinal, vector) => vector.appendByte(source.getByte(ordinal)))
        case ShortType => new Plain((source, ordinal, vector) => vector.appendShort(source.getShort(ordinal)))
        case IntegerType => new Plain((source, ordinal, vector) => vector.appendInt(source.getInt(ordinal)))
        case LongType => new Plain((source, ordinal, vector) => vector.appendLong(source.getLong(ordinal)))
        case FloatType => new Plain((source, ordinal, vector) => vector.appendFloat(source.getFloat(ordinal)))
        case DoubleType => new Plain((source, ordinal, vector) => vector.appendDouble(source.getDouble(ordinal)))
        case BinaryType => StringAppender
        case _ => new Plain((_, _, vector) => vector.appendNull())
      }
  }

  /** The type of a vector that an appender can fill. Spark 3.5 has no vector for VOID. */
  def vectorType(dataType: DataType): DataType = Layout.storage(dataType) match {
    case NullType => BooleanType
    case struct: StructType => StructType(struct.fields.map(field => field.copy(dataType = vectorType(field.dataType))))
    case array: ArrayType => ArrayType(vectorType(array.elementType))
    case map: MapType => MapType(vectorType(map.keyType), vectorType(map.valueType))
    case other => other
  }

  /** Not a Function3, which would box the ordinal. */
  private trait Copy {
    def apply(source: SpecializedGetters, ordinal: Int, vector: WritableColumnVector): Int
  }

  private final class Plain(copy: Copy) extends Appender {
    protected def appendValue(source: SpecializedGetters, ordinal: Int, vector: WritableColumnVector): Long = {
      copy(source, ordinal, vector)
      SlotBytes
    }
  }

  private def appendBytes(bytes: Array[Byte], vector: WritableColumnVector): Long = {
    vector.appendByteArray(bytes, 0, bytes.length)
    SlotBytes + bytes.length
  }

  private object BinaryAppender extends Appender {
    protected def appendValue(source: SpecializedGetters, ordinal: Int, vector: WritableColumnVector): Long =
      source match {
        // It stores both alike, and only `getBinary` copies.
        case row: UnsafeRow => StringAppender.append(row, ordinal, vector)
        case _ => appendBytes(source.getBinary(ordinal), vector)
      }
  }

  private object StringAppender extends Appender {
    protected def appendValue(source: SpecializedGetters, ordinal: Int, vector: WritableColumnVector): Long = {
      val text = source.getUTF8String(ordinal)
      text.getBaseObject match {
        case array: Array[Byte] =>
          vector.appendByteArray(array, (text.getBaseOffset - Platform.BYTE_ARRAY_OFFSET).toInt, text.numBytes)
          SlotBytes + text.numBytes
        case _ => appendBytes(text.getBytes, vector)
      }
    }
  }

  private final class DecimalAppender(decimal: DecimalType, layout: Layout) extends Appender {
    protected def appendValue(source: SpecializedGetters, ordinal: Int, vector: WritableColumnVector): Long = {
      val read = source.getDecimal(ordinal, decimal.precision, decimal.scale)
      // A row that holds objects may hold a decimal at a scale of its own.
      val value = if (read.scale == decimal.scale) read else Decimal(read.toJavaBigDecimal.setScale(decimal.scale))
      layout match {
        case Layout.Fixed(4, _) => vector.appendInt(value.toUnscaledLong.toInt)
        case Layout.Fixed(_, _) => vector.appendLong(value.toUnscaledLong)
        case _ => appendBytes(value.toJavaBigDecimal.unscaledValue.toByteArray, vector)
      }
      2 * SlotBytes
    }
  }

  private object IntervalAppender extends Appender {
    override def appendNull(vector: WritableColumnVector): Long = {
      (0 until 3).foreach(vector.getChild(_).appendNull())
      super.appendNull(vector)
    }

    protected def appendValue(source: SpecializedGetters, ordinal: Int, vector: WritableColumnVector): Long = {
      val interval = source.getInterval(ordinal)
      vector.appendNotNull()
      vector.getChild(0).appendInt(interval.months)
      vector.getChild(1).appendInt(interval.days)
      vector.getChild(2).appendLong(interval.microseconds)
      2 * SlotBytes
    }
  }

  private final class StructAppender(members: Array[Appender]) extends Appender {
    override def appendNull(vector: WritableColumnVector): Long =
      members.indices.foldLeft(markNull(vector))((bytes, i) => bytes + members(i).appendNull(vector.getChild(i)))

    /** `appendNull` asserts that the vector is no struct. */
    private def markNull(vector: WritableColumnVector): Long = {
      vector.putNull(appendSlot(vector))
      1
    }

    protected def appendValue(source: SpecializedGetters, ordinal: Int, vector: WritableColumnVector): Long = {
      val struct = source.getStruct(ordinal, members.length)
      appendSlot(vector)
      var bytes = 1L
      var member = 0
      while (member < members.length) {
        bytes += members(member).append(struct, member, vector.getChild(member))
        member += 1
      }
      bytes
    }

    private def appendSlot(vector: WritableColumnVector): Int = {
      val row = vector.getElementsAppended
      vector.appendStruct(false)
      row
    }
  }

  /** An array has one part, and a map two. */
  private final class ListAppender(parts: Array[Appender]) extends Appender {
    protected def appendValue(source: SpecializedGetters, ordinal: Int, vector: WritableColumnVector): Long = {
      val map = if (parts.length == 2) source.getMap(ordinal) else null
      var bytes = SlotBytes
      var part = 0
      while (part < parts.length) {
        val elements =
          if (map == null) source.getArray(ordinal) else if (part == 0) map.keyArray() else map.valueArray()
        val child = vector.getChild(part)
        val count = elements.numElements()
        if (part == 0) vector.putArray(vector.appendNotNull(), child.getElementsAppended, count)
        var element = 0
        while (element < count) {
          bytes += parts(part).append(elements, element, child)
          element += 1
        }
        part += 1
      }
      bytes
    }
  }
}

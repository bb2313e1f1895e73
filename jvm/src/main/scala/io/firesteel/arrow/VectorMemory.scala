package io.firesteel.arrow

import java.lang.reflect.Field

import scala.util.Try

import org.apache.parquet.column.{Dictionary => ParquetValues}
import org.apache.spark.sql.execution.datasources.parquet.ParquetDictionary
import org.apache.spark.sql.execution.vectorized.{Dictionary, OnHeapColumnVector, WritableColumnVector}
import org.apache.spark.sql.vectorized.ColumnVector

/**
 * Reaches the arrays inside Spark's on-heap vectors, which have no public way to be read in bulk.
 *
 * A vector that this cannot open, such as ORC's, is first copied value by value into one that it can.
 */
private[firesteel] object VectorMemory {
  private def field(owner: Class[_], name: String): Field = {
    val found = owner.getDeclaredField(name)
    found.setAccessible(true)
    found
  }

  private def onHeap(name: String) = field(classOf[OnHeapColumnVector], name)

  private lazy val nullsField = onHeap("nulls")
  private lazy val offsetsField = onHeap("arrayOffsets")
  private lazy val lengthsField = onHeap("arrayLengths")
  private lazy val integerFields = Map(1 -> "byteData", 2 -> "shortData", 4 -> "intData", 8 -> "longData").map {
    case (bytes, name) => bytes -> onHeap(name)
  }
  private lazy val floatFields = Map(4 -> onHeap("floatData"), 8 -> onHeap("doubleData"))
  private lazy val dictionaryField = field(classOf[WritableColumnVector], "dictionary")
  private lazy val parquetField = Try(field(classOf[ParquetDictionary], "dictionary")).toOption

  /** Throws if this Spark keeps its vectors otherwise. */
  def checkAccess(): Unit = Seq(nullsField, offsetsField, lengthsField, integerFields, floatFields, dictionaryField)

  /** One byte for each row, which is 1 for NULL. Not kept up for a vector that is NULL as a whole. */
  def nulls(vector: OnHeapColumnVector): Array[Byte] = nullsField.get(vector).asInstanceOf[Array[Byte]]

  def offsets(vector: OnHeapColumnVector): Array[Int] = offsetsField.get(vector).asInstanceOf[Array[Int]]

  def lengths(vector: OnHeapColumnVector): Array[Int] = lengthsField.get(vector).asInstanceOf[Array[Int]]

  def bytes(vector: ColumnVector): Array[Byte] = integerFields(1).get(vector).asInstanceOf[Array[Byte]]

  /** The primitive array of a vector with this layout, or null if the vector keeps its values otherwise. */
  private[arrow] def values(vector: ColumnVector, layout: Layout.Fixed): AnyRef =
    (if (layout.isFloat) floatFields else integerFields) (layout.bytes).get(vector)

  def dictionary(vector: WritableColumnVector): Dictionary = dictionaryField.get(vector).asInstanceOf[Dictionary]

  /** The dictionary page behind a vector, which stays the same from batch to batch while its wrapper does not. */
  def parquetValues(vector: WritableColumnVector): Option[ParquetValues] = dictionary(vector) match {
    case parquet: ParquetDictionary => parquetField.map(_.get(parquet)).collect { case page: ParquetValues => page }
    case _ => None
  }
}

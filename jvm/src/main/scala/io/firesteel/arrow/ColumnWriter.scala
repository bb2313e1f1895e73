package io.firesteel.arrow

import org.apache.parquet.column.{Dictionary => ParquetValues}
import org.apache.spark.sql.execution.vectorized.OnHeapColumnVector
import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarArray}

/** Writes one column, or one field inside it, from Spark's vectors into IPC messages. */
private[arrow] final class ColumnWriter(dataType: DataType, ids: Iterator[Int]) {
  private val id = ids.next().toLong
  private val layout = Layout.of(dataType)
  private val children: Array[ColumnWriter] = ColumnWriter.childTypes(dataType).map(new ColumnWriter(_, ids)).toArray
  private val contents = new Runs

  /** The dictionary page of the vector about to be written, and the page that Rust has. Either may be null. */
  private var page, sentPage: ParquetValues = _
  private var encoded: OnHeapColumnVector = _

  /** An upper bound, since it allows for a map's entries everywhere. */
  val nodeCount: Int = 2 + children.map(_.nodeCount).sum

  /** Whether `write` can copy from this vector as it is. */
  def canOpen(vector: ColumnVector): Boolean = vector match {
    case _ if layout == Layout.Null => true
    case heap: OnHeapColumnVector if heap.isAllNull => true
    case heap: OnHeapColumnVector if heap.hasDictionary =>
      layout != Layout.Bits && heap.getDictionaryIds
        .isInstanceOf[OnHeapColumnVector] && VectorMemory.parquetValues(heap).nonEmpty
    case heap: OnHeapColumnVector =>
      layout match {
        case fixed: Layout.Fixed => VectorMemory.values(heap, fixed) != null
        case _ => children.indices.forall(i => children(i).canOpen(heap.getChild(i)))
      }
    case _ => false
  }

  /** Notes which leaves of the next vector are dictionary-encoded, and says whether that changes the schema. */
  def prepare(vector: ColumnVector): Boolean = {
    val hadDictionary = page != null
    val present = vector match {
      case heap: OnHeapColumnVector if layout != Layout.Null && !heap.isAllNull => heap
      case _ => null
    }
    encoded = if (present != null && present.hasDictionary) present else null
    page = if (encoded == null) null else VectorMemory.parquetValues(encoded).orNull
    children.indices.foldLeft(hadDictionary != (page != null)) { (changed, i) =>
      children(i).prepare(if (present == null) null else present.getChild(i)) || changed
    }
  }

  def wireField: WireField = {
    val inner = children.map(_.wireField).toSeq
    layout match {
      case Layout.Repeated(entry, true) => WireField(layout, None, Seq(WireField(entry, None, inner)))
      case _ => WireField(layout, Option(page).map(_ => id), inner)
    }
  }

  /** Sends the dictionaries that Rust lacks, which after a new schema is all of them. */
  def sendDictionaries(message: Message, afterSchema: Boolean): Unit = {
    if (page != null && (afterSchema || (page ne sentPage))) {
      val size = page.getMaxId + 1
      // Spark's own getters decode each entry, so whatever they convert on reading is converted here too.
      val entries = new OnHeapColumnVector(size, encoded.dataType)
      entries.setDictionary(VectorMemory.dictionary(encoded))
      entries.reserveDictionaryIds(size).putInts(0, size, Array.range(0, size), 0)
      val all = new Runs().add(0, size)
      val plain = copyValues(entries, all)
      message.begin(nodeCount)
      writePlain(message, plain, all)
      message.sendDictionary(id, size)
    }
    sentPage = page
    children.foreach(_.sendDictionaries(message, afterSchema))
  }

  /** The wanted rows of any vector, in one that can be opened. */
  def copyValues(vector: ColumnVector, runs: Runs): OnHeapColumnVector = {
    val copy = new OnHeapColumnVector(math.max(runs.rows, 1), Appender.vectorType(dataType))
    val (appender, values) = (Appender.of(dataType), new ColumnarArray(vector, 0, runs.reach))
    runs.foreach(appender.append(values, _, copy))
    copy
  }

  def write(message: Message, vector: ColumnVector, runs: Runs): Unit = vector match {
    case heap: OnHeapColumnVector if page != null =>
      writeValidity(message, heap, runs)
      Buffers.copy(message, VectorMemory.values(heap.getDictionaryIds, Layout.Fixed(4)), 4, runs)
    case heap: OnHeapColumnVector if layout != Layout.Null && !heap.isAllNull => writePlain(message, heap, runs)
    case _ => writeNulls(message, runs.rows)
  }

  /** Gives the flags of the NULLs, or null if there are none. */
  private def writeValidity(message: Message, vector: OnHeapColumnVector, runs: Runs): Array[Byte] =
    if (vector.hasNull) {
      val nulls = VectorMemory.nulls(vector)
      message.node(runs.rows, runs.rows - Buffers.bits(message, nulls, runs, set = 0))
      nulls
    } else {
      noNulls(message, runs.rows)
      null
    }

  private def noNulls(message: Message, rows: Int): Unit = {
    message.node(rows, 0)
    message.buffer(0)
  }

  private def writePlain(message: Message, vector: OnHeapColumnVector, runs: Runs): Unit = {
    val nulls = writeValidity(message, vector, runs)
    def writeOffsets(): Unit =
      Buffers.offsets(message, VectorMemory.offsets(vector), VectorMemory.lengths(vector), nulls, runs, contents)
    def writeChildren(wanted: Runs): Unit =
      children.indices.foreach(i => children(i).write(message, vector.getChild(i), wanted))
    layout match {
      case Layout.Null =>
      case Layout.Bits => Buffers.bits(message, VectorMemory.bytes(vector), runs, set = 1)
      case fixed: Layout.Fixed => Buffers.copy(message, VectorMemory.values(vector, fixed), fixed.bytes, runs)
      case Layout.Bytes =>
        writeOffsets()
        Buffers.copy(message, VectorMemory.bytes(vector.arrayData), 1, contents)
      case Layout.WideDecimal =>
        val bytes = VectorMemory.bytes(vector.arrayData)
        Buffers.wideDecimals(message, bytes, VectorMemory.offsets(vector), VectorMemory.lengths(vector), nulls, runs)
      case _: Layout.Struct => writeChildren(runs)
      case Layout.Repeated(_, isMap) =>
        writeOffsets()
        if (isMap) noNulls(message, contents.rows)
        writeChildren(contents)
    }
  }

  /** For a column that a file lacks, whose vector has no arrays to speak of. */
  private def writeNulls(message: Message, rows: Int): Unit = {
    message.node(rows, rows)
    if (layout != Layout.Null) Buffers.zeros(message, (rows + 7L) / 8)
    layout match {
      case Layout.Null =>
      case Layout.Bits => Buffers.zeros(message, (rows + 7L) / 8)
      case Layout.Fixed(bytes, _) => Buffers.zeros(message, rows.toLong * bytes)
      case Layout.WideDecimal => Buffers.zeros(message, rows * 16L)
      case Layout.Bytes =>
        Buffers.zeros(message, (rows + 1L) * 4)
        message.buffer(0)
      case _: Layout.Struct => children.foreach(_.writeNulls(message, rows))
      case Layout.Repeated(_, isMap) =>
        Buffers.zeros(message, (rows + 1L) * 4)
        if (isMap) noNulls(message, 0)
        children.foreach(_.writeNulls(message, 0))
    }
  }
}

private[arrow] object ColumnWriter {

  /** The types of a vector's children. */
  def childTypes(dataType: DataType): Seq[DataType] = dataType match {
    case udt: UserDefinedType[_] => childTypes(udt.sqlType)
    case struct: StructType => struct.fields.map(_.dataType).toSeq
    case array: ArrayType => Seq(array.elementType)
    case map: MapType => Seq(map.keyType, map.valueType)
    case CalendarIntervalType => Seq(IntegerType, IntegerType, LongType)
    case _ => Nil
  }
}

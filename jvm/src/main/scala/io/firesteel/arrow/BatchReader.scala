package io.firesteel.arrow

import java.math.{BigDecimal, BigInteger}
import java.nio.{ByteBuffer, ByteOrder}
import java.util.Arrays

import org.apache.arrow.flatbuf
import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarArray, ColumnarBatch, ColumnarMap}
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.types.UTF8String

/** Shows a stage's IPC messages to Spark as column vectors, without copying them. */
private[firesteel] final class BatchReader(types: Seq[DataType]) {
  private val vectors = types.map(dataType => new IpcVector(Layout.storage(dataType))).toArray
  private val batch = new ColumnarBatch(vectors.map(vector => vector: ColumnVector))

  var bytesRead = 0L

  /** The batch is valid until the next call. */
  def read(bytes: Array[Byte]): ColumnarBatch = {
    val buffer = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN)
    val bodyStart = Message.PrefixBytes + buffer.getInt(4)
    (buffer: java.nio.Buffer).position(Message.PrefixBytes)
    val message = flatbuf.Message.getRootAsMessage(buffer)
    val header = message.header(new flatbuf.RecordBatch).asInstanceOf[flatbuf.RecordBatch]
    val nodes = Iterator.tabulate(header.nodesLength)(header.nodes(_))
    val buffers = Iterator.tabulate(header.buffersLength)(bodyStart + header.buffers(_).offset.toInt)
    vectors.foreach(_.point(bytes, nodes, buffers))
    if (nodes.hasNext || buffers.hasNext) throw new IllegalStateException("A stage's output does not match its schema")
    vectors.headOption.foreach(_.message = (bytes, bodyStart + message.bodyLength))
    bytesRead += bodyStart + message.bodyLength
    batch.setNumRows(header.length.toInt)
    batch
  }
}

private[firesteel] object BatchReader {

  /** The array and the length of the message that a batch shows, if it came from a stage. */
  def messageOf(batch: ColumnarBatch): Option[(Array[Byte], Long)] =
    if (batch.numCols == 0) None else Some(batch.column(0)).collect { case first: IpcVector => first.message }
}

private final class IpcVector(storage: DataType) extends ColumnVector(storage) {
  private val layout = Layout.of(storage)
  private val children = ColumnWriter.childTypes(storage).map(new IpcVector(_)).toArray
  private val isVoid = layout == Layout.Null

  /** Kept by a batch's first column only. */
  var message: (Array[Byte], Long) = _

  private[this] var bytes: Array[Byte] = _
  private[this] var nullCount = 0

  /** Where each buffer starts in `bytes`. */
  private[this] var validity, offsets, values = 0

  def point(source: Array[Byte], nodes: Iterator[flatbuf.FieldNode], buffers: Iterator[Int]): Unit = {
    bytes = source
    nullCount = nodes.next().nullCount.toInt
    if (!isVoid) validity = buffers.next()
    layout match {
      case Layout.Null | _: Layout.Struct =>
      case Layout.Repeated(_, isMap) =>
        offsets = buffers.next()
        // The struct around a map's key and value is never NULL.
        if (isMap) (nodes.next(), buffers.next())
      case _ =>
        if (layout == Layout.Bytes) offsets = buffers.next()
        values = buffers.next()
    }
    children.foreach(_.point(source, nodes, buffers))
  }

  private def at(buffer: Int, row: Int, width: Int): Long =
    Platform.BYTE_ARRAY_OFFSET.toLong + buffer + row.toLong * width
  private def bit(buffer: Int, row: Int): Boolean = (bytes(buffer + (row >> 3)) >> (row & 7) & 1) == 1
  private def start(row: Int): Int = Platform.getInt(bytes, at(offsets, row, 4))
  private def length(row: Int): Int = start(row + 1) - start(row)

  override def close(): Unit = ()
  override def hasNull: Boolean = isVoid || nullCount > 0
  override def numNulls: Int = nullCount
  override def isNullAt(row: Int): Boolean = isVoid || nullCount > 0 && !bit(validity, row)
  override def getBoolean(row: Int): Boolean = bit(values, row)
  override def getByte(row: Int): Byte = bytes(values + row)
  override def getShort(row: Int): Short = Platform.getShort(bytes, at(values, row, 2))
  override def getInt(row: Int): Int = Platform.getInt(bytes, at(values, row, 4))
  override def getLong(row: Int): Long = Platform.getLong(bytes, at(values, row, 8))
  override def getFloat(row: Int): Float = Platform.getFloat(bytes, at(values, row, 4))
  override def getDouble(row: Int): Double = Platform.getDouble(bytes, at(values, row, 8))
  override def getChild(ordinal: Int): ColumnVector = children(ordinal)
  override def getArray(row: Int): ColumnarArray = new ColumnarArray(children(0), start(row), length(row))
  override def getMap(row: Int): ColumnarMap = new ColumnarMap(children(0), children(1), start(row), length(row))
  override def getUTF8String(row: Int): UTF8String = UTF8String.fromBytes(bytes, values + start(row), length(row))
  override def getBinary(row: Int): Array[Byte] =
    Arrays.copyOfRange(bytes, values + start(row), values + start(row + 1))

  override def getDecimal(row: Int, precision: Int, scale: Int): Decimal = layout match {
    case Layout.Fixed(4, _) => Decimal.createUnsafe(getInt(row).toLong, precision, scale)
    case Layout.Fixed(_, _) => Decimal.createUnsafe(getLong(row), precision, scale)
    case _ =>
      val bigEndian = ByteBuffer.allocate(16).putLong(getLong(2 * row + 1)).putLong(getLong(2 * row)).array
      Decimal(new BigDecimal(new BigInteger(bigEndian), scale), precision, scale)
  }
}

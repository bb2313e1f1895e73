package io.firesteel.arrow

import scala.collection.mutable.ArrayBuffer

import com.google.flatbuffers.FlatBufferBuilder
import org.apache.arrow.flatbuf
import org.apache.spark.unsafe.Platform

import io.firesteel.bridge.NativeStage

/** A column of a stream: a leaf's `dictionary` is its id, if it is dictionary-encoded. */
private[arrow] final case class WireField(layout: Layout, dictionary: Option[Long], children: Seq[WireField])

/**
 * Builds one Arrow IPC message at a time, straight in a stage's native input buffer.
 *
 * The body is written first, behind room for the largest metadata that the message can have.
 */
private[arrow] final class Message(stage: NativeStage) {
  import Message._

  private val nodes = ArrayBuffer.empty[Long]
  private val buffers = ArrayBuffer.empty[Long]
  private val builder = new FlatBufferBuilder()
  private var address, capacity, bodyStart, end, lastBatchBytes = 0L

  /** Whether the stage took the last message and wanted more. */
  var wantsInput = true
  var bytesSent = 0L

  def begin(nodeCount: Int): Unit = {
    nodes.clear()
    buffers.clear()
    capacity = 0
    bodyStart = aligned(FixedMetadataBytes + nodeCount * MetadataBytesPerNode)
    end = bodyStart
    reserve(bodyStart)
  }

  /** Makes room at once for a batch like the last one. */
  def expectAnotherBatch(): Unit = reserve(lastBatchBytes + lastBatchBytes / 16)

  def node(rows: Int, nulls: Int): Unit = nodes += rows.toLong += nulls.toLong

  /** Adds a buffer, and gives its address, which holds until the next buffer is added. */
  def buffer(bytes: Long): Long = {
    val start = end
    buffers += start - bodyStart += bytes
    end = aligned(start + bytes)
    if (end > capacity) reserve(math.max(end, math.min(end + end / 2, Int.MaxValue)))
    address + start
  }

  def sendBatch(rows: Int): Unit = {
    lastBatchBytes = end
    send(flatbuf.MessageHeader.RecordBatch, recordBatch(rows))
  }

  def sendDictionary(id: Long, rows: Int): Unit =
    send(
      flatbuf.MessageHeader.DictionaryBatch,
      flatbuf.DictionaryBatch.createDictionaryBatch(builder, id, recordBatch(rows), false)
    )

  def sendSchema(fields: Seq[WireField]): Unit = {
    val columns = flatbuf.Schema.createFieldsVector(builder, fields.map(field).toArray)
    flatbuf.Schema.startSchema(builder)
    flatbuf.Schema.addFields(builder, columns)
    val metadata = finish(flatbuf.MessageHeader.Schema, flatbuf.Schema.endSchema(builder), bodyBytes = 0)
    capacity = 0
    bodyStart = aligned(PrefixBytes + metadata.length)
    end = bodyStart
    reserve(end)
    push(metadata)
  }

  private def reserve(bytes: Long): Unit = if (bytes > capacity) {
    address = stage.reserve(bytes)
    capacity = bytes
  }

  private def send(kind: Byte, header: Int): Unit = push(finish(kind, header, end - bodyStart))

  private def finish(kind: Byte, header: Int, bodyBytes: Long): Array[Byte] = {
    builder.finish(flatbuf.Message.createMessage(builder, flatbuf.MetadataVersion.V5, kind, header, bodyBytes, 0))
    try builder.sizedByteArray()
    finally builder.clear()
  }

  private def push(metadata: Array[Byte]): Unit = {
    if (PrefixBytes + metadata.length > bodyStart) throw new IllegalStateException("IPC metadata outgrew its room")
    Platform.putInt(null, address, ContinuationMarker)
    Platform.putInt(null, address + 4, (bodyStart - PrefixBytes).toInt)
    Platform.copyMemory(metadata, Platform.BYTE_ARRAY_OFFSET, null, address + PrefixBytes, metadata.length)
    bytesSent += end
    wantsInput = stage.push(end)
  }

  private def recordBatch(rows: Int): Int = {
    // Flatbuffers are built back to front.
    flatbuf.RecordBatch.startNodesVector(builder, nodes.length / 2)
    (nodes.length - 2 to 0 by -2).foreach(i => flatbuf.FieldNode.createFieldNode(builder, nodes(i), nodes(i + 1)))
    val nodeVector = builder.endVector()
    flatbuf.RecordBatch.startBuffersVector(builder, buffers.length / 2)
    (buffers.length - 2 to 0 by -2).foreach(i => flatbuf.Buffer.createBuffer(builder, buffers(i), buffers(i + 1)))
    val bufferVector = builder.endVector()
    flatbuf.RecordBatch.startRecordBatch(builder)
    flatbuf.RecordBatch.addLength(builder, rows.toLong)
    flatbuf.RecordBatch.addNodes(builder, nodeVector)
    flatbuf.RecordBatch.addBuffers(builder, bufferVector)
    flatbuf.RecordBatch.endRecordBatch(builder)
  }

  private def field(wire: WireField): Int = {
    val children = flatbuf.Field.createChildrenVector(builder, wire.children.map(field).toArray)
    val name = builder.createString("")
    val (kind, details) = arrowType(wire.layout)
    val dictionary = wire.dictionary.fold(0) { id =>
      val codes = flatbuf.Int.createInt(builder, 32, true)
      flatbuf.DictionaryEncoding.createDictionaryEncoding(builder, id, codes, false, flatbuf.DictionaryKind.DenseArray)
    }
    flatbuf.Field.createField(builder, name, true, kind, details, dictionary, children, 0)
  }

  private def arrowType(layout: Layout): (Byte, Int) = {
    def withoutDetails(kind: Byte) = {
      builder.startTable(0)
      (kind, builder.endTable())
    }
    layout match {
      case Layout.Fixed(bytes, false) => (flatbuf.Type.Int, flatbuf.Int.createInt(builder, bytes * 8, true))
      case Layout.Fixed(bytes, true) =>
        val precision = if (bytes == 4) flatbuf.Precision.SINGLE else flatbuf.Precision.DOUBLE
        (flatbuf.Type.FloatingPoint, flatbuf.FloatingPoint.createFloatingPoint(builder, precision))
      case Layout.WideDecimal => (flatbuf.Type.Decimal, flatbuf.Decimal.createDecimal(builder, 38, 0, 128))
      case Layout.Null => withoutDetails(flatbuf.Type.Null)
      case Layout.Bits => withoutDetails(flatbuf.Type.Bool)
      case Layout.Bytes => withoutDetails(flatbuf.Type.Binary)
      case _: Layout.Struct => withoutDetails(flatbuf.Type.Struct_)
      case _: Layout.Repeated => withoutDetails(flatbuf.Type.List)
    }
  }
}

private[arrow] object Message {
  final val PrefixBytes = 8
  private final val ContinuationMarker = -1
  private final val Alignment = 16L
  private final val FixedMetadataBytes = 256L

  /** A node and at most three buffers. */
  private final val MetadataBytesPerNode = 64L

  private def aligned(bytes: Long): Long = (bytes + Alignment - 1) & -Alignment
}

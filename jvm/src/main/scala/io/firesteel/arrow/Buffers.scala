package io.firesteel.arrow

import org.apache.spark.unsafe.Platform

/** The loops that turn the arrays of Spark's vectors into Arrow buffers. Each checks its reads against the array. */
private[arrow] object Buffers {

  /** Below this many bytes, a loop beats the call to copy memory. */
  private final val BulkCopyBytes = 64

  def zeros(message: Message, bytes: Long): Unit = Platform.setMemory(message.buffer(bytes), 0, bytes)

  /** Adds a bitmap with a bit set where `flags` holds `set`, which is 0 or 1, and says how many are set. */
  def bits(message: Message, flags: Array[Byte], runs: Runs, set: Int): Int = {
    checkReach(runs, flags.length)
    var address = message.buffer((runs.rows + 63L) / 64 * 8)
    val flip = if (set == 0) 0xffL else 0L
    var word = 0L
    var filled, total, run = 0
    while (run < runs.count) {
      var row = runs.starts(run)
      val end = runs.ends(run)
      while (row < end) {
        val taken = math.min(math.min(8, end - row), 64 - filled)
        val eight =
          if (row + 8 <= flags.length) Platform.getLong(flags, Platform.BYTE_ARRAY_OFFSET + row.toLong)
          else tail(flags, row)
        // The multiplication gathers the lowest bit of each byte in the highest byte.
        val gathered = ((eight & 0x0101010101010101L) * 0x0102040810204080L) >>> 56
        word |= ((gathered ^ flip) & ((1L << taken) - 1)) << filled
        filled += taken
        row += taken
        if (filled == 64) {
          Platform.putLong(null, address, word)
          total += java.lang.Long.bitCount(word)
          address += 8
          word = 0
          filled = 0
        }
      }
      run += 1
    }
    if (filled > 0) Platform.putLong(null, address, word)
    total + java.lang.Long.bitCount(word)
  }

  private def tail(flags: Array[Byte], from: Int): Long =
    (from until flags.length).foldLeft(0L)((word, row) => word | flags(row).toLong << 8 * (row - from))

  /** Adds the wanted elements of a primitive array. */
  def copy(message: Message, array: AnyRef, width: Int, runs: Runs): Unit = {
    checkReach(runs, java.lang.reflect.Array.getLength(array))
    val base = firstElement(array)
    var address = message.buffer(runs.rows.toLong * width)
    var run = 0
    while (run < runs.count) {
      val from = base + runs.starts(run).toLong * width
      val bytes = (runs.ends(run) - runs.starts(run)).toLong * width
      if (bytes >= BulkCopyBytes || width < 4) Platform.copyMemory(array, from, null, address, bytes)
      else {
        var at = 0
        while (at < bytes) {
          Platform.putInt(null, address + at, Platform.getInt(array, from + at))
          at += 4
        }
      }
      address += bytes
      run += 1
    }
  }

  private def firstElement(array: AnyRef): Long = array match {
    case _: Array[Byte] => Platform.BYTE_ARRAY_OFFSET
    case _: Array[Short] => Platform.SHORT_ARRAY_OFFSET
    case _: Array[Int] => Platform.INT_ARRAY_OFFSET
    case _: Array[Long] => Platform.LONG_ARRAY_OFFSET
    case _: Array[Float] => Platform.FLOAT_ARRAY_OFFSET
    case _: Array[Double] => Platform.DOUBLE_ARRAY_OFFSET
  }

  /**
   * Adds Arrow's offsets for strings or lists, and finds their `contents`, between which Spark may leave gaps.
   *
   * `nulls` may be null. Under a NULL, Spark leaves whatever offset and length were there before.
   */
  def offsets(
      message: Message,
      starts: Array[Int],
      lengths: Array[Int],
      nulls: Array[Byte],
      runs: Runs,
      contents: Runs
  ): Unit = {
    var address = message.buffer((runs.rows + 1L) * 4)
    Platform.putInt(null, address, 0)
    contents.clear()
    var total, stretchStart, stretchEnd, run = 0
    while (run < runs.count) {
      var row = runs.starts(run)
      val end = runs.ends(run)
      while (row < end) {
        val length = if (nulls == null) lengths(row) else lengths(row) & (nulls(row) - 1)
        if (length != 0 && starts(row) != stretchEnd) {
          contents.add(stretchStart, stretchEnd - stretchStart)
          stretchStart = starts(row)
          stretchEnd = stretchStart
        }
        stretchEnd += length
        total += length
        address += 4
        Platform.putInt(null, address, total)
        row += 1
      }
      run += 1
    }
    contents.add(stretchStart, stretchEnd - stretchStart)
  }

  /** Adds decimals of over 18 digits, from Spark's big-endian bytes of any length. */
  def wideDecimals(
      message: Message,
      bytes: Array[Byte],
      starts: Array[Int],
      lengths: Array[Int],
      nulls: Array[Byte],
      runs: Runs
  ): Unit = {
    var address = message.buffer(runs.rows * 16L)
    runs.foreach { row =>
      val length = if (nulls != null && nulls(row) == 1) 0 else lengths(row)
      var high, low = if (length > 0 && bytes(starts(row)) < 0) -1L else 0L
      var at = 0
      while (at < length) {
        high = high << 8 | low >>> 56
        low = low << 8 | bytes(starts(row) + at) & 0xffL
        at += 1
      }
      Platform.putLong(null, address, low)
      Platform.putLong(null, address + 8, high)
      address += 16
    }
  }

  private def checkReach(runs: Runs, length: Int): Unit =
    if (runs.reach > length) throw new IllegalStateException("A column vector is shorter than its batch")
}

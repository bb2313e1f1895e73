package io.firesteel.bridge

import java.nio.charset.StandardCharsets.UTF_8

/** What a stage used, known once it is closed. */
private[firesteel] final case class StageUsage(nanos: Long, peakBytes: Long, spillFiles: Long, spilledBytes: Long)

/**
 * One open stage in Rust.
 *
 * Whoever writes to the reserved memory must hold this object's lock until the push, because the task may end, and
 * close the stage, on another thread.
 */
private[firesteel] final class NativeStage(spec: String, environment: String, broadcast: Array[Byte]) {
  private var nanos = 0L
  private var output = new Array[Byte](0)
  NativeLibrary.load()
  private val handle = timed(Native.open(spec.getBytes(UTF_8), environment.getBytes(UTF_8), broadcast))

  def reserve(capacity: Long): Long = timed(Native.reserve(handle, capacity))

  def push(length: Long): Boolean = timed(Native.push(handle, length))

  def finish(): Unit = timed(Native.finish(handle))

  /** The next IPC message, in an array that the next pull overwrites. */
  def pull(): Option[Array[Byte]] = {
    val message = Option(timed(Native.pull(handle, output)))
    message.foreach(output = _)
    message
  }

  def close(): StageUsage = synchronized {
    val totals = Native.close(handle)
    try StageUsage(nanos, totals(0), totals(1), totals(2))
    finally nanos = 0
  }

  private def timed[T](call: => T): T = synchronized {
    val start = System.nanoTime()
    try call
    finally nanos += System.nanoTime() - start
  }
}

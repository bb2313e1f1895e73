package io.firesteel.bridge

import java.nio.charset.StandardCharsets.UTF_8

import org.apache.spark.unsafe.Platform

/** Misuse of the bridge is an exception, never a crash. */
class NativeSuite extends munit.FunSuite {
  private val table = """{"type": "struct", "fields": []}"""
  private val setup =
    s"""{"schemas": [$table, $table], "options": {}, "case_sensitive": false, "time_zone": "Z", "seed": 1}"""
  private val spec = s"""{"diff": {"setup": $setup, "work": "Cancel"}}"""
  private val environment = """{"pool_bytes": 1000000, "task_slots": 1, "threads": 2, "spill_directory": "."}"""

  private def stage() = new NativeStage(spec, environment, Array.emptyByteArray)

  test("a bad spec") {
    intercept[RuntimeException](new NativeStage("{", environment, Array.emptyByteArray))
    assert(NativeLibrary.call("[" * 100000, Array.emptyByteArray).contains("error"))
  }

  test("bytes that are not IPC, and a push past the buffer") {
    val open = stage()
    val junk = "not an IPC message at all".getBytes(UTF_8)
    Platform.copyMemory(junk, Platform.BYTE_ARRAY_OFFSET, null, open.reserve(junk.length.toLong), junk.length.toLong)
    assert(intercept[RuntimeException](open.push(junk.length.toLong)).getMessage.contains("continuation marker"))
    intercept[RuntimeException](open.push(1L << 20))
    intercept[RuntimeException](open.reserve(-1))
    intercept[RuntimeException](open.reserve(Long.MaxValue))
    open.close()
  }

  test("a platform that the jar has no library for") {
    val platform = NativeLibrary.platform("Mac OS X", "ppc64")
    val error = intercept[UnsupportedOperationException](NativeLibrary.libraryFor(platform, "libfiresteel.dylib"))
    assert(error.getMessage.contains("no native library for macos-ppc64"))
  }

  test("a closed stage") {
    val closed = stage()
    assert(closed.close().peakBytes > 0)
    assertEquals(closed.close().peakBytes, 0L)
    assert(intercept[RuntimeException](closed.pull()).getMessage.contains("closed"))
  }
}

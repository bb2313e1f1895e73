package io.firesteel.arrow

import java.util.Arrays

/** The rows of a vector that are wanted, as runs of neighbours, so that each run can be copied in bulk. */
private[firesteel] final class Runs {
  private[arrow] var starts = new Array[Int](4)
  private[arrow] var ends = new Array[Int](4)
  private[arrow] var count = 0
  private[this] var total = 0

  def rows: Int = total

  /** One past the last position that any run reaches. */
  private[arrow] def reach: Int = {
    var furthest = 0
    var run = 0
    while (run < count) {
      furthest = math.max(furthest, ends(run))
      run += 1
    }
    furthest
  }

  def clear(): Runs = {
    count = 0
    total = 0
    this
  }

  def add(start: Int, length: Int): Runs = {
    if (start < 0 || length < 0) throw new IllegalStateException("A column vector has a negative offset or length")
    total = Math.addExact(total, length)
    if (count > 0 && ends(count - 1) == start) ends(count - 1) = Math.addExact(start, length)
    else if (length > 0) {
      if (count == starts.length) {
        starts = Arrays.copyOf(starts, count * 2)
        ends = Arrays.copyOf(ends, count * 2)
      }
      starts(count) = start
      ends(count) = Math.addExact(start, length)
      count += 1
    }
    this
  }

  def foreach(visit: Int => Unit): Unit = {
    var run = 0
    while (run < count) {
      var row = starts(run)
      while (row < ends(run)) {
        visit(row)
        row += 1
      }
      run += 1
    }
  }
}

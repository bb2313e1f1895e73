package io.firesteel.nested

import org.apache.spark.sql.Column

/**
 * Paths and their new values, in order. Each method gives a new `FieldEdits`.
 *
 * {{{
 * FieldEdits.empty.set("items!.total", item => item("price") * item("qty")).set("checked", lit(true))
 * }}}
 */
final class FieldEdits private (private[nested] val entries: Vector[(String, Option[Seq[Column] => Column])]) {

  /** The value that the path has already. */
  def keep(path: String): FieldEdits = new FieldEdits(entries :+ (path -> None))

  /** A value of the row, which inside an array is repeated for every element. */
  def set(path: String, value: Column): FieldEdits = add(path, 0)(_ => value)

  /** A function of the innermost array element, map key or map value on the path. */
  def set(path: String, value: Column => Column): FieldEdits = add(path, 1)(elements => value(elements.head))

  /** A function of the two innermost elements on the path, the outer one first. */
  def set(path: String, value: (Column, Column) => Column): FieldEdits =
    add(path, 2)(elements => value(elements.head, elements.last))

  /** A function of all the elements on the path, outermost first. */
  def setFromAll(path: String, value: Array[Column] => Column): FieldEdits =
    new FieldEdits(entries :+ (path -> Some((elements: Seq[Column]) => value(elements.toArray))))

  private def add(path: String, wanted: Int)(value: Seq[Column] => Column): FieldEdits = setFromAll(
    path,
    elements => {
      if (elements.length < wanted) {
        val message =
          s"The function for $path takes $wanted elements, but the path is inside ${elements.length} arrays or maps"
        throw new IllegalArgumentException(message)
      }
      value(elements.takeRight(wanted).toSeq)
    }
  )
}

object FieldEdits {

  /** No edits yet. */
  val empty: FieldEdits = new FieldEdits(Vector.empty)
}

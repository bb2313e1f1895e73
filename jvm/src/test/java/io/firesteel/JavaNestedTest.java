package io.firesteel;

import static org.junit.Assert.assertEquals;

import io.firesteel.nested.FieldEdits;
import io.firesteel.nested.Nested;
import java.util.Collections;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.Test;

public class JavaNestedTest {
  @Test
  public void editsFromJava() {
    Dataset<Row> table = LocalSpark.spark().sql("SELECT array(struct(2 x, 0 y), struct(1 x, 0 y)) a");
    FieldEdits edits = FieldEdits.empty().set("a!.x", (Column element) -> element.getField("x").plus(1));
    Dataset<Row> edited = Nested.dropFields(Nested.withFields(table, edits), "a!.y");
    Dataset<Row> renamed = Nested.renameFields(edited, Collections.singletonMap("a!.x", "z"));
    assertEquals("{\"a\":[{\"z\":2},{\"z\":3}]}", Transformations.sortAllArrays(renamed).toJSON().first());
  }
}

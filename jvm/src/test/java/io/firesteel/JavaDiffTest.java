package io.firesteel;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.firesteel.diff.DataDiff;
import io.firesteel.diff.DiffFormatOptions;
import io.firesteel.diff.DiffOptions;
import io.firesteel.diff.DiffResult;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.Test;

public class JavaDiffTest {
  @Test
  public void comparesFromJava() {
    Dataset<Row> left = LocalSpark.spark().range(3).selectExpr("id", "id / 2 x");
    Dataset<Row> right = LocalSpark.spark().range(4).selectExpr("id", "id / 2 + 0.001 x");
    assertEquals(3, DataDiff.compareDataframes(left, right, "id").diffStats().changed());
    DiffOptions options = DiffOptions.create().joinCols("id").absTol(0.01);
    try (DiffResult result = DataDiff.compareDataframes(left, right, options)) {
      assertEquals(0, result.diffStats().changed());
      assertEquals(1, result.onlyInRight().count());
      assertTrue(result.report(new DiffFormatOptions().withAliases("old", "new")).toText(false).contains("old vs new"));
    }
  }
}

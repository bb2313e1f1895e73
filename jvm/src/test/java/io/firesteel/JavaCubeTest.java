package io.firesteel;

import static org.junit.Assert.assertEquals;

import io.firesteel.cube.Cube;
import io.firesteel.cube.CubeOptions;
import io.firesteel.profile.Profile;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.Test;

public class JavaCubeTest {
  @Test
  public void aggregatesAndProfilesFromJava() {
    Dataset<Row> table = LocalSpark.spark().range(6).selectExpr("id % 2 a", "id % 3 b", "id");
    CubeOptions options = CubeOptions.create("a", "b").groupingSet("b").groupingSet();
    Dataset<Row> result = Cube.cube(table, options, "sum(id) total", "count(*)");
    assertEquals(4, result.count());
    assertEquals(15L, result.where("grouping_id = 3").first().getLong(3));
    assertEquals(4, Profile.analyze(table, "a").count());
  }
}

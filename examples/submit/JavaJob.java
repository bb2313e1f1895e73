import io.firesteel.diff.DataDiff;
import io.firesteel.diff.DiffResult;
import org.apache.spark.sql.SparkSession;

/** Compares two Parquet tables by id: {@code spark-submit --jars firesteel.jar --class JavaJob examples.jar OLD NEW}. */
public final class JavaJob {
  public static void main(String[] paths) {
    SparkSession spark = SparkSession.builder().getOrCreate();
    try (DiffResult result =
        DataDiff.compareDataframes(spark.read().parquet(paths[0]), spark.read().parquet(paths[1]), "id")) {
      result.display();
    }
    spark.stop();
  }
}

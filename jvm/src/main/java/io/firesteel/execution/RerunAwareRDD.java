package io.firesteel.execution;

import org.apache.spark.rdd.DeterministicLevel;
import org.apache.spark.rdd.RDD;
import scala.Enumeration;
import scala.reflect.ClassTag;

/** Can tell the scheduler that a rerun may give other rows. In Java, since Spark 3.5 hides the levels from Scala. */
public abstract class RerunAwareRDD<T> extends RDD<T> {
  private final boolean indeterminate;

  protected RerunAwareRDD(RDD<?> parent, boolean indeterminate, ClassTag<T> elements) {
    super(parent, elements);
    this.indeterminate = indeterminate;
  }

  /** Spark then reruns a whole stage, or fails the job, where it would otherwise mix two attempts' output. */
  @Override
  public Enumeration.Value getOutputDeterministicLevel() {
    return indeterminate ? DeterministicLevel.INDETERMINATE() : super.getOutputDeterministicLevel();
  }
}

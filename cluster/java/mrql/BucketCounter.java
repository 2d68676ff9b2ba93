package mrql;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.MapOutputCollector;
import org.apache.hadoop.mapred.MapTask;
import org.apache.hadoop.mapred.TaskAttemptID;
import org.apache.hadoop.mapred.TaskStatus;

/**
 * Hadoop's own map output buffer, which also counts the records in each bucket. A partitioner cannot
 * do that itself, because nothing tells it when its task ends.
 */
public final class BucketCounter<K, V> extends MapTask.MapOutputBuffer<K, V> {
  private final long[] counts = new long[StatisticalPartitioner.BUCKETS];
  private JobConf job;
  private MapTask task;

  @Override
  public void init(MapOutputCollector.Context context) throws IOException, ClassNotFoundException {
    super.init(context);
    job = context.getJobConf();
    task = context.getMapTask();
  }

  @Override
  public synchronized void collect(K key, V value, int partition) throws IOException {
    counts[StatisticalPartitioner.bucket(key)]++;
    super.collect(key, value, partition);
  }

  /** The file is named for the task and not the attempt, so that no task counts twice. */
  @Override
  public void flush() throws IOException, ClassNotFoundException, InterruptedException {
    super.flush();
    // Hadoop also flushes an attempt that has failed; that one has not reached its sort.
    if (task.getPhase() != TaskStatus.Phase.SORT) {
      return;
    }
    TaskAttemptID attempt = task.getTaskID();
    StringBuilder lines = new StringBuilder().append(job.getNumMapTasks()).append('\n');
    for (long count : counts) {
      lines.append(count).append('\n');
    }
    Path run = new Path(StatisticalPartitioner.history(job), "counts/" + attempt.getJobID());
    Path draft = new Path(run, "_" + attempt);
    Path path = new Path(run, attempt.getTaskID().toString());
    FileSystem system = Storage.of(run, job);
    try (OutputStream out = system.create(draft)) {
      out.write(lines.toString().getBytes(StandardCharsets.UTF_8));
    }
    Storage.publish(system, draft, path);
  }
}

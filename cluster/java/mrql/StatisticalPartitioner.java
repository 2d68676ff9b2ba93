package mrql;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import org.apache.hadoop.conf.Configurable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.Partitioner;

/**
 * Hands a job's keys to its reducers by the table that {@code mrql partitioner pack} has made from
 * the counts of {@link BucketCounter}. With no table for this number of reducers, it hashes.
 */
public final class StatisticalPartitioner<K, V> extends Partitioner<K, V> implements Configurable {
  /** The property that names the job's folder of counts and its table. */
  static final String HISTORY = "mrql.history";
  static final int BUCKETS = 1 << 14;

  private Configuration configuration;
  /** The number of reducers, then the reducer of each bucket; null if there is no table. */
  private int[] table;

  /** The high bits of a multiplication, because the hash codes of similar keys differ only in their low ones. */
  static int bucket(Object key) {
    return key.hashCode() * 0x9e3779b9 >>> 18;
  }

  static Path history(Configuration configuration) {
    if (configuration.get(HISTORY) == null) {
      throw new IllegalArgumentException("set " + HISTORY + " to a folder of this job's own");
    }
    return new Path(configuration.get(HISTORY));
  }

  @Override
  public int getPartition(K key, V value, int reducers) {
    return table != null && table[0] == reducers ? table[1 + bucket(key)] : (key.hashCode() & Integer.MAX_VALUE) % reducers;
  }

  @Override
  public void setConf(Configuration configuration) {
    this.configuration = configuration;
    Path path = new Path(history(configuration), "table");
    // Map tasks that disagreed on the table would part equal keys, so any trouble with it fails the task.
    try {
      if (Storage.of(path, configuration).exists(path)) {
        table = read(path);
      }
    } catch (IOException | NumberFormatException error) {
      throw new IllegalStateException("cannot read " + path, error);
    }
  }

  private int[] read(Path path) throws IOException {
    try (BufferedReader lines =
        new BufferedReader(new InputStreamReader(Storage.of(path, configuration).open(path), StandardCharsets.UTF_8))) {
      int[] numbers = lines.lines().mapToInt(Integer::parseInt).toArray();
      if (numbers.length != 1 + BUCKETS) {
        throw new IOException("it is damaged");
      }
      return numbers;
    }
  }

  @Override
  public Configuration getConf() {
    return configuration;
  }
}

package mrql;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.Iterator;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkFiles;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.util.SerializableConfiguration;
import org.apache.spark.util.TaskCompletionListener;
import scala.Tuple2;

/** Runs each stage as one Spark job. */
public final class SparkEngine extends Engine {
  private static final String OVERHEAD = "spark.executor.memoryOverhead";
  /** Spark's own least overhead, which stays the JVM's. */
  private static final long JVM_MEGABYTES = 384;
  private static final long TASK_MEGABYTES = 512;

  private JavaSparkContext spark;
  private Broadcast<SerializableConfiguration> shared;
  private long freeMegabytes;

  public static void main(String[] arguments) throws IOException {
    new SparkEngine().serve(arguments);
  }

  @Override
  Configuration connect() {
    SparkConf conf = new SparkConf();
    // Tasks live outside the heap, so their memory is part of the executor's overhead.
    long tasks = Math.max(1, conf.getInt("spark.executor.cores", 1) / conf.getInt("spark.task.cpus", 1));
    conf.setIfMissing(OVERHEAD, (JVM_MEGABYTES + tasks * TASK_MEGABYTES) + "m");
    String overhead = conf.get(OVERHEAD).trim();
    long megabytes = overhead.matches("\\d+") ? Long.parseLong(overhead) : conf.getSizeAsMb(OVERHEAD);
    freeMegabytes = (megabytes - JVM_MEGABYTES) / tasks;
    spark = new JavaSparkContext(conf);
    shared = spark.broadcast(new SerializableConfiguration(spark.hadoopConfiguration()));
    return spark.hadoopConfiguration();
  }

  @Override
  long freeMegabytes() {
    return freeMegabytes;
  }

  @Override
  void ship(File file, String name, Path folder) throws IOException {
    // Spark ships a file under the name that it has.
    File copy = new File(Files.createTempDirectory("mrql").toFile(), name);
    copy.getParentFile().deleteOnExit();
    copy.deleteOnExit();
    Files.copy(file.toPath(), copy.toPath());
    spark.addFile(copy.getPath());
  }

  @Override
  void run(String title, String stage, int reducers) {
    Broadcast<SerializableConfiguration> files = shared;
    Configuration configuration = new Configuration(spark.hadoopConfiguration());
    configuration.set(Duties.FOLDER, stage);
    spark.setJobDescription(title);
    JavaPairRDD<Integer, byte[]> parcels = spark.newAPIHadoopRDD(configuration, Duties.class, Integer.class, byte[].class)
        .flatMapToPair(duty -> new Parcels(start(files, stage, "m-" + duty._1()).mapping(duty._2())));
    if (reducers == 0) {
      parcels.count();
      return;
    }
    // The hash of an Integer is itself, so each parcel goes to the partition of its reducer's number.
    parcels.partitionBy(new HashPartitioner(reducers)).values().foreachPartition(own -> {
      TaskContext context = TaskContext.get();
      start(files, stage, "r-" + context.partitionId())
          .reducing(own, () -> context.taskMetrics().shuffleReadMetrics().totalBytesRead())
          .next();
    });
  }

  private static Task start(Broadcast<SerializableConfiguration> files, String stage, String name) throws IOException {
    Task task = new Task(
        files.value().value(), stage, name, new File(SparkFiles.get(Task.BINARY)), new File(SparkFiles.get(Task.GEOIP)));
    TaskContext.get().addTaskCompletionListener((TaskCompletionListener) context -> {
      try {
        task.close();
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    });
    return task;
  }

  @Override
  void stop() {
    spark.stop();
  }

  /** What a map task sends, as Spark asks for it. */
  private static final class Parcels implements Iterator<Tuple2<Integer, byte[]>> {
    private final Task task;
    private Map.Entry<Integer, byte[]> ahead;

    Parcels(Task task) throws IOException, InterruptedException {
      this.task = task;
      ahead = task.next();
    }

    @Override
    public boolean hasNext() {
      return ahead != null;
    }

    @Override
    public Tuple2<Integer, byte[]> next() {
      Tuple2<Integer, byte[]> parcel = new Tuple2<>(ahead.getKey(), ahead.getValue());
      try {
        ahead = task.next();
      } catch (IOException | InterruptedException error) {
        throw new IllegalStateException(error.getMessage(), error);
      }
      return parcel;
    }
  }
}

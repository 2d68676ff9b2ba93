package mrql;

import java.io.BufferedInputStream;
import java.io.DataInput;
import java.io.DataInputStream;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.InputFormat;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.JobContext;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.TaskAttemptContext;

/** The input of a stage. Each map task gets one record, its number and its duty, and runs near its data. */
public final class Duties extends InputFormat<Integer, byte[]> {
  /** The property that names the stage's folder. */
  static final String FOLDER = "mrql.stage";

  @Override
  public List<InputSplit> getSplits(JobContext job) throws IOException {
    Configuration configuration = job.getConfiguration();
    Path list = new Path(configuration.get(FOLDER), "duties");
    List<InputSplit> duties = new ArrayList<>();
    try (DataInputStream in = new DataInputStream(new BufferedInputStream(Storage.of(list, configuration).open(list)))) {
      for (byte[][] fields = Wire.read(in); fields != null; fields = Wire.read(in)) {
        Duty duty = new Duty();
        duty.number = duties.size();
        duty.bytes = fields[0];
        if (fields[1].length > 0) {
          Path data = new Path(Wire.text(fields[1]));
          for (BlockLocation block : Storage.of(data, configuration).getFileBlockLocations(data, Wire.number(fields[2]), 1)) {
            duty.hosts = block.getHosts();
          }
        }
        duties.add(duty);
      }
    }
    return duties;
  }

  @Override
  public RecordReader<Integer, byte[]> createRecordReader(InputSplit split, TaskAttemptContext context) {
    return new RecordReader<Integer, byte[]>() {
      private boolean isRead;

      @Override
      public void initialize(InputSplit same, TaskAttemptContext attempt) {}

      @Override
      public boolean nextKeyValue() {
        boolean isFirst = !isRead;
        isRead = true;
        return isFirst;
      }

      @Override
      public Integer getCurrentKey() {
        return ((Duty) split).number;
      }

      @Override
      public byte[] getCurrentValue() {
        return ((Duty) split).bytes;
      }

      @Override
      public float getProgress() {
        return 0;
      }

      @Override
      public void close() {}
    };
  }

  /** What one map task is to do, in bytes that only mrql reads. */
  public static final class Duty extends InputSplit implements Writable {
    private int number;
    private byte[] bytes;
    private String[] hosts = {};

    @Override
    public long getLength() {
      return 1;
    }

    @Override
    public String[] getLocations() {
      return hosts;
    }

    @Override
    public void write(DataOutput out) throws IOException {
      out.writeInt(number);
      Wire.writeField(out, bytes);
    }

    @Override
    public void readFields(DataInput in) throws IOException {
      number = in.readInt();
      bytes = Wire.readField(in);
    }
  }
}

import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.service.Service;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/** HDFS, YARN and the job history server in one JVM, on free loopback ports. Each task gets a JVM of its own. */
public final class Daemons {
  private static final String[] ADDRESSES = {
    "dfs.namenode.http-address", "dfs.datanode.address", "dfs.datanode.ipc.address", "dfs.datanode.http.address",
    "yarn.resourcemanager.address", "yarn.resourcemanager.scheduler.address", "yarn.resourcemanager.admin.address",
    "yarn.resourcemanager.resource-tracker.address", "yarn.resourcemanager.webapp.address", "yarn.nodemanager.address",
    "yarn.nodemanager.localizer.address", "yarn.nodemanager.webapp.address", "mapreduce.jobhistory.address",
    "mapreduce.jobhistory.admin.address", "mapreduce.jobhistory.webapp.address",
  };
  /** Short-lived JVMs do better without the optimising compiler. */
  private static final String QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

  private Daemons() {}

  /** Takes a folder for all state. It writes the configuration to its {@code conf}, and then makes {@code ready}. */
  public static void main(String[] arguments) throws Exception {
    Path state = Path.of(arguments[0]);
    try (OutputStream out = Files.newOutputStream(state.resolve("conf/core-site.xml"))) {
      site(state).writeXml(out);
    }
    for (String other : new String[] {"hdfs-site.xml", "yarn-site.xml", "mapred-site.xml"}) {
      Files.copy(state.resolve("conf/core-site.xml"), state.resolve("conf").resolve(other));
    }
    DefaultMetricsSystem.setMiniClusterMode(true);
    NameNode.format(new Configuration());
    NameNode.createNameNode(new String[0], new Configuration());
    DataNode.createDataNode(new String[0], new Configuration());
    for (Service service : new Service[] {new ResourceManager(), new NodeManager(), new JobHistoryServer()}) {
      service.init(new YarnConfiguration(new JobConf()));
      service.start();
    }
    Files.createFile(state.resolve("ready"));
  }

  private static Configuration site(Path state) throws IOException {
    Configuration site = new Configuration(false);
    for (String name : ADDRESSES) {
      site.set(name, "localhost:" + freePort());
    }
    String classes = state.resolve("conf") + "," + System.getenv("HADOOP_HOME") + "/jars/*";
    String[][] properties = {
      {"fs.defaultFS", "hdfs://localhost:" + freePort()},
      {"hadoop.tmp.dir", state.resolve("data").toString()},
      {"dfs.replication", "1"},
      {"dfs.datanode.hostname", "localhost"},
      {"yarn.nodemanager.hostname", "localhost"},
      {"yarn.nodemanager.log-dirs", state.resolve("logs").toString()},
      {"yarn.nodemanager.aux-services", "mapreduce_shuffle"},
      {"yarn.nodemanager.resource.memory-mb", "3072"},
      {"yarn.nodemanager.vmem-check-enabled", "false"},
      {"yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage", "100"},
      {"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "100"},
      {"yarn.scheduler.capacity.root.queues", "default"},
      {"yarn.scheduler.capacity.root.default.capacity", "100"},
      {"yarn.scheduler.capacity.maximum-am-resource-percent", "0.7"},
      {"yarn.scheduler.capacity.node-locality-delay", "0"},
      {"yarn.application.classpath", classes},
      {"yarn.app.mapreduce.am.resource.mb", "1024"},
      {"yarn.app.mapreduce.am.command-opts", QUICK_JVM + " -Xmx600m"},
      {"yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms", "100"},
      {"mapreduce.framework.name", "yarn"},
      {"mapreduce.application.classpath", classes},
      {"mapreduce.shuffle.port", Integer.toString(freePort())},
      {"mapreduce.map.java.opts", QUICK_JVM},
      {"mapreduce.reduce.java.opts", QUICK_JVM},
      {"mapreduce.job.reduce.slowstart.completedmaps", "1"},
      {"mapreduce.client.completion.pollinterval", "200"},
    };
    for (String[] property : properties) {
      site.set(property[0], property[1]);
    }
    return site;
  }

  private static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }
}

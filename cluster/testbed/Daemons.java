import java.io.IOException;
import java.io.OutputStream;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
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

/** One host's daemons of HDFS, YARN and the job history, in one JVM. Each task gets a JVM of its own. */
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

  /** Physical and virtual memory are checked. A lost host is noticed in seconds, and not in minutes. */
  private static final String[][] ON_HOSTS = {
    {"fs.defaultFS", "hdfs://driver:8020"},
    {"hadoop.tmp.dir", "/mnt/data"},
    {"dfs.replication", "2"},
    {"dfs.heartbeat.interval", "1s"},
    {"dfs.namenode.heartbeat.recheck-interval", "2000"},
    {"dfs.client.socket-timeout", "8000"},
    {"yarn.resourcemanager.hostname", "driver"},
    {"yarn.nodemanager.log-dirs", "/tmp/logs"},
    // Otherwise the limits are left to control groups, of which there are none, and a container may pass them.
    {"yarn.nodemanager.resource.memory.enforced", "false"},
    {"yarn.nm.liveness-monitor.expiry-interval-ms", "15000"},
    {"yarn.am.liveness-monitor.expiry-interval-ms", "30000"},
    {"yarn.client.nodemanager-connect.max-wait-ms", "5000"},
    {"yarn.client.nodemanager-connect.retry-interval-ms", "1000"},
    {"ipc.client.connect.timeout", "3000"},
    {"ipc.client.connect.max.retries", "2"},
    {"ipc.client.connect.max.retries.on.timeouts", "2"},
    {"ipc.client.rpc-timeout.ms", "20000"},
    {"mapreduce.jobhistory.address", "driver:10020"},
  };

  /** From here on, Linux gives ports to connections, and to servers that ask for any. */
  private static final int FIRST_EPHEMERAL_PORT = 32768;
  /** It starts anywhere, so that two testbeds seldom want the same ports. */
  private static int nextPort = new Random().nextInt(20000, 32000);

  private Daemons() {}

  /**
   * Takes a role and a folder for all state, and prints {@code ready} once it serves. The role {@code alone} is a whole
   * cluster on free loopback ports. It and {@code master} write the configuration to the folder's {@code conf}, where
   * each {@code worker} finds it.
   */
  public static void main(String[] arguments) throws Exception {
    String role = arguments[0];
    Path state = Path.of(arguments[1]);
    DefaultMetricsSystem.setMiniClusterMode(true);
    if (!role.equals("worker")) {
      Configuration site = site(state);
      set(site, role.equals("alone") ? onLoopback(state, site) : ON_HOSTS);
      for (String name : new String[] {"core", "hdfs", "yarn", "mapred"}) {
        try (OutputStream out = Files.newOutputStream(state.resolve("conf/" + name + "-site.xml"))) {
          site.writeXml(out);
        }
      }
      NameNode.format(new Configuration());
      NameNode.createNameNode(new String[0], new Configuration());
      start(new ResourceManager());
      start(new JobHistoryServer());
    }
    if (!role.equals("master")) {
      DataNode.createDataNode(new String[0], new Configuration());
      start(new NodeManager());
    }
    System.out.println("ready");
  }

  private static void start(Service service) {
    service.init(new YarnConfiguration(new JobConf()));
    service.start();
  }

  private static String[][] onLoopback(Path state, Configuration site) throws IOException {
    for (String name : ADDRESSES) {
      site.set(name, "localhost:" + freePort());
    }
    return new String[][] {
      {"fs.defaultFS", "hdfs://localhost:" + freePort()},
      {"hadoop.tmp.dir", state.resolve("data").toString()},
      {"dfs.replication", "1"},
      {"dfs.datanode.hostname", "localhost"},
      {"yarn.nodemanager.hostname", "localhost"},
      {"yarn.nodemanager.log-dirs", state.resolve("logs").toString()},
      {"yarn.nodemanager.vmem-check-enabled", "false"},
      {"yarn.app.mapreduce.am.resource.mb", "1024"},
      {"mapreduce.shuffle.port", Integer.toString(freePort())},
    };
  }

  private static Configuration site(Path state) {
    Configuration site = new Configuration(false);
    String classes = state.resolve("conf") + "," + System.getenv("HADOOP_HOME") + "/jars/*";
    String[][] properties = {
      {"yarn.nodemanager.aux-services", "mapreduce_shuffle"},
      {"yarn.nodemanager.resource.memory-mb", "3072"},
      {"yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage", "100"},
      {"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "100"},
      {"yarn.scheduler.capacity.root.queues", "default"},
      {"yarn.scheduler.capacity.root.default.capacity", "100"},
      {"yarn.scheduler.capacity.maximum-am-resource-percent", "0.7"},
      {"yarn.scheduler.capacity.node-locality-delay", "0"},
      {"yarn.application.classpath", classes},
      {"yarn.app.mapreduce.am.command-opts", QUICK_JVM + " -Xmx600m"},
      {"yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms", "100"},
      {"mapreduce.framework.name", "yarn"},
      {"mapreduce.application.classpath", classes},
      {"mapreduce.map.java.opts", QUICK_JVM},
      {"mapreduce.reduce.java.opts", QUICK_JVM},
      {"mapreduce.job.reduce.slowstart.completedmaps", "1"},
      {"mapreduce.client.completion.pollinterval", "200"},
    };
    set(site, properties);
    return site;
  }

  private static void set(Configuration site, String[][] properties) {
    for (String[] property : properties) {
      site.set(property[0], property[1]);
    }
  }

  /** A port that is free now, and that neither an earlier call nor the system has given or will give to another. */
  private static int freePort() throws IOException {
    for (; nextPort < FIRST_EPHEMERAL_PORT; nextPort++) {
      try (ServerSocket socket = new ServerSocket(nextPort, 1, InetAddress.getLoopbackAddress())) {
        nextPort++;
        return socket.getLocalPort();
      } catch (BindException taken) {
        continue;
      }
    }
    throw new IOException("no port is free");
  }
}

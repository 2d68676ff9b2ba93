package mrql;

import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.Set;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.ShutdownHookManager;

/** Serves the mrql driver on this process's standard streams, until the driver closes them. */
abstract class Engine {
  private final Set<String> shipped = new HashSet<>();
  private volatile Path folder;

  /** Contacts the cluster, and gives the configuration of its file systems. */
  abstract Configuration connect() throws IOException;

  /** How many megabytes the JVM leaves a task in its container. */
  abstract long freeMegabytes();

  /** Has a local file brought to every later task, under this name. */
  abstract void ship(File file, String name, Path folder) throws IOException;

  /** Runs the stage in a folder, and throws the reason if it fails. */
  abstract void run(String title, String stage, int reducers) throws Exception;

  /** Stops whatever is running. */
  abstract void stop() throws IOException;

  /** The last argument is {@code work=} and the user's choice of a folder, if there is one. */
  final void serve(String[] arguments) throws IOException {
    if (arguments.length != 1) {
      System.err.println("the engine does not take these arguments: " + String.join(" ", arguments));
      System.exit(2);
    }
    OutputStream replies = new FileOutputStream(FileDescriptor.out);
    System.setOut(System.err);
    Configuration configuration = connect();
    // Above the priority of the hook that closes file systems.
    ShutdownHookManager.get().addShutdownHook(() -> end(configuration), FileSystem.SHUTDOWN_HOOK_PRIORITY + 1);
    replies.write("mrql shim\n".getBytes(StandardCharsets.UTF_8));
    Wire wire = new Wire(System.in, replies);
    try (Storage storage = new Storage(configuration)) {
      for (byte[][] request = wire.next(); request != null; request = wire.next()) {
        try {
          switch (Wire.text(request[0])) {
            case "open":
              open(arguments[0].substring("work=".length()), configuration);
              wire.reply(Storage.url(folder), freeMegabytes());
              break;
            case "run":
              shipOnce(Wire.text(request[4]), Task.BINARY);
              shipOnce(Wire.text(request[5]), Task.GEOIP);
              run(Wire.text(request[1]), Wire.text(request[2]), (int) Wire.number(request[3]));
              wire.reply();
              break;
            default:
              storage.serve(request, wire);
          }
        } catch (Exception error) {
          error.printStackTrace();
          String own = Task.messageIn(error.toString());
          wire.refuse(own == null ? Wire.describe(error) : own);
        }
      }
    }
    stop();
    System.exit(0);
  }

  private void open(String chosen, Configuration configuration) throws IOException {
    Path parent = chosen.isEmpty() ? new Path(FileSystem.get(configuration).getHomeDirectory(), ".mrql") : new Path(chosen);
    FileSystem system = Storage.of(parent, configuration);
    Path own = system.makeQualified(new Path(parent, "mrql-" + UUID.randomUUID()));
    if (!system.mkdirs(parent) || !FileSystem.mkdirs(system, own, new FsPermission("700"))) {
      throw new IOException("cannot make the work folder " + own + "; name another with --work-dir");
    }
    folder = own;
  }

  private void shipOnce(String file, String name) throws IOException {
    if (!file.isEmpty() && !shipped.contains(name)) {
      if (!new File(file).isFile()) {
        throw new IOException("cannot send " + file + " to the workers: there is no such file");
      }
      ship(new File(file), name, folder);
      shipped.add(name);
    }
  }

  private void end(Configuration configuration) {
    try {
      stop();
      if (folder != null) {
        Storage.of(folder, configuration).delete(folder, true);
      }
    } catch (IOException error) {
      error.printStackTrace();
    }
  }
}

package mrql;

import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.ShutdownHookManager;

/** Serves the mrql driver on this process's standard streams, until the driver closes them or dies. */
abstract class Engine {
  private final Set<String> shipped = new HashSet<>();
  /** The folders that are removed at the end, however that comes. */
  private final Queue<Path> temporary = new ConcurrentLinkedQueue<>();
  /** The folders that are removed after those, if they are empty. */
  private final Queue<Path> tentative = new ConcurrentLinkedQueue<>();
  private volatile Configuration configuration;
  private Storage storage;
  private volatile Heartbeats heartbeats;
  private boolean hasEnded;

  /** Contacts the cluster, and gives the configuration of its file systems. */
  abstract Configuration connect() throws IOException;

  /** How many megabytes the JVM leaves a task in its container. */
  abstract long freeMegabytes();

  /** Has a local file brought to the tasks that need it. */
  abstract void ship(File file) throws IOException, InterruptedException;

  /** Runs the stage in a folder, and throws the reason if it fails. Its tasks need some shipped files, the plan first. */
  abstract void run(String title, String stage, int reducers, List<String> files) throws Exception;

  /** One path on each file system that the query uses. */
  final Path[] fileSystems() {
    return storage.used();
  }

  /** Stops whatever is running. Any thread may call it, at any time. */
  abstract void stop() throws IOException;

  /** The last argument is {@code work=} and the user's choice of a folder, if there is one. */
  final void serve(String[] arguments) throws IOException, InterruptedException {
    if (arguments.length != 1) {
      System.err.println("the engine does not take these arguments: " + String.join(" ", arguments));
      System.exit(2);
    }
    OutputStream replies = new FileOutputStream(FileDescriptor.out);
    System.setOut(System.err);
    // Above the priority of the hook that closes file systems.
    ShutdownHookManager.get().addShutdownHook(this::end, FileSystem.SHUTDOWN_HOOK_PRIORITY + 1);
    replies.write("mrql shim\n".getBytes(StandardCharsets.UTF_8));
    Wire wire = new Wire(System.in, replies);
    BlockingQueue<byte[][]> requests = listen(wire);
    while (true) {
      byte[][] request = requests.take();
      try {
        answer(request, arguments[0].substring("work=".length()), wire);
      } catch (Exception | Error error) {
        error.printStackTrace();
        String own = Task.messageIn(error.toString());
        wire.refuse(own == null ? Wire.describe(error) : own);
      }
    }
  }

  /** Takes requests on a thread of its own, which sees the driver go even while a job runs. */
  private BlockingQueue<byte[][]> listen(Wire wire) {
    BlockingQueue<byte[][]> requests = new LinkedBlockingQueue<>();
    Thread listener = new Thread(() -> {
      try {
        for (byte[][] request = wire.next(); request != null; request = wire.next()) {
          requests.add(request);
        }
      } catch (IOException error) {
        error.printStackTrace();
      }
      // A shutdown hook has only so much time, and a work folder may be large.
      end();
      System.exit(0);
    });
    listener.setDaemon(true);
    listener.start();
    return requests;
  }

  private void answer(byte[][] request, String work, Wire wire) throws Exception {
    switch (Wire.text(request[0])) {
      case "open":
        configuration = connect();
        storage = new Storage(configuration);
        heartbeats = new Heartbeats(configuration);
        Path parent = work.isEmpty() ? new Path(FileSystem.get(configuration).getHomeDirectory(), ".mrql") : new Path(work);
        wire.reply(Storage.url(temporaryFolder(parent)), freeMegabytes());
        break;
      case "temporary":
        temporary.add(new Path(Wire.text(request[1])));
        wire.reply();
        break;
      case "tentative":
        tentative.add(new Path(Wire.text(request[1])));
        wire.reply();
        break;
      case "run":
        List<String> files = new ArrayList<>();
        for (int at = 4; at < request.length; at++) {
          File file = new File(Wire.text(request[at]));
          files.add(file.getName());
          if (shipped.add(file.getName())) {
            ship(file);
          }
        }
        run(Wire.text(request[1]), Wire.text(request[2]), (int) Wire.number(request[3]), files);
        wire.reply();
        break;
      case "start heartbeat":
        temporary.add(new Path(Wire.text(request[1])));
        heartbeats.start(new Path(Wire.text(request[1])), Wire.number(request[2]));
        wire.reply();
        break;
      case "stop heartbeat":
        heartbeats.stop(new Path(Wire.text(request[1])));
        wire.reply();
        break;
      case "rename":
        rename(request, wire);
        break;
      default:
        storage.serve(request, wire);
    }
  }

  /** Makes a private folder in {@code parent}, which is removed at the end. */
  final Path temporaryFolder(Path parent) throws IOException {
    FileSystem system = Storage.of(parent, configuration);
    Path folder = system.makeQualified(new Path(parent, "mrql-" + UUID.randomUUID()));
    if (!system.mkdirs(parent) || !FileSystem.mkdirs(system, folder, new FsPermission("700"))) {
      throw new IOException("cannot make the work folder " + folder + "; name another with --work-dir");
    }
    temporary.add(folder);
    return folder;
  }

  /** {@link #end} waits for a rename, so that no file appears once other writers take this run for dead. */
  private synchronized void rename(byte[][] request, Wire wire) throws IOException, InterruptedException {
    if (hasEnded) {
      throw new IOException("the run has been stopped");
    }
    storage.serve(request, wire);
  }

  /** Tasks stop first, so that none makes a folder anew. A step that fails does not keep the others from theirs. */
  private synchronized void end() {
    hasEnded = true;
    if (heartbeats != null) {
      heartbeats.stopAll();
    }
    try {
      stop();
    } catch (IOException | RuntimeException error) {
      error.printStackTrace();
    }
    for (Path path = temporary.poll(); path != null; path = temporary.poll()) {
      try {
        Storage.of(path, configuration).delete(path, true);
      } catch (IOException | RuntimeException error) {
        error.printStackTrace();
      }
    }
    for (Path path = tentative.poll(); path != null; path = tentative.poll()) {
      try {
        Storage.of(path, configuration).delete(path, false);
      } catch (IOException | RuntimeException isNotEmpty) {
        // It holds a result, or the files of another writer.
      }
    }
  }
}

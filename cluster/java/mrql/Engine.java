package mrql;

import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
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
  private volatile Configuration configuration;
  private Storage storage;
  private Path folder;

  /** Contacts the cluster, and gives the configuration of its file systems. */
  abstract Configuration connect() throws IOException;

  /** How many megabytes the JVM leaves a task in its container. */
  abstract long freeMegabytes();

  /** Has a local file brought to the tasks that need it, under this name. */
  abstract void ship(File file, String name, Path folder) throws IOException;

  /** Runs the stage in a folder, and throws the reason if it fails. */
  abstract void run(String title, String stage, int reducers) throws Exception;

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
        open(work);
        wire.reply(Storage.url(folder), freeMegabytes());
        break;
      case "temporary":
        temporary.add(new Path(Wire.text(request[1])));
        wire.reply();
        break;
      case "run":
        String stage = Wire.text(request[2]);
        shipOnce(Wire.text(request[4]), Task.BINARY);
        shipOnce(Wire.text(request[5]), Task.plan(stage));
        for (int at = 6; at < request.length; at++) {
          shipOnce(Wire.text(request[at]), Task.database(at - 6));
        }
        run(Wire.text(request[1]), stage, (int) Wire.number(request[3]));
        wire.reply();
        break;
      default:
        storage.serve(request, wire);
    }
  }

  private void open(String chosen) throws IOException {
    Path parent = chosen.isEmpty() ? new Path(FileSystem.get(configuration).getHomeDirectory(), ".mrql") : new Path(chosen);
    FileSystem system = Storage.of(parent, configuration);
    folder = system.makeQualified(new Path(parent, "mrql-" + UUID.randomUUID()));
    if (!system.mkdirs(parent) || !FileSystem.mkdirs(system, folder, new FsPermission("700"))) {
      throw new IOException("cannot make the work folder " + folder + "; name another with --work-dir");
    }
    temporary.add(folder);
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

  /** Tasks stop first, so that none makes a folder anew. A step that fails does not keep the others from theirs. */
  private synchronized void end() {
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
  }
}

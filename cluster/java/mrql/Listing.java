package mrql;

import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;

/** The files that a file, folder or glob names. Hadoop's own globs differ from mrql's, and are only a part of this. */
final class Listing {
  private static final String ANY_DEPTH = "/**/";

  private final FileSystem system;
  /** By path, because a glob can match both a folder and what is in it. */
  private final Map<Path, FileStatus> found = new LinkedHashMap<>();

  private Listing(FileSystem system) {
    this.system = system;
  }

  static Collection<FileStatus> of(FileSystem system, Path path) throws IOException {
    Listing listing = new Listing(system);
    if (system.exists(path)) {
      listing.add(system.getFileStatus(path));
    } else {
      listing.addMatches(path.toString());
    }
    return listing.found.values();
  }

  /** Hadoop takes two stars for one, so each depth is tried for as long as there are folders. */
  private void addMatches(String glob) throws IOException {
    int at = glob.indexOf(ANY_DEPTH);
    if (at < 0) {
      for (FileStatus match : matches(glob)) {
        add(match);
      }
      return;
    }
    String head = glob.substring(0, at + 1);
    for (; Arrays.stream(matches(head)).anyMatch(FileStatus::isDirectory); head += "*/") {
      addMatches(head + glob.substring(at + ANY_DEPTH.length()));
    }
  }

  /** A star stands for no hidden name, such as that of a folder that a job is still writing. */
  private FileStatus[] matches(String glob) throws IOException {
    Path pattern = new Path(glob);
    FileStatus[] matches = system.globStatus(pattern, match -> hiddenNames(match) <= hiddenNames(pattern));
    return matches == null ? new FileStatus[0] : matches;
  }

  private void add(FileStatus file) throws IOException {
    if (!file.isDirectory()) {
      found.put(file.getPath(), file);
      return;
    }
    for (FileStatus child : system.listStatus(file.getPath())) {
      if (!isHidden(child.getPath().getName()) && !isLinkedFolder(child)) {
        add(child);
      }
    }
  }

  /** Such a link could lead in a circle, or to files that are read already. */
  private boolean isLinkedFolder(FileStatus file) {
    return file.isDirectory() && system instanceof RawLocalFileSystem
        && Files.isSymbolicLink(((RawLocalFileSystem) system).pathToFile(file.getPath()).toPath());
  }

  private static long hiddenNames(Path path) {
    return Arrays.stream(path.toUri().getPath().split("/")).filter(Listing::isHidden).count();
  }

  private static boolean isHidden(String name) {
    return name.startsWith(".") || name.startsWith("_");
  }
}

//! The names that reading a folder leaves out, on every file system and in archives.

/// What `hadoop fs -put` appends to the name of a file until it is whole.
const UNFINISHED_COPY: &str = "._COPYING_";
/// Ends the name of the empty object by which EMR marks a folder.
const FOLDER_MARK: &str = "_$folder$";
/// What AWS writes beside a load balancer's logs, to see that it may.
const LOAD_BALANCER_TEST: &str = "ELBAccessLogTestFile";
/// In the names of the checksums that AWS writes beside CloudTrail's events.
const CLOUDTRAIL_DIGEST: &str = "_CloudTrail-Digest_";

/// Whether a file is hidden, is the lock of an open workbook, is still being copied, or is a marker. The markers of
/// Hadoop and Spark, such as `_SUCCESS` and `_committed_17`, have no extension, so `_b.csv` is data.
pub fn is_hidden_file(name: &str) -> bool {
    let is_marker = name.starts_with('_') && !name.contains('.');
    is_marker
        || name == LOAD_BALANCER_TEST
        || name.contains(CLOUDTRAIL_DIGEST)
        || name.starts_with('.')
        || name.starts_with("~$")
        || name.ends_with(UNFINISHED_COPY)
        || name.ends_with(FOLDER_MARK)
}

/// Whether a folder is hidden, or is one in which Hadoop or Spark work, such as `_temporary`. `_day=1` is a partition.
pub fn is_hidden_folder(name: &str) -> bool {
    name.starts_with('.') || (name.starts_with('_') && !name.contains('='))
}

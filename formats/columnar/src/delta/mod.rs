//! Reads the log of a Delta table with `delta_kernel`, and gives its files to our own Parquet scan.
//!
//! ```text
//! _delta_log ──engine──▶ kernel ─┬─▶ schema ──────────────────────────────▶ TableSchema
//!                                └─▶ live files ──partition filter──▶ InputFile, with its deleted rows
//! ```

mod engine;
mod names;
mod partitions;
mod schema;

use crate::panics::without_panic;
use crate::parquet::VERSION;
use crate::table_schema::{TableFile, TableSchema};
use arrow_array::Array;
use arrow_array::cast::AsArray;
use delta_kernel::engine::arrow_data::ArrowEngineData;
use delta_kernel::scan::ScanMetadata;
use delta_kernel::scan::state::ScanFile;
use delta_kernel::{KernelError, KernelResult, SnapshotRef};
use engine::LogReader;
use mrql_input::options::Options;
use mrql_schema::{Error, FolderFilter, PartitionKey, without_secrets};
use mrql_storage::{InputFile, Location, StoredFile, TableFormat, join, side_by_side};
use names::Names;
use partitions::Partitions;
use std::ops::Range;
use std::sync::Arc;

/// One version of a table.
pub struct Snapshot {
    /// The files that may have wanted rows, oldest first.
    pub files: Vec<InputFile>,
    pub partition_keys: Vec<PartitionKey>,
    pub schema: Arc<TableSchema>,
}

/// A file that the log has added, and has not removed.
struct LiveFile {
    file: ScanFile,
    statistics: Option<String>,
}

/// The table in `folder`, without the partitions that `filter` refuses.
pub fn open(
    location: &Location,
    folder: &str,
    options: &Options,
    filter: &mut FolderFilter<'_>,
) -> Result<Snapshot, Error> {
    let name = without_secrets(folder);
    let reader = LogReader::new(
        location,
        Names::new(folder),
        options.threads,
        options.cancellation.clone(),
    );
    let failed = |error| explain(error, &name, location, options);
    let (snapshot, mut live) = guarded(|| replay(&reader, VERSION.of(options))).map_err(failed)?;
    live.sort_by(|left, right| {
        (left.file.modification_time, &left.file.path)
            .cmp(&(right.file.modification_time, &right.file.path))
    });

    let schema = Arc::new(schema::of(&snapshot));
    let mut partitions = Partitions::new(&snapshot, &schema, &options.spelling.zone);
    let mut wanted = Vec::new();
    for live in live {
        if let Some(values) = partitions
            .values_if_wanted(&live.file.partition_values, filter)
            .map_err(failed)?
        {
            wanted.push((live, values));
        }
    }
    let open = |(LiveFile { file, statistics }, partition)| {
        let stored = StoredFile::new(file.size.max(0) as u64, file.modification_time);
        let mut input = location.open(
            &reader.names().of_path(&file.path).map_err(failed)?,
            &stored,
        )?;
        if input.size().is_some_and(|size| size != stored.size) {
            let message = format!(
                "its table's log gives it {} bytes, so it has been changed or cut",
                stored.size
            );
            return Err(Error::in_file(&input.name, message));
        }
        let deleted = guarded(|| file.dv_info.get_row_indexes(&reader, snapshot.table_root()))
            .map_err(failed)?;
        let deleted = deleted.unwrap_or_default();
        let rows = file
            .stats
            .map(|stats| stats.num_records.saturating_sub(deleted.len() as u64));
        input.partition = partition;
        input.notes.set(Arc::new(TableFile {
            deleted: as_ranges(&deleted),
            rows,
            statistics,
        }));
        Ok::<_, Error>(input)
    };
    let files = side_by_side(wanted, reader.threads(), open)?;
    Ok(Snapshot {
        files,
        partition_keys: partitions.keys(),
        schema,
    })
}

/// The kernel and Arrow panic on some damaged bytes.
fn guarded<T>(work: impl FnOnce() -> KernelResult<T>) -> KernelResult<T> {
    without_panic(work)
        .unwrap_or_else(|| Err(KernelError::generic("a file of it cannot be decoded")))
}

fn replay(reader: &LogReader, version: Option<u64>) -> KernelResult<(SnapshotRef, Vec<LiveFile>)> {
    let builder = delta_kernel::Snapshot::builder_for(names::ROOT);
    let snapshot = match version {
        Some(version) => builder.at_version(version).build(reader)?,
        None => builder.build(reader)?,
    };
    let scan = snapshot
        .clone()
        .scan_builder()
        .without_row_transforms()
        .build()?;
    let mut live = Vec::new();
    for batch in scan.scan_metadata(reader)? {
        let batch = batch?;
        let files = batch.visit_scan_files(Vec::new(), |files, file| files.push(file))?;
        let mut statistics = statistics_of(&batch)
            .filter(|all| all.len() == files.len())
            .into_iter()
            .flatten();
        live.extend(files.into_iter().map(|file| LiveFile {
            file,
            statistics: statistics.next().flatten(),
        }));
    }
    check_against_checksum(&snapshot, &live)?;
    Ok((snapshot, live))
}

/// A commit that is cut at the end of a line is still valid. Only the version's `.crc` file, if it has one, shows that.
fn check_against_checksum(snapshot: &SnapshotRef, live: &[LiveFile]) -> KernelResult<()> {
    let Some(stated) = snapshot.get_file_stats_if_present() else {
        return Ok(());
    };
    let files = live.len() as i64;
    let bytes = live.iter().map(|it| it.file.size).sum::<i64>();
    if (stated.num_files(), stated.table_size_bytes()) == (files, bytes) {
        return Ok(());
    }
    Err(KernelError::generic(format!(
        "its commits list {files} files of {bytes} bytes, but the checksum of version {} says {} files of {} bytes",
        snapshot.version(),
        stated.num_files(),
        stated.table_size_bytes()
    )))
}

/// The statistics of each file in `batch`. The kernel's own description of a file has only its number of rows.
fn statistics_of(batch: &ScanMetadata) -> Option<Vec<Option<String>>> {
    let rows = batch
        .scan_files
        .data()
        .any_ref()
        .downcast_ref::<ArrowEngineData>()?
        .record_batch();
    let paths = rows.column_by_name("path")?;
    let texts = rows.column_by_name("stats")?.as_string_opt::<i32>()?;
    let is_file = |row: &usize| {
        paths.is_valid(*row)
            && batch
                .scan_files
                .selection_vector()
                .get(*row)
                .is_none_or(|is_selected| *is_selected)
    };
    Some(
        (0..rows.num_rows())
            .filter(is_file)
            .map(|row| texts.is_valid(row).then(|| texts.value(row).to_owned()))
            .collect(),
    )
}

fn as_ranges(ascending: &[u64]) -> Arc<[Range<u64>]> {
    ascending
        .chunk_by(|row, next| row + 1 == *next)
        .map(|run| run[0]..run[run.len() - 1].saturating_add(1))
        .collect()
}

/// The kernel's `error` in the user's terms.
fn explain(error: KernelError, table: &str, location: &Location, options: &Options) -> Error {
    let log = join(table, TableFormat::Delta.log_folder());
    let message = match error {
        _ if options.cancellation.check().is_err() => return Error::Cancelled,
        KernelError::Backtraced { source, .. } => return explain(*source, table, location, options),
        KernelError::IOError(cause) => return Error::reading(table)(cause),
        _ if location.file_system().are_folders(&[log]).is_ok_and(|found| found == [false]) => {
            "this is not a Delta table, since it has no folder _delta_log".to_owned()
        }
        KernelError::Unsupported(feature) => format!("this Delta table needs what mrql cannot read: {feature}"),
        KernelError::MaxCatalogVersion(_) => {
            "this Delta table has the feature catalogManaged, so only its catalog knows its latest version".to_owned()
        }
        error => {
            let cause = error.to_string().replace(names::ROOT, "").replace("Generic delta kernel error: ", "");
            match VERSION.of(options) {
                Some(version) => {
                    format!("version {version} of this Delta table is not in its log, or the log is damaged: {cause}")
                }
                None => format!("the log of this Delta table is damaged: {cause}"),
            }
        }
    };
    Error::in_file(table, message)
}

//! What the kernel asks of an engine: to list and read the files of a log, as Arrow's batches.
//!
//! The kernel's own engine reads through `object_store`, and so could not read through a cluster's client.

use super::names::Names;
use bytes::Bytes;
use delta_kernel::arrow::json::ReaderBuilder;
use delta_kernel::engine::arrow_conversion::TryFromArrow;
use delta_kernel::engine::arrow_expression::ArrowEvaluationHandler;
use delta_kernel::engine::{arrow_utils, reader_options};
use delta_kernel::engine_data::FilteredEngineData;
use delta_kernel::schema::{SchemaRef, StructType};
use delta_kernel::{
    Engine, EngineData, EvaluationHandler, FileDataReadResultIterator, FileMeta, FileSize,
    FileSlice, JsonHandler, KernelError, KernelResult, KernelResultIterator,
    KernelResultIteratorStatic, ParquetFooter, ParquetHandler, PredicateRef, StorageHandler,
};
use mrql_schema::Cancellation;
use mrql_storage::{FileSystem, Location, list_one, lock, side_by_side};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use url::Url;

/// How many commits are read ahead of the kernel, and so how many requests wait at once.
const COMMITS_AT_ONCE: usize = 64;
const MOST_BATCH_ROWS: usize = 8192;
/// The kernel reads a log twice, and many deletion vectors from one file. So much of what it has read is kept.
const MOST_KEPT_BYTES: usize = 128 << 20;

type Batches = Vec<Box<dyn EngineData>>;

#[derive(Clone)]
pub(super) struct LogReader(Arc<Shared>);

struct Shared {
    files: Arc<dyn FileSystem>,
    names: Names,
    threads: usize,
    cancellation: Cancellation,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    contents: HashMap<Url, Bytes>,
    bytes: usize,
}

impl LogReader {
    pub fn new(
        location: &Location,
        names: Names,
        threads: usize,
        cancellation: Cancellation,
    ) -> Self {
        let threads = match location {
            Location::Bucket(_) => COMMITS_AT_ONCE,
            Location::Local | Location::Cluster(_) => threads.clamp(1, 8),
        };
        Self(Arc::new(Shared {
            files: location.file_system(),
            names,
            threads,
            cancellation,
            kept: Mutex::default(),
        }))
    }

    pub fn names(&self) -> &Names {
        &self.0.names
    }

    /// How many files are best read at once.
    pub fn threads(&self) -> usize {
        self.0.threads
    }

    fn content(&self, url: &Url) -> KernelResult<Bytes> {
        self.0.cancellation.check().map_err(KernelError::generic)?;
        if let Some(content) = lock(&self.0.kept).contents.get(url) {
            return Ok(content.clone());
        }
        let name = self.0.names.of_url(url)?;
        let content = Bytes::from(
            self.0
                .files
                .read_all(&name)
                .map_err(|cause| unreadable(&name, &cause))?,
        );
        let mut kept = lock(&self.0.kept);
        if kept.bytes + content.len() <= MOST_KEPT_BYTES {
            kept.bytes += content.len();
            kept.contents.insert(url.clone(), content.clone());
        }
        Ok(content)
    }

    fn read_commit(&self, url: &Url, schema: &SchemaRef) -> KernelResult<Batches> {
        let content = self.content(url)?;
        let decode = || {
            // A writer that ran out of space leaves this. Reading on would pass over all that it committed.
            if content.trim_ascii().is_empty() {
                return Err(KernelError::generic("it is empty"));
            }
            let rows = (memchr::memchr_iter(b'\n', &content).count() + 1).min(MOST_BATCH_ROWS);
            let builder = ReaderBuilder::new(Arc::new(arrow_utils::json_arrow_schema(schema)?));
            let order = arrow_utils::build_json_reorder_indices(schema)?;
            let batches = builder
                .with_coerce_primitive(true)
                .with_batch_size(rows)
                .build(&content[..])?;
            batches
                .map(|batch| {
                    Ok(Box::new(arrow_utils::fixup_json_read(batch?, &order, url.as_str())?) as _)
                })
                .collect()
        };
        decode().map_err(|error| in_file(url, error))
    }

    fn read_checkpoint(
        &self,
        url: &Url,
        schema: SchemaRef,
    ) -> KernelResult<FileDataReadResultIterator> {
        let content = self.content(url)?;
        let metadata = ArrowReaderMetadata::load(&content, reader_options())
            .map_err(|error| in_file(url, error.into()))?;
        let (order, mask) = arrow_utils::parquet_read_plan(&schema, &metadata)?;
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(content, metadata)
            .with_batch_size(MOST_BATCH_ROWS);
        if let Some(mask) = mask {
            builder = builder.with_projection(mask);
        }
        let url = url.clone();
        Ok(Box::new(builder.build()?.map(move |batch| {
            let batch = batch.map_err(|error| in_file(&url, error.into()))?;
            Ok(Box::new(arrow_utils::fixup_parquet_read(
                batch,
                &order,
                None,
                Some(url.as_str()),
                Some(&schema),
            )?) as _)
        })))
    }
}

/// The kernel goes on without some files if it is told that they are missing.
fn unreadable(name: &str, cause: &io::Error) -> KernelError {
    match cause.kind() {
        io::ErrorKind::NotFound => KernelError::file_not_found(name),
        kind => KernelError::IOError(io::Error::new(kind, format!("{name}: {cause}"))),
    }
}

fn in_file(url: &Url, error: KernelError) -> KernelError {
    match error {
        KernelError::Backtraced { source, .. } => in_file(url, *source),
        error => KernelError::generic(format!("{url}: {error}")),
    }
}

fn read_only<T>() -> KernelResult<T> {
    Err(KernelError::unsupported("writing to a table"))
}

/// The items of `all`, or its failure as the only one.
fn items<T>(
    all: KernelResult<impl IntoIterator<Item = KernelResult<T>>>,
) -> impl Iterator<Item = KernelResult<T>> {
    let (items, failure) = match all {
        Ok(items) => (Some(items), None),
        Err(failure) => (None, Some(Err(failure))),
    };
    items.into_iter().flatten().chain(failure)
}

impl Engine for LogReader {
    fn evaluation_handler(&self) -> Arc<dyn EvaluationHandler> {
        Arc::new(ArrowEvaluationHandler)
    }

    fn storage_handler(&self) -> Arc<dyn StorageHandler> {
        Arc::new(self.clone())
    }

    fn json_handler(&self) -> Arc<dyn JsonHandler> {
        Arc::new(self.clone())
    }

    fn parquet_handler(&self) -> Arc<dyn ParquetHandler> {
        Arc::new(self.clone())
    }
}

impl StorageHandler for LogReader {
    /// The files in the folder of `start` that sort after it.
    fn list_from(&self, start: &Url) -> KernelResult<KernelResultIteratorStatic<FileMeta>> {
        let folder = start.join(".")?;
        let prefix = self.0.names.of_url(&folder)?;
        let listing = list_one(&*self.0.files, prefix.clone())
            .map_err(|cause| unreadable(&prefix, &cause))?;
        let mut files = Vec::new();
        for (name, stored) in listing.files {
            let mut url = folder.clone();
            url.path_segments_mut()
                .map(|mut path| _ = path.pop_if_empty().push(&name))
                .map_err(|()| KernelError::invalid_table_location(&folder))?;
            if url > *start {
                files.push(FileMeta::new(url, stored.modified, stored.size));
            }
        }
        files.sort();
        Ok(Box::new(files.into_iter().map(Ok)))
    }

    fn read_files(&self, files: Vec<FileSlice>) -> KernelResult<KernelResultIteratorStatic<Bytes>> {
        let reader = self.clone();
        Ok(Box::new(files.into_iter().map(move |(url, range)| {
            let content = reader.content(&url)?;
            match range {
                None => Ok(content),
                Some(range) if range.start <= range.end && range.end <= content.len() as u64 => {
                    Ok(content.slice(range.start as usize..range.end as usize))
                }
                Some(_) => Err(in_file(&url, KernelError::generic("it is cut short"))),
            }
        })))
    }

    fn head(&self, url: &Url) -> KernelResult<FileMeta> {
        let name = self.0.names.of_url(url)?;
        let stored = self
            .0
            .files
            .file(&name)
            .map_err(|cause| unreadable(&name, &cause))?;
        Ok(FileMeta::new(url.clone(), stored.modified, stored.size))
    }

    fn copy_atomic(&self, _: &Url, _: &Url) -> KernelResult<()> {
        read_only()
    }

    fn put(&self, _: &Url, _: Bytes, _: bool) -> KernelResult<()> {
        read_only()
    }

    fn delete(&self, _: &Url) -> KernelResult<()> {
        read_only()
    }
}

impl JsonHandler for LogReader {
    fn parse_json(
        &self,
        texts: Box<dyn EngineData>,
        schema: SchemaRef,
    ) -> KernelResult<Box<dyn EngineData>> {
        arrow_utils::parse_json(texts, schema)
    }

    fn read_json_files(
        &self,
        files: &[FileMeta],
        schema: SchemaRef,
        _: Option<PredicateRef>,
    ) -> KernelResult<FileDataReadResultIterator> {
        let reader = self.clone();
        let groups = Vec::from_iter(files.chunks(COMMITS_AT_ONCE).map(<[_]>::to_vec));
        Ok(Box::new(groups.into_iter().flat_map(move |group| {
            let read =
                |file: FileMeta| super::guarded(|| reader.read_commit(&file.location, &schema));
            items(
                side_by_side(group, reader.threads(), read)
                    .map(|commits| commits.into_iter().flatten().map(Ok)),
            )
        })))
    }

    fn write_json_file(
        &self,
        _: &Url,
        _: KernelResultIterator<'_, FilteredEngineData>,
        _: bool,
    ) -> KernelResult<FileSize> {
        read_only()
    }
}

impl ParquetHandler for LogReader {
    fn read_parquet_files(
        &self,
        files: &[FileMeta],
        schema: SchemaRef,
        _: Option<PredicateRef>,
    ) -> KernelResult<FileDataReadResultIterator> {
        let reader = self.clone();
        let urls = Vec::from_iter(files.iter().map(|file| file.location.clone()));
        Ok(Box::new(urls.into_iter().flat_map(move |url| {
            items(reader.read_checkpoint(&url, schema.clone()))
        })))
    }

    fn read_parquet_footer(&self, file: &FileMeta) -> KernelResult<ParquetFooter> {
        let metadata = ArrowReaderMetadata::load(&self.content(&file.location)?, reader_options());
        let metadata = metadata.map_err(|error| in_file(&file.location, error.into()))?;
        Ok(ParquetFooter {
            schema: Arc::new(StructType::try_from_arrow(metadata.schema().as_ref())?),
        })
    }

    fn write_parquet_file(
        &self,
        _: Url,
        _: KernelResultIteratorStatic<Box<dyn EngineData>>,
    ) -> KernelResult<FileSize> {
        read_only()
    }
}

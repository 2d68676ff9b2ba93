//! The files of a source whose rows may still be arriving.

use crate::registry::{Registered, definitions};
use crate::{Declaration, Error, FolderFilter, Format, PartitionKey, Settings};
use mrql_columnar::{DELTA, PARQUET, TableSchema, delta};
use mrql_input::TextFormat;
use mrql_input::options::{Options, TYPES};
use mrql_schema::typing;
use mrql_storage::{
    Cloud, Declared, Discovery, Growth, InputFile, Lister, Resolved, Resolver, Watch, Wrapped,
    folder_of, without_copies,
};
use std::path::Path;
use std::sync::Arc;

/// What there is of a source now.
#[derive(Debug)]
pub(crate) struct Arrived {
    pub files: Vec<InputFile>,
    /// Whether every partition has been passed over, so that `files` only show which columns there are.
    pub are_examples: bool,
    pub partition_keys: Vec<PartitionKey>,
    /// The columns, if it is a Delta table.
    pub table: Option<Arc<TableSchema>>,
}

impl Arrived {
    /// The keys that come from the names of folders. Those of a Delta table are columns of its schema.
    pub fn keys_of_folders(&self) -> impl Iterator<Item = &PartitionKey> {
        self.partition_keys.iter().filter(|_| self.table.is_none())
    }
}

/// The files of a source as far as they can be read now, each with the values of its partition.
pub(crate) fn resolve(
    declaration: &Declaration,
    settings: &Settings,
    options: &Options,
    cloud: &Arc<Cloud>,
    filter: &mut FolderFilter<'_>,
) -> Result<Arrived, Error> {
    let named = declaration.format.or(settings.reading.format);
    let types = TYPES.of(options);
    let items = [&settings.reading.types, &types]
        .into_iter()
        .flatten()
        .flat_map(|list| typing::split_list(list));
    let declared = items
        .map(typing::split_type)
        .filter_map(|(name, ty)| Some((name, ty?)))
        .collect();
    let mut keeps = |values: &[_]| filter(values);
    let mut partitions = Discovery::new(&mut keeps, &options.spelling, declared);
    let lister = Lister {
        remote: settings.remote.as_ref(),
        cloud,
        declared: match named {
            None => Declared::Nothing,
            Some(DELTA) => Declared::DeltaTable,
            Some(PARQUET) => Declared::Parquet,
            Some(_) => Declared::OtherFiles,
        },
    };
    let resolver = Resolver {
        lister,
        temp_dir: &settings.temp_dir,
        unpacking: settings.unpacking,
        threads: settings.threads,
    };
    let paths = &declaration.paths;
    let resolved = match &settings.watch {
        _ if paths
            .iter()
            .any(|path| settings.reading.frames.contains_key(path)) =>
        {
            Resolved::Files(
                paths
                    .iter()
                    .map(|path| frame(path, settings))
                    .collect::<Result<_, _>>()?,
            )
        }
        Some(watch) => resolver.follow(paths, &mut partitions, || {
            watched(watch, declaration, settings, options)
        })?,
        None => resolver.resolve(paths, &mut partitions)?,
    };
    let (files, are_examples) = match resolved {
        Resolved::Files(files) => (files, false),
        Resolved::Examples(files) => (files, true),
        Resolved::Delta(location, folder) => {
            let delta::Snapshot {
                files,
                partition_keys,
                schema,
            } = delta::open(&location, &folder, options, filter)?;
            return Ok(Arrived {
                files,
                are_examples: false,
                partition_keys,
                table: Some(schema),
            });
        }
    };
    let mut files = without_copies(files, &options.decoding);
    for file in files
        .iter()
        .filter(|file| settings.heeds_pauses && settings.watch.is_none() && file.size().is_none())
    {
        file.heed_pauses()?;
        while named.is_none()
            && may_be_lone_header(&file.head(&options.decoding, 1)?)
            && file.has_paused()
        {}
    }
    for file in &mut files {
        file.partition = partitions
            .values(folder_of(&file.name))?
            .into_iter()
            .map(|it| (it.key, it.value))
            .collect();
    }
    Ok(Arrived {
        files,
        are_examples,
        partition_keys: partitions.keys(),
        table: None,
    })
}

/// The files that are followed, without the lines that are still being written.
fn watched(
    watch: &Watch,
    declaration: &Declaration,
    settings: &Settings,
    options: &Options,
) -> Result<Vec<InputFile>, Error> {
    let named = declaration.format.or(settings.reading.format);
    let whole_lines = |file: InputFile| {
        let head = file.head(&options.decoding, 0)?;
        let has_lines = |format: Format| format.as_text().is_some_and(TextFormat::has_lines);
        let has_lines = match named {
            Some(format) => has_lines(format),
            None if matches!(
                Wrapped::of(&head),
                Wrapped::SoFar(_) | Wrapped::Repeatedly(_)
            ) =>
            {
                false
            }
            None => definitions()
                .filter(|format| !has_lines(format.name()))
                .all(|format| !format.recognises(&String::from_utf8_lossy(&head))),
        };
        if has_lines {
            file.without_unfinished_line(&options.decoding)
        } else {
            Ok(file)
        }
    };
    let awaited = |file: InputFile| {
        if settings.awaits_line_end && file.lacks_line_end()? {
            whole_lines(file)
        } else {
            Ok(file)
        }
    };
    let growth = if settings.awaits_line_end {
        Growth::Expected
    } else {
        Growth::Unlikely
    };
    watch
        .resolve(&declaration.paths, growth)?
        .into_iter()
        .map(awaited)
        .collect()
}

fn frame(path: &Path, settings: &Settings) -> Result<InputFile, Error> {
    let mixed = || {
        Error::Usage(format!(
            "one source cannot have both a frame and {}; use `union`",
            path.display()
        ))
    };
    let frame = settings.reading.frames.get(path).ok_or_else(mixed)?;
    Ok(InputFile::in_memory(
        path,
        frame.bytes(),
        Arc::new(frame.clone()),
    ))
}

/// Whether only a second line can tell if this is a table.
fn may_be_lone_header(head: &[u8]) -> bool {
    let is_one_line = memchr::memchr_iter(b'\n', head).count() == 1;
    is_one_line
        && head.iter().any(|byte| b",;\t|".contains(byte))
        && !head.iter().any(|byte| b"{[=".contains(byte))
}

//! An input that has been found, recognised and sampled.

mod inference;

pub use inference::Evidence;

use crate::arrivals::{self, Arrived};
use crate::detect::{self, Formats};
use crate::registry::{self, Registered, formats_of, is_text};
use crate::{
    BadRows, Bookmark, Declaration, Error, Extent, Field, FolderFilter, Format, PartitionKey,
    PartitionValue, Pass, Scan, Schema, Settings, bookmark, several,
};
use mrql_columnar::DELTA;
use mrql_columnar::TableSchema;
use mrql_input::options::{Options, TYPES};
use mrql_input::{Coverage, Nature, Setup, refuse_renamed_columns};
use mrql_schema::typing::{self, Keys, Known};
use mrql_storage::{Cloud, InputFile, without_suffix};
use mrql_text::WrappingNote;
use mrql_values::Arena;
use std::path::PathBuf;
use std::sync::Arc;

/// Files in input order, and the schema that they seem to have.
#[derive(Debug)]
pub struct Source {
    /// A scan of no fields.
    base: Scan,
    paths: Vec<PathBuf>,
    schema: Schema,
    warnings: Vec<String>,
    found: Found,
    /// Whether the times that its formats give count nanoseconds.
    has_nanos: bool,
}

/// What it has been opened from.
#[derive(Debug)]
struct Found {
    declaration: Declaration,
    arrived: Arrived,
    /// The partition keys that no folder has been passed over for, because the files have columns of these names.
    overruled: Vec<String>,
    settings: Settings,
}

impl Source {
    /// Finds the files, detects their format, and guesses types from the first rows.
    pub fn open(declaration: &Declaration, settings: &Settings) -> Result<Self, Error> {
        Self::open_where(declaration, settings, &mut |_| true)
    }

    /// The same, without a look into the partitions that `filter` refuses.
    pub fn open_where(
        declaration: &Declaration,
        settings: &Settings,
        filter: &mut FolderFilter<'_>,
    ) -> Result<Self, Error> {
        Self::find(declaration, settings, filter, Vec::new())
    }

    /// Whether folders have been passed over, and a partition key has proved to be a column of the files' own.
    ///
    /// That can show late.
    pub fn has_pruned_by_own_column(&self) -> bool {
        self.partition_keys().iter().any(|key| key.pruned > 0)
            && self
                .shadowed_keys()
                .any(|key| !self.found.overruled.contains(key))
    }

    /// Opens it again, and lets `filter` judge folders only by the keys that are no columns of the files.
    pub fn correct_pruning(&mut self, filter: &mut FolderFilter<'_>) -> Result<(), Error> {
        let Found {
            declaration,
            settings,
            overruled,
            ..
        } = &self.found;
        let overruled = self.shadowed_keys().chain(overruled).cloned().collect();
        *self = Self::find(declaration, settings, filter, overruled)?;
        Ok(())
    }

    fn shadowed_keys(&self) -> impl Iterator<Item = &String> {
        let keys = self.found.arrived.keys_of_folders().map(|key| &key.name);
        keys.filter(|key| self.has_own_column(key))
    }

    fn find(
        declaration: &Declaration,
        settings: &Settings,
        filter: &mut FolderFilter<'_>,
        overruled: Vec<String>,
    ) -> Result<Self, Error> {
        let named = declaration.format.or(settings.reading.format);
        named.map_or(Ok(()), |format| {
            registry::check_names(declaration, &[format])
        })?;
        let mut options = settings.options(declaration)?;
        let cloud = Arc::new(Cloud::for_reading(
            settings.range_cache.clone(),
            settings.threads,
        ));
        let mut by_other_keys = |values: &[PartitionValue]| {
            filter(&Vec::from_iter(
                values
                    .iter()
                    .filter(|value| !overruled.contains(&value.key))
                    .cloned(),
            ))
        };
        let arrived =
            arrivals::resolve(declaration, settings, &options, &cloud, &mut by_other_keys)?;
        options.decoding.drops_nuls = true;
        options.notes.set::<TableSchema>(arrived.table.clone());
        let named = if arrived.table.is_some() {
            Some(DELTA)
        } else {
            named
        };
        let mut files = arrived.files.clone();
        let notes = match named {
            Some(_) => Vec::new(),
            None => detect::leave_out_readmes(&mut files),
        };
        let formats = detect::formats(&mut files, &options, named)?;
        registry::check_names(declaration, formats.all())?;
        let found = Found {
            declaration: declaration.clone(),
            arrived,
            overruled,
            settings: settings.clone(),
        };
        let source = Self::read_as(found, &formats, files, options);
        cloud.stop_keeping_ranges();
        let mut source = source?;
        source.warnings.extend(notes);
        Ok(source)
    }

    fn read_as(
        found: Found,
        formats: &Formats,
        files: Vec<InputFile>,
        mut options: Options,
    ) -> Result<Self, Error> {
        let (format, settings) = (formats.all()[0], &found.settings);
        let is_log = format.definition().nature() == Nature::Log;
        let paths = files.iter().map(|file| file.path().to_owned()).collect();
        options.decoding.drops_nuls = is_log;
        let envelope = files.iter().find_map(|file| file.notes.envelope());
        options.notes.set_wrapping(envelope);
        let mut setup = Setup {
            options,
            files,
            warnings: Vec::new(),
        };
        let (mut known, own_columns) = match formats {
            Formats::One(format) => (format.definition().columns(&mut setup)?, Vec::new()),
            Formats::Several(formats) => several::columns(formats, &mut setup)?,
        };
        let default = if is_log {
            BadRows::SkipFew
        } else {
            BadRows::Fail
        };
        let mut base = format.definition().scan(
            setup.options,
            settings.reading.bad_rows.unwrap_or(default),
            setup.files.into(),
        );
        base.formats = own_columns;
        if base
            .formats
            .iter()
            .any(|(format, _)| format.definition().keys() != Keys::Closed)
        {
            base.keys = Keys::Json;
        }
        let partition_keys =
            Vec::from_iter(found.arrived.keys_of_folders().map(|key| key.name.clone()));
        let open = base.keys != Keys::Closed || known.is_empty();
        for types in [&settings.reading.types, &TYPES.of(&base.options)]
            .into_iter()
            .flatten()
        {
            let is_of_folders = |name: &str| {
                let is_named = |other: &String| other.eq_ignore_ascii_case(name);
                !open
                    && partition_keys.iter().any(is_named)
                    && !known.iter().any(|known| is_named(&known.name))
            };
            let of_files =
                typing::split_list(types).filter(|item| !is_of_folders(typing::split_type(item).0));
            let of_files = Vec::from_iter(of_files).join(",");
            typing::declare(&mut known, &of_files, base.keys)?;
            base.declared_floats.extend(typing::floats(&of_files));
        }
        (base.known, base.partition_keys) = (known, partition_keys);
        let mut source = Self {
            base,
            paths,
            schema: Schema {
                columns: Vec::new(),
                open,
            },
            warnings: setup.warnings,
            found,
            has_nanos: false,
        };
        source.guess();
        if source.found.arrived.are_examples {
            source.base.files = [].into();
        }
        Ok(source)
    }

    /// The format of its first file. Only logs may differ from that.
    pub fn format(&self) -> Format {
        self.base.format
    }

    /// Each format with its envelope, such as `weblog in Kubernetes CRI`.
    pub fn description(&self) -> String {
        let mut kinds = Vec::new();
        for file in self.base.files.iter().filter(|file| file.format.is_some()) {
            let format = self.base.format_of(file);
            let kind = file
                .notes
                .envelope()
                .map_or(format.to_string(), |envelope| {
                    format!("{format} in {envelope}")
                });
            kinds.extend(Some(kind).filter(|kind| !kinds.contains(kind)));
        }
        if kinds.is_empty() {
            self.format().to_string()
        } else {
            kinds.join(" and ")
        }
    }

    /// The declaration, such as `syslog()`, under which its files have `column`, which their present reading lacks.
    pub fn declaration_with(&self, column: &str) -> Option<String> {
        let format =
            detect::alternative(self.format(), self.base.options.notes.envelope(), column)?;
        let declaration = Declaration {
            format: Some(format),
            options: Vec::new(),
            ..self.found.declaration.clone()
        };
        let other = self
            .bytes()
            .and_then(|_| Self::open(&declaration, &self.found.settings).ok())?;
        let has_rows = || {
            let mut reader = Pass::new(other.base.clone(), Coverage::Start, Vec::new()).reader();
            reader.next_chunk().is_ok()
                && reader
                    .next_batch(&Arena::new())
                    .is_ok_and(|batch| batch.is_some())
        };
        (other.schema.column(column).is_some() && has_rows()).then(|| format!("{format}()"))
    }

    /// What has been learnt of how records begin: a line for each layout, with the names of the columns in it.
    pub fn layouts(&self) -> Vec<&str> {
        formats_of(&self.base)
            .flat_map(|format| format.layouts(&self.base.files))
            .collect()
    }

    /// The files in input order; `-` is standard input.
    pub fn files(&self) -> &[PathBuf] {
        &self.paths
    }

    /// The keys of its `key=value` folders.
    pub fn partition_keys(&self) -> &[PartitionKey] {
        &self.found.arrived.partition_keys
    }

    fn has_own_column(&self, name: &str) -> bool {
        self.base
            .known
            .iter()
            .any(|known| known.name.to_lowercase() == name.to_lowercase())
    }

    /// The files' size as they are stored, unless one is a pipe.
    pub fn bytes(&self) -> Option<u64> {
        self.base.files.iter().map(InputFile::size).sum()
    }

    /// What looked odd when it was opened.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether the name of some file says that it is compressed.
    pub fn is_compressed(&self) -> bool {
        self.base
            .files
            .iter()
            .any(|file| without_suffix(&file.name) != &*file.name)
    }

    /// The columns, as far as they are known.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Whether a later row could change the schema.
    pub fn may_widen(&self) -> bool {
        self.schema.open
            || is_text(&self.base)
                && self
                    .base
                    .known
                    .iter()
                    .any(|known| known.typing.is_inferred_from_text())
    }

    /// A scan whose batches have just these columns, in this order.
    pub fn scan(&self, fields: Vec<Field>, extent: Extent) -> Scan {
        Scan {
            fields,
            extent,
            ..self.base.clone()
        }
    }

    /// Starts to read all rows. Passes over one source must not overlap.
    pub fn start(&self, scan: &Scan) -> Result<Pass, Error> {
        formats_of(scan).try_for_each(|format| format.check(scan))?;
        refuse_renamed_columns(scan, self.found.settings.reading.types.as_deref())?;
        self.base.files.iter().try_for_each(InputFile::rewind)?;
        Ok(Pass::new(
            scan.clone(),
            Coverage::Whole,
            self.warnings.clone(),
        ))
    }

    /// Starts to read about `bytes` of input, in small chunks spread over all files, ignoring whatever is wrong.
    ///
    /// Of a pipe or an archive it reads the start. The same files give the same sample.
    pub fn sample(&self, scan: &Scan, bytes: u64) -> Result<Pass, Error> {
        Ok(Pass::new(
            scan.clone(),
            Coverage::Sample { bytes },
            Vec::new(),
        ))
    }

    /// Narrows it to the rows after `bookmark`, which it gives back moved to their end. Types stay as wide as they were.
    pub fn skip_to(&mut self, mut bookmark: Bookmark) -> Result<Bookmark, Error> {
        if let Some((_, known)) = bookmark
            .types
            .as_ref()
            .filter(|(format, _)| *format == self.format())
        {
            let guessed = std::mem::take(&mut self.base.known);
            // Keys that came late keep their places. The columns of a table are those of its header.
            let is_kept = |old: &&Known| {
                self.schema.open || guessed.iter().any(|known| known.name == old.name)
            };
            self.base.known = known.iter().filter(is_kept).cloned().collect();
            self.learn(&guessed);
        }
        bookmark::skip_to(&mut self.base, &mut bookmark.marks)?;
        Ok(bookmark)
    }

    /// Notes in `bookmark` the types that it has now.
    pub fn note_types(&self, bookmark: &mut Bookmark) {
        if !self.base.known.is_empty() {
            bookmark.types = Some((self.format(), self.base.known.clone()));
        }
    }

    /// Whether it is a pipe whose rows come slowly.
    pub fn has_paused(&self) -> bool {
        self.base.files.iter().any(InputFile::has_paused)
    }
}

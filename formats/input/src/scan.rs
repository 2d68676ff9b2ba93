//! What one pass over a source reads, as plain data.

use crate::BadRows;
use crate::laps::{LapCounts, LapPolicy};
use crate::options::Options;
use mrql_schema::typing::{Keys, Known, Typing};
use mrql_schema::{Bound, Extent, Field, Format};
use mrql_storage::InputFile;
use mrql_values::warnings::{self, Subject};
use mrql_values::{Arena, Array, Batch, Level, Value};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;

/// With the batch that is made of it, this fits a core's second-level cache.
const CHUNK_BYTES: usize = 256 << 10;

/// Bad rows and invalid bytes are tolerated in a log, and are errors in a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Nature {
    Log,
    Table,
}

/// A sample's size is given in bytes of text. This is what a row of a columnar format is taken to weigh.
pub const SAMPLE_ROW_BYTES: u64 = 100;

/// How much of the input a pass reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    Whole,
    /// Its first few chunks, with nothing read ahead.
    Start,
    /// About this many bytes from all over it.
    Sample {
        bytes: u64,
    },
}

/// Consecutive whole records, claimed by one reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// Its place in the input: 0, 1, 2, … over all files of a [lane](Scan::with_lanes). In a sample, an estimate of that.
    pub part: u64,
    /// How many stored bytes it stands for.
    pub bytes: u64,
}

/// Everything that is needed to turn a source's bytes into batches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scan {
    /// That of its first file.
    pub format: Format,
    /// Empty unless its files are logs of several formats.
    pub formats: Vec<(Format, Vec<Known>)>,
    /// Where the names of its columns come from.
    pub keys: Keys,
    pub nature: Nature,
    pub options: Options,
    pub bad_rows: BadRows,
    pub files: Arc<[InputFile]>,
    pub known: Vec<Known>,
    pub partition_keys: Vec<String>,
    /// The columns, and the dotted keys inside them, that `types:` makes floats.
    pub declared_floats: Vec<String>,
    /// The place of each name in `known`, once the scan is being read.
    #[serde(skip)]
    pub places: Option<Arc<HashMap<String, usize>>>,
    pub fields: Vec<Field>,
    pub extent: Extent,
    pub bounds: Vec<Bound>,
    pub chunk_bytes: usize,
    /// How many runs of its files may be read side by side.
    pub lanes: usize,
    /// Without one, every record goes to its format's plain parser.
    pub level: Option<Level>,
    #[serde(skip)]
    pub lap_policy: LapPolicy,
    #[serde(skip)]
    pub lap_counts: Arc<LapCounts>,
}

impl Scan {
    pub(crate) fn new(
        format: Format,
        options: Options,
        bad_rows: BadRows,
        files: Arc<[InputFile]>,
    ) -> Self {
        Self {
            format,
            formats: Vec::new(),
            keys: Keys::Closed,
            nature: Nature::Log,
            options,
            bad_rows,
            lap_counts: Arc::new(LapCounts::new(files.clone())),
            files,
            known: Vec::new(),
            partition_keys: Vec::new(),
            declared_floats: Vec::new(),
            places: None,
            fields: Vec::new(),
            extent: Extent::Named,
            bounds: Vec::new(),
            chunk_bytes: CHUNK_BYTES,
            lanes: 1,
            level: Some(Level::Best),
            lap_policy: LapPolicy::default(),
        }
    }

    /// The columns of its batches.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The format that it reads.
    pub fn format(&self) -> Format {
        self.format
    }

    pub fn format_of(&self, file: &InputFile) -> Format {
        file.format.unwrap_or(self.format)
    }

    /// The columns as `format` has given them. Among several formats, the source may have them in wider types.
    pub fn columns_of(&self, format: Format) -> &[Known] {
        let own = self.formats.iter().find(|(other, _)| *other == format);
        own.map_or(&self.known, |(_, columns)| columns)
    }

    /// Lets Parquet row groups be skipped by their statistics. Rows that fail a bound may still come.
    pub fn with_bounds(self, bounds: Vec<Bound>) -> Self {
        Self { bounds, ..self }
    }

    /// Adds to its [bounds](Self::with_bounds).
    pub fn with_more_bounds(mut self, bounds: Vec<Bound>) -> Self {
        self.bounds.extend(bounds);
        self
    }

    /// Cuts the input into chunks of about this size. The rows stay the same.
    pub fn with_chunk_bytes(self, bytes: usize) -> Self {
        Self {
            chunk_bytes: bytes.clamp(1, 64 << 20),
            ..self
        }
    }

    /// Lets so many readers each start at a file of its own. Parts are then still in input order, but have gaps, and
    /// are not handed out in order.
    pub fn with_lanes(self, lanes: usize) -> Self {
        Self { lanes, ..self }
    }

    /// Uses these vector instructions, or with `None` only the plain parsers. The rows stay the same.
    pub fn with_level(self, level: Option<Level>) -> Self {
        Self { level, ..self }
    }

    /// Where in a batch a parser puts the whole of this column, if it is asked for.
    pub fn slot(&self, column: &str) -> Option<usize> {
        self.fields
            .iter()
            .position(|field| field.column == column && field.path.is_empty())
    }

    pub fn has_open_keys(&self) -> bool {
        self.keys != Keys::Closed
    }

    pub fn reads(&self, column: &str) -> bool {
        self.fields.iter().any(|field| field.column == column)
    }

    /// Whether the values of this column come from the names of folders.
    pub fn is_partition_key(&self, column: &str) -> bool {
        self.partition_keys.iter().any(|key| key == column) && self.typing(column).is_none()
    }

    /// So many rows of `file`, of the fields in `slots`. Each that `stored` does not give is [unstored](Self::unstored_column).
    pub fn batch<'a, E>(
        &self,
        file: &InputFile,
        slots: impl ExactSizeIterator<Item = usize>,
        rows: usize,
        arena: &'a Arena,
        stored: impl Fn(usize, &Field) -> Result<Option<Array<'a>>, E>,
    ) -> Result<Batch<'a>, E> {
        let columns = arena.alloc_slice_try_fill_iter(slots.map(|slot| {
            let field = &self.fields[slot];
            Ok(stored(slot, field)?
                .unwrap_or_else(|| self.unstored_column(file, field, rows, arena)))
        }))?;
        Ok(Batch::new(arena, rows, columns.iter().copied()))
    }

    /// So many rows of a field that `file` does not store: its name, a partition key, or a column of other files.
    pub fn unstored_column<'a>(
        &self,
        file: &InputFile,
        field: &Field,
        rows: usize,
        arena: &'a Arena,
    ) -> Array<'a> {
        // The keys of a Delta table come from its log, and are columns of its schema.
        let is_key_of_table = || {
            self.partition_keys.is_empty()
                && file.partition.iter().any(|(key, _)| *key == field.column)
        };
        match field.column.as_str() {
            key if is_key_of_table() => file.partition_column(key, field.ty.kind(), rows, arena),
            "_file" if self.typing("_file").is_none() => {
                Array::repeat(Value::text(arena.alloc_str(&file.name)), rows, arena)
            }
            key if self.is_partition_key(key) => {
                file.partition_column(key, field.ty.kind(), rows, arena)
            }
            _ => match self.folder_value(file, field, arena) {
                Some(value) if !value.is_null() => Array::repeat(value, rows, arena),
                _ => Array::nulls(field.ty.kind(), rows, arena),
            },
        }
    }

    /// The value that its folder gives to the rows of `file` that lack a column which other rows have. Some writers put a
    /// partition key into the files too, and others do not.
    pub fn folder_value<'a>(
        &self,
        file: &InputFile,
        field: &Field,
        arena: &'a Arena,
    ) -> Option<Value<'a>> {
        let is_key = self
            .partition_keys
            .iter()
            .any(|key| key.eq_ignore_ascii_case(&field.column));
        let may_lack = || {
            file.header
                .as_ref()
                .map_or(self.has_open_keys(), |it| !it.names.contains(&field.column))
        };
        if !(is_key && field.path.is_empty() && may_lack()) {
            return None;
        }
        match mrql_storage::value_in(mrql_storage::folder_of(&file.name), &field.column)? {
            Some(text) => {
                self.options
                    .spelling
                    .read_declared(arena.alloc_str(&text), &field.ty, arena)
            }
            None => Some(Value::NULL),
        }
    }

    /// Whether some of its files have to be fetched, so that each jump to another place costs a request.
    pub fn has_objects(&self) -> bool {
        self.files.iter().any(|file| file.object().is_some())
    }

    /// Whether the user has declared `field` a float, or a list of them.
    pub fn is_declared_float(&self, field: &Field) -> bool {
        self.declared_floats.iter().any(|name| {
            let dotted = [std::slice::from_ref(&field.column), &field.path]
                .concat()
                .join(".");
            dotted.eq_ignore_ascii_case(name)
        })
    }

    /// Does `convert`, in which long whole numbers may be rounded if the user has declared `field` a float.
    pub fn allowing_declared_rounding<T>(&self, field: &Field, convert: impl FnOnce() -> T) -> T {
        if !self.is_declared_float(field) {
            return convert();
        }
        let (converted, mut raised) = warnings::collect(convert);
        raised.take(Subject::RoundedInt);
        raised.raise();
        converted
    }

    /// For each field, the first that names the same thing. Parsers fill only that one.
    pub fn first_slots(&self) -> Vec<usize> {
        let mut first = HashMap::new();
        let slots = self.fields.iter().enumerate();
        slots
            .map(|(slot, field)| *first.entry((&field.column, &field.path)).or_insert(slot))
            .collect()
    }

    /// Makes [`typing`](Self::typing) a hash look-up, since a table may have many thousands of columns.
    pub fn indexed(self) -> Self {
        let places = self
            .known
            .iter()
            .map(|known| known.name.clone())
            .zip(0..)
            .collect();
        Self {
            places: Some(Arc::new(places)),
            ..self
        }
    }

    pub fn typing(&self, column: &str) -> Option<&Typing> {
        self.known(column).map(|known| &known.typing)
    }

    pub fn known(&self, column: &str) -> Option<&Known> {
        let place = match &self.places {
            Some(places) => places.get(column).copied(),
            None => self.known.iter().position(|known| known.name == column),
        };
        place.map(|place| &self.known[place])
    }
}

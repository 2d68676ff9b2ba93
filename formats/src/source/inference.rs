//! The types of a source: guessed from its first rows, and widened by what later ones show.

use super::Source;
use crate::registry::{Registered, derives, is_text};
use crate::{BadRows, Caveat, Error, Extent, Field, Pass, Scan, Widening};
use mrql_input::Coverage;
use mrql_schema::Column;
use mrql_schema::typing::{self, Keys, Known, Reading, Typing};
use mrql_storage::{InputFile, side_by_side};
use mrql_text::WrappingNote;
use mrql_text::logs::common::{Common, is_own_level};
use mrql_text::logs::envelope::EnvelopeColumn;
use mrql_values::{Arena, Type};
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::RangeInclusive;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// How much of the input's start the types are guessed from. A wrong guess costs a restart, never a wrong result.
const GUESS_BYTES: usize = 64 << 10;

/// Enough to outweigh the first rows.
const SAMPLE_BYTES: usize = 4 * GUESS_BYTES;

/// What has been seen of one column so far.
#[derive(Clone, Copy)]
pub struct Evidence<'s> {
    /// The column's name.
    pub name: &'s str,
    known: Option<&'s Known>,
}

impl Evidence<'_> {
    /// Whether each value can be read in two ways, so that a later one may decide.
    pub fn is_undecided(self) -> bool {
        self.known.is_some_and(Known::is_undecided)
    }

    /// The same for what its text means, which matters only where a query converts it.
    pub fn has_undecided_meaning(self) -> bool {
        self.known.is_some_and(Known::has_undecided_meaning)
    }

    /// Whether it has a number such as `1.10`, which is shown as it is written only if a later value makes it text.
    pub fn may_lose_spelling(self) -> bool {
        let typing = self.known.map(|known| &known.typing);
        matches!(typing, Some(Typing::Text(guess)) if guess.may_lose_spelling())
    }
}

impl Source {
    /// Takes in what a pass has found. It fails if a pipe has been read too far to start again.
    pub fn widen(&mut self, widening: &Widening) -> Result<(), Error> {
        let has_changed = match widening.has_nanos() {
            true => self.count_nanos(),
            false => self.learn(widening.seen()),
        };
        if !has_changed || !self.rewind() {
            return Err(Error::CannotRestart(widening.clone()));
        }
        Ok(())
    }

    /// Gets ready to be read again from its start, and says whether it can be.
    pub fn rewind(&self) -> bool {
        self.base.files.iter().all(|file| file.rewind().is_ok())
    }

    /// Makes the times that its formats give count nanoseconds, and says whether they did not before.
    fn count_nanos(&mut self) -> bool {
        let of_formats = self.base.formats.iter_mut().flat_map(|(_, own)| own);
        for known in self.base.known.iter_mut().chain(of_formats) {
            if let Typing::Fixed(ty @ Type::Time) | Typing::Json(ty @ Type::Time, _) =
                &mut known.typing
            {
                *ty = Type::NanoTime;
            }
        }
        let had_nanos = std::mem::replace(&mut self.has_nanos, true);
        self.learn(&[]);
        !had_nanos
    }

    /// A scan that checks the columns that are `wanted`, and their meanings.
    pub fn probe(&self, wanted: impl Fn(Evidence<'_>) -> bool) -> Scan {
        let base = self.base.clone().indexed();
        let mut fields = Vec::new();
        for column in self
            .schema
            .columns
            .iter()
            .filter(|it| it.computed.is_none())
        {
            let name = column.name.as_str();
            let known = base.known(name);
            if !wanted(Evidence { name, known }) {
                continue;
            }
            let whole = Field::new(name, column.ty.clone());
            let start = fields.len();
            fields.push(whole.clone());
            for (path, (reading, _)) in known.map(Known::meanings_read).unwrap_or_default() {
                if reading == Reading::Text {
                    continue;
                }
                let holder = whole.holder_of(&path);
                if !fields[start..].contains(&holder) {
                    fields.push(holder);
                }
                fields.push(whole.meaning_of(&path, reading.ty()));
            }
        }
        self.scan(fields, Extent::Named)
    }

    /// The chunks that hold about the first `bytes` of its text.
    pub fn first_parts(&self, bytes: u64) -> RangeInclusive<u64> {
        let chunk = self.base.chunk_bytes as u64;
        let is_small = |file: &&InputFile| file.size().is_some_and(|size| size < chunk);
        let small_files = self.base.files.iter().filter(is_small).count() as u64;
        0..=bytes / chunk + small_files
    }

    /// Takes in what the chunks `parts` say about the types of `scan`, and tells whether any has changed.
    ///
    /// It reads twice as far as the first value that does not fit, so that few calls do for many such values.
    /// A pipe is left alone. Any other error is for the pass that needs those rows to report.
    pub fn look_ahead(&mut self, scan: Scan, parts: RangeInclusive<u64>, threads: usize) -> bool {
        let checks_nothing = scan.fields.is_empty() && scan.extent == Extent::Named;
        if checks_nothing || self.bytes().is_none() || !self.may_widen() {
            return false;
        }
        let Ok(pass) = self.start(&Scan {
            bad_rows: BadRows::Skip,
            ..scan
        }) else {
            return false;
        };
        let seen = evidence_in(&pass, &parts, threads);
        drop(pass);
        self.learn(&seen)
    }

    /// Counts the kinds of value in a sample of the `wanted` text columns and keys whose first rows spell nothing else.
    pub fn sample_text(&mut self, wanted: impl Fn(&str) -> bool) {
        let mut fields = Vec::new();
        for known in self.base.known.iter().filter(|known| wanted(&known.name)) {
            let whole = Field::new(&known.name, known.typing.ty());
            let paths = known.plain_texts();
            let paths = paths.filter(|path| path.iter().all(|key| wanted(key)));
            fields.extend(paths.map(|path| whole.holder_of(&path)));
        }
        if fields.is_empty() || self.bytes().is_none() {
            return;
        }
        let coverage = Coverage::Sample {
            bytes: SAMPLE_BYTES as u64,
        };
        let pass = Pass::new(self.scan(fields, Extent::Named), coverage, Vec::new());
        let seen = pass.reader().observe(2 * SAMPLE_BYTES);
        self.learn(&seen);
    }

    /// Whether the schema, or the way a column is read, has changed.
    pub(super) fn learn(&mut self, seen: &[Known]) -> bool {
        let changed = typing::merge(&mut self.base.known, seen);
        let spelling = &self.base.options.spelling;
        let mut columns =
            Vec::from_iter(self.base.known.iter().map(|known| known.column(spelling)));
        if self.format().definition().has_usual_keys() {
            for (column, known) in columns.iter_mut().zip(&self.base.known) {
                if is_own_level(known, &self.base.known) {
                    note_level(column);
                }
            }
        }
        let derived = Common::ALL
            .into_iter()
            .filter(|it| derives(&self.base, *it));
        let first_derived = columns.len();
        columns.extend(derived.map(|common| common.known().hide().column(spelling)));
        let origins = Known::origins()
            .into_iter()
            .take(1 + usize::from(is_text(&self.base)));
        let origins = origins.chain(
            self.base
                .options
                .notes
                .envelope()
                .into_iter()
                .flat_map(|_| EnvelopeColumn::all()),
        );
        columns.extend(
            origins
                .filter(|origin| self.base.typing(&origin.name).is_none())
                .map(|origin| origin.column(spelling)),
        );
        for column in &mut columns[first_derived..] {
            column.ty = column.ty.clone().with_nanos_if(self.has_nanos);
        }
        for key in self
            .partition_keys()
            .iter()
            .filter(|key| !self.has_own_column(&key.name))
        {
            if columns.iter().all(|column| column.name != key.name) {
                let known = Known {
                    caveat: key.caveat.clone(),
                    ..Known::fixed(&key.name, key.ty.clone())
                };
                columns.push(if key.is_hidden { known.hide() } else { known }.column(spelling));
            }
        }
        self.schema.columns = columns;
        changed
    }

    /// Looks at the first rows of each format whose rows name their own keys.
    fn guess_several(&mut self) {
        // A key of the files' own goes before a computed column.
        let is_computed = |known: &mut Known| matches!(known.typing, Typing::Computed(..));
        let computed = Vec::from_iter(self.base.known.extract_if(.., is_computed));
        for (format, _) in self.base.formats.clone() {
            if format.definition().keys() != Keys::Closed {
                let files = self
                    .base
                    .files
                    .iter()
                    .filter(|file| file.format == Some(format));
                let scan = Scan {
                    files: files.cloned().collect(),
                    ..self.scan(Vec::new(), Extent::WholeRow)
                };
                self.learn(&self.observe(scan));
            }
        }
        self.learn(&computed);
    }

    /// Looks at the first rows.
    pub(super) fn guess(&mut self) {
        if !self.base.formats.is_empty() {
            return self.guess_several();
        }
        let guessed = self
            .base
            .known
            .iter()
            .filter(|known| known.typing.is_inferred_from_text() && is_text(&self.base));
        let fields: Vec<_> = guessed
            .map(|known| Field::new(&known.name, known.typing.ty()))
            .collect();
        let mut seen = Vec::new();
        if self.base.keys != Keys::Closed {
            // With nothing known, every key is reported, in the order of its first appearance.
            seen = self.observe(Scan {
                known: Vec::new(),
                ..self.scan(Vec::new(), Extent::WholeRow)
            });
            let rank = |known: &Known| {
                let place = seen.iter().position(|other| other.name == known.name);
                match known.typing {
                    Typing::Fixed(_) | Typing::Computed(..) if place.is_none() => None,
                    _ => Some(place.unwrap_or(usize::MAX)),
                }
            };
            let mut declared = std::mem::take(&mut self.base.known);
            // A type that is declared for a partition key does not make it a key of the rows.
            declared.retain(|known| {
                let is_key = self
                    .base
                    .partition_keys
                    .iter()
                    .any(|key| key.eq_ignore_ascii_case(&known.name));
                !is_key || rank(known) != Some(usize::MAX)
            });
            let undeclared = seen
                .iter()
                .filter(|known| declared.iter().all(|other| other.name != known.name));
            let undeclared: Vec<_> = undeclared
                .map(|known| Known::new(&known.name, known.typing.blank()))
                .collect();
            self.base.known = [declared, undeclared].concat();
            self.base.known.sort_by_cached_key(rank);
        } else if !fields.is_empty() {
            seen = self.observe(self.scan(fields, Extent::Named));
        }
        if self.bytes().is_none() {
            for known in &mut seen {
                known.typing.spare_places();
            }
        }
        self.learn(&seen);
    }

    fn observe(&self, scan: Scan) -> Vec<Known> {
        Pass::new(
            scan.with_chunk_bytes(GUESS_BYTES),
            Coverage::Start,
            Vec::new(),
        )
        .reader()
        .observe(GUESS_BYTES)
    }
}

/// Notes that `column` holds a log's level, or is an object such as `log` whose key `level` does.
fn note_level(column: &mut Column) {
    column.caveat = Some(match (&column.ty, column.caveat.take()) {
        (Type::Object(_), caveat) => {
            let mut keys = match caveat {
                Some(Caveat::Keys(keys)) => keys,
                _ => BTreeMap::new(),
            };
            keys.insert("level".to_owned(), Caveat::SpelledLevel);
            Caveat::Keys(keys)
        }
        _ => Caveat::SpelledLevel,
    });
}

/// The evidence of those of the chunks `parts` that do not fit the types of `pass`, merged in input order.
fn evidence_in(pass: &Pass, parts: &RangeInclusive<u64>, threads: usize) -> Vec<Known> {
    let last = AtomicU64::new(*parts.end());
    let misfits = || {
        let (mut reader, mut arena, mut found) = (pass.reader(), Arena::new(), Vec::new());
        while let Some(chunk) = reader
            .next_chunk()
            .ok()
            .flatten()
            .filter(|chunk| chunk.part <= last.load(Relaxed))
        {
            while parts.contains(&chunk.part) {
                arena.reset();
                match reader.next_batch(&arena) {
                    Ok(Some(_)) => continue,
                    Err(Error::Widen(widening)) => {
                        last.fetch_min(chunk.part.saturating_mul(2), Relaxed);
                        found.push((chunk.part, widening));
                    }
                    Ok(None) | Err(_) => {}
                }
                break;
            }
        }
        found
    };
    let Ok(found) = side_by_side(vec![(); threads], threads, |()| {
        Ok::<_, Infallible>(misfits())
    });
    let mut found = found.concat();
    found.retain(|(part, _)| *part <= last.load(Relaxed));
    found.sort_by_key(|(part, _)| *part);
    let mut seen = Vec::new();
    for (_, widening) in &found {
        typing::merge(&mut seen, widening.seen());
    }
    seen
}

//! Reads a text format: chunk by chunk, and each chunk batch by batch.

use super::chunk::{TextChunk, count_lines};
use super::convert::in_unit;
use super::convert::{Converter, text_column};
use super::member::{FieldSource, Member, Underived};
use super::times::TimeSettler;
use super::{ChunkStats, Shared, evidence};
use crate::registry::{Registered, framing};
use crate::{BadRow, BadRows, Chunk, Error, Place, RowFilter, Scan, Widening};
use mrql_input::{Coverage, Framing, Parser, Reject, Rows};
use mrql_schema::excerpt;
use mrql_schema::typing::refine;
use mrql_schema::typing::{self, Known};
use mrql_storage::{InputFile, lock};
use mrql_text::logs::common;
use mrql_text::logs::envelope::ChunkEnvelopes;
use mrql_text::logs::envelope::EnvelopeColumn;
use mrql_values::warnings::{self};
use mrql_values::{Arena, Array, Batch, Kind, Type, Value};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub(super) struct TextReader {
    chunk: TextChunk,
    part: Option<u64>,
    /// What batches may borrow of the pass.
    shared: Arc<Shared>,
    /// The lanes that may have chunks left: its own first, and then those after it, in a circle.
    lanes: Range<usize>,
    work: ChunkParser,
}

/// All that changes while a chunk is parsed. Batches borrow the chunk, and nothing of this.
struct ChunkParser {
    shared: Arc<Shared>,
    /// For each member of the pass, once one of its files has been met.
    parsers: Vec<Option<MemberParser>>,
    /// The member that reads the chunk.
    member: usize,
    at: usize,
    /// Kept for its memory.
    field_starts: Vec<u32>,
    /// Where each row of the last batch starts.
    row_starts: Vec<u32>,
    lines: Lines,
    stats: Option<ChunkStats>,
    /// What ends the chunk, after its rows.
    error: Option<Error>,
}

struct MemberParser {
    framing: Framing,
    parser: Box<dyn Parser>,
}

/// Line numbers, counted only as far as they are asked for.
#[derive(Default)]
struct Lines {
    first: Option<u64>,
    offset: usize,
    before_offset: u64,
    /// The same for the chunk's original bytes.
    original: (usize, u64),
}

impl Lines {
    /// How many lines of the chunk stand before `offset`.
    fn index(&mut self, chunk: &TextChunk, offset: usize) -> u64 {
        let (text, offset) = chunk.stored(offset);
        if offset < self.offset {
            (self.offset, self.before_offset) = (0, 0);
        }
        self.before_offset += count_lines(&text.as_bytes()[self.offset..offset]);
        self.offset = offset;
        self.before_offset
    }

    fn number(&mut self, chunk: &TextChunk, shared: &Shared, offset: usize) -> u64 {
        *self.first.get_or_insert_with(|| chunk.first_line(shared)) + self.index(chunk, offset)
    }

    fn place(&mut self, chunk: &TextChunk, shared: &Shared, offset: usize) -> Place {
        Place {
            file: shared.scan.files[chunk.file].name.clone(),
            line: self.number(chunk, shared, offset),
        }
    }

    /// The lines of a bad row as the file has them. Rows must be asked for in order.
    fn stored<'a>(&mut self, chunk: &'a TextChunk, reject: &Reject) -> &'a [u8] {
        let Some(original) = &chunk.original else {
            let ((text, start), (_, end)) = (
                chunk.stored(reject.range.start),
                chunk.stored(reject.range.end),
            );
            return &text.as_bytes()[start..end];
        };
        let [start, end] = [reject.range.start, reject.range.end].map(|offset| {
            let wanted = self.index(chunk, offset);
            let (at, line) = &mut self.original;
            for _ in std::mem::replace(line, wanted)..wanted {
                *at += memchr::memchr(b'\n', &original[*at..])
                    .map_or(original.len() - *at, |end| end + 1);
            }
            *at
        });
        &original[start..end]
    }
}

/// The first row of a batch that does not fit the schema.
struct Misfit<'a> {
    row: usize,
    column: &'a str,
    value: Value<'a>,
    cause: MisfitCause,
}

enum MisfitCause {
    /// It is a time that the format has given, and that the unit of its column cannot hold.
    Unit,
    /// The type was guessed too narrowly.
    Guess,
    /// The user has declared this type.
    Declared(String),
    /// It is a local time that the clocks show twice or never.
    ClockChange,
    /// Its key is one that `time` is derived from.
    NotATime,
}

impl TextReader {
    pub fn new(shared: Arc<Shared>) -> Self {
        let work = ChunkParser {
            shared: shared.clone(),
            parsers: shared.members.iter().map(|_| None).collect(),
            member: 0,
            at: 0,
            field_starts: Vec::new(),
            row_starts: Vec::new(),
            lines: Lines::default(),
            stats: None,
            error: None,
        };
        let own = shared.readers.fetch_add(1, Ordering::Relaxed);
        Self {
            chunk: TextChunk::default(),
            part: None,
            lanes: own..own + shared.lanes.len(),
            shared,
            work,
        }
    }

    pub fn next_chunk(&mut self) -> Option<Chunk> {
        let work = &mut self.work;
        work.record();
        let (shared, mut buffer) = (&*work.shared, self.chunk.take_buffer());
        // A pipe may never end. It is read in one lane, in which parts are turns.
        if let (Some(part), [lane], Coverage::Whole) =
            (self.part.take(), &shared.lanes[..], shared.coverage)
        {
            lane.handoff
                .forget_before(shared.stats.finish_part(part, &lane.stopped) as usize);
        }
        (work.at, work.lines, work.error) = (0, Lines::default(), None);
        let (lane, raw) = loop {
            let number = self.lanes.clone().next()? % shared.lanes.len();
            let lane = &shared.lanes[number];
            match lock(&lane.feed).next(&shared.scan, &lane.stopped, &mut buffer) {
                Some(raw) => break (number, raw),
                None => self.lanes.start += 1,
            }
        };
        let chunk = raw.chunk;
        let file = raw.file;
        let is_sample = matches!(shared.coverage, Coverage::Sample { .. });
        let ends_file = raw.ends(&shared.scan.files[file]) && !is_sample;
        let input = &shared.scan.files[file];
        let member = shared
            .members
            .iter()
            .position(|member| member.reads(input, &shared.scan));
        work.member = member.expect("every file has a member");
        let MemberParser { framing, parser } =
            work.parsers[work.member].get_or_insert_with(|| MemberParser {
                framing: framing(&shared.scan, input).expect("it is text"),
                parser: shared.members[work.member].parser(),
            });
        let earlier = std::mem::take(&mut self.chunk);
        (self.chunk, work.error) = TextChunk::load(raw, lane, buffer, framing, shared);
        self.chunk.unwrap(earlier, &shared.scan);
        parser.enter(input);
        if ends_file && work.error.is_none() {
            parser.expect_end(self.chunk.text(), input);
            work.error = glued_records(&**parser, self.chunk.text(), input);
        }
        work.stats = Some(ChunkStats {
            part: chunk.part,
            file,
            bytes: chunk.bytes,
            dropped_nuls: self.chunk.had_nuls,
            replaced_bytes: self.chunk.original.is_some(),
            dropped_unfinished_line: self.chunk.had_unfinished_line,
            ..ChunkStats::default()
        });
        self.part = Some(chunk.part);
        Some(chunk)
    }

    pub fn next_batch<'a>(
        &'a mut self,
        arena: &'a Arena,
        mut filter: Option<&mut (dyn RowFilter + '_)>,
    ) -> Result<Option<Batch<'a>>, Error> {
        while self.work.at < self.chunk.text().len() {
            let member = &self.shared.members[self.work.member];
            let batch = self
                .work
                .batch(&self.chunk, member, arena, filter.as_deref_mut());
            if batch.rows() > 0 {
                return Ok(Some(batch));
            }
        }
        self.work.record();
        self.work
            .error
            .take()
            .filter(|_| self.work.shared.coverage == Coverage::Whole)
            .map_or(Ok(None), Err)
    }

    pub fn blame(&mut self, row: usize, message: String) -> Error {
        let start = self.work.row_starts[row] as usize;
        let place = self.work.lines.place(&self.chunk, &self.shared, start);
        Error::Row { place, message }
    }

    pub fn observe(&mut self, bytes: usize) -> Vec<Known> {
        /// So that thousands of tiny files are not all opened.
        const FILE_COST: usize = 1024;
        let (mut seen, mut taken) = (Vec::new(), 0);
        while taken < bytes
            && self.next_chunk().is_some()
            && self.work.error.as_ref().is_none_or(|_| taken == 0)
        {
            let (work, text) = (&mut self.work, self.chunk.text());
            let MemberParser { parser, .. } = work.parsers[work.member]
                .as_mut()
                .expect("it has entered the chunk");
            let scan = &work.shared.members[work.member].scan;
            typing::merge(&mut seen, &evidence::gather(&mut **parser, text, 0, scan));
            taken += text.len() + FILE_COST;
        }
        seen
    }
}

impl ChunkParser {
    fn batch<'a>(
        &mut self,
        chunk: &'a TextChunk,
        member: &'a Member,
        arena: &'a Arena,
        filter: Option<&mut (dyn RowFilter + '_)>,
    ) -> Batch<'a> {
        let Self { shared, lines, .. } = self;
        let Member { scan, origins, .. } = member;
        let MemberParser { parser, .. } = self.parsers[self.member]
            .as_mut()
            .expect("it has entered the chunk");
        let (text, start) = (chunk.text(), self.at);
        let stats = self.stats.get_or_insert_default();
        let mut rows = Rows::new(text, start, scan.fields.len(), arena);
        rows.field_starts = std::mem::take(&mut self.field_starts);
        let envelopes = chunk.envelopes(scan);
        rows.envelopes = envelopes.map(|envelopes| &*arena.alloc(envelopes) as _);
        let is_whole = shared.coverage == Coverage::Whole;
        rows.clock_changes =
            TimeSettler::takes_clock_changes(&shared.scan, is_whole).then(Default::default);
        let ((), mut raised) = warnings::collect(|| parser.parse(&mut rows));
        self.at = rows.at;
        let ends_run = |reject: &&Reject| {
            scan.bad_rows == BadRows::Fail || parser.is_fatal(&text[reject.range.clone()])
        };
        if is_whole && let Some(reject) = rows.rejects.iter().find(ends_run) {
            let place = lines.place(chunk, shared, reject.range.start);
            self.error = Some(Error::BadRow(BadRow {
                place,
                reason: reject.reason.to_string(),
            }));
            (self.at, rows.count) = (text.len(), reject.row);
            rows.rejects.clear();
        }
        let stray = rows
            .strays
            .first()
            .filter(|stray| is_whole && stray.row < rows.count);
        let mut misfit = stray.map(|stray| Misfit {
            row: stray.row,
            column: stray.key,
            value: stray.value,
            cause: MisfitCause::Guess,
        });
        let checked = loop {
            rows.count = misfit.as_ref().map_or(rows.count, |misfit| misfit.row);
            let (checked, more) = warnings::collect(|| check(origins, &rows, scan));
            raised.append(more);
            match checked {
                Ok(checked) => break checked,
                Err(earlier) => misfit = Some(earlier),
            }
        };
        if let Some(misfit) = misfit {
            if is_whole {
                let place = lines.place(chunk, shared, rows.start(misfit.row));
                self.error = Some(misfit.error(
                    place,
                    || evidence::gather(&mut **parser, text, start, scan),
                    shared,
                ));
                self.at = text.len();
            }
            rows.rejects.retain(|reject| reject.row <= misfit.row);
        }

        note_seen(member, &rows, checked, stats);
        let times = TimeSettler {
            pass: &shared.scan,
            file: &scan.files[chunk.file],
            is_whole,
            line_of: &mut |row| lines.number(chunk, shared, rows.start(row)),
        };
        if let Err(error) = times.settle(checked, &rows, raised, &mut stats.laps) {
            self.error = Some(error);
            self.at = text.len();
            return Batch::new(arena, 0, []);
        }

        stats.rows += rows.count as u64;
        if is_whole {
            note_skipped(&rows, &**parser, (chunk, scan, shared), lines, stats);
        }
        // Columns that need no check are made only for the rows that are wanted.
        let mut column = |slot: usize, selection: Option<&'a [u32]>| {
            let slot = if let FieldSource::Repeat(first) = origins[slot] {
                first
            } else {
                slot
            };
            let of_folder = scan.folder_value(&scan.files[chunk.file], &scan.fields[slot], arena);
            let of_folder = of_folder.filter(|value| {
                !value.is_null() && matches!(origins[slot], FieldSource::Parser(_))
            });
            let all = match (&origins[slot], rows.spans(slot), checked[slot]) {
                (_, _, Some(column)) => column,
                (FieldSource::Parser(_), ..) if rows.is_absent(slot) => {
                    Array::nulls(scan.fields[slot].ty.kind(), rows.count, arena)
                }
                (FieldSource::File | FieldSource::Partition, ..) => scan.unstored_column(
                    &scan.files[chunk.file],
                    &scan.fields[slot],
                    rows.count,
                    arena,
                ),
                (_, Some(spans), _) => match selection.filter(|_| of_folder.is_none()) {
                    Some(wanted) => {
                        return text_column(
                            wanted.iter().map(|row| spans.text(*row as usize)),
                            arena,
                        );
                    }
                    None => text_column((0..rows.count).map(|row| spans.text(row)), arena),
                },
                (FieldSource::Envelope(column), ..) => {
                    Array::from_fn(scan.fields[slot].ty.kind(), rows.count, arena, |row| {
                        envelopes.map_or(Value::NULL, |envelopes| {
                            envelopes.value(*column, rows.start(row), arena)
                        })
                    })
                }
                _ => Array::from_fn(Kind::Int, rows.count, arena, |row| {
                    Value::int(lines.number(chunk, shared, rows.start(row)) as i64)
                }),
            };
            let all = of_folder.map_or(all, |value| {
                Array::from_fn(value.kind(), rows.count, arena, |row| {
                    if all.is_null(row) {
                        value
                    } else {
                        all.get(row)
                    }
                })
            });
            selection.map_or(all, |wanted| all.take(wanted, arena))
        };
        let selection = filter.map(|filter| {
            let tested = Batch::new(
                arena,
                rows.count,
                filter.fields().iter().map(|slot| column(*slot, None)),
            );
            filter.select(tested, arena)
        });
        let selection = selection.filter(|wanted| wanted.len() < rows.count);
        let count = selection.map_or(rows.count, <[u32]>::len);
        // A batch of no rows is not handed on, so it needs no columns.
        let width = if count == 0 { 0 } else { origins.len() };
        let batch = Batch::new(arena, count, (0..width).map(|slot| column(slot, selection)));
        self.row_starts.clear();
        match selection {
            Some(wanted) => self
                .row_starts
                .extend(wanted.iter().map(|row| rows.starts[*row as usize])),
            None => self.row_starts.extend_from_slice(&rows.starts[..count]),
        }
        self.field_starts = rows.field_starts;
        batch
    }

    fn record(&mut self) {
        if let Some(stats) = self.stats.take() {
            self.shared.stats.record(stats);
        }
    }
}

/// Notes the fields of which `rows` have the first value that the pass has seen.
fn note_seen(
    member: &Member,
    rows: &Rows<'_>,
    checked: &[Option<Array<'_>>],
    stats: &mut ChunkStats,
) {
    for &slot in &member.unseen {
        let is_derived = |row| checked[slot].is_some_and(|column| !column.is_null(row));
        if (!rows.is_absent(slot) || checked[slot].is_some())
            && !stats.seen.contains(&slot)
            && (0..rows.count).any(|row| !rows.value(slot, row).is_null() || is_derived(row))
        {
            stats.seen.push(slot);
        }
    }
}

/// Counts the records that have not become rows.
fn note_skipped(
    rows: &Rows<'_>,
    parser: &dyn Parser,
    (chunk, scan, shared): (&TextChunk, &Scan, &Shared),
    lines: &mut Lines,
    stats: &mut ChunkStats,
) {
    let envelopes = chunk.envelopes(scan);
    for &(start, what) in &rows.left_out {
        stats
            .left_out
            .add(what, || lines.number(chunk, shared, start));
    }
    for reject in &rows.rejects {
        let record = &rows.text[reject.range.clone()];
        let is_standard_error = |envelopes: ChunkEnvelopes<'_>| {
            scan.format
                .as_text()
                .is_some_and(|it| it.may_be_standard_error(record))
                && envelopes.may_be_standard_error(reject.range.start, record)
        };
        stats.notices +=
            u64::from(parser.is_notice(record) || envelopes.is_some_and(is_standard_error));
        let reason = || reject.reason.to_string();
        stats.add_bad(|| BadRow {
            place: lines.place(chunk, shared, reject.range.start),
            reason: reason(),
        });
        if shared.stats.keeps_rejects() {
            let stored = lines.stored(chunk, reject);
            stats
                .rejects
                .extend_from_slice(stored.strip_suffix(b"\n").unwrap_or(stored));
            stats.rejects.push(b'\n');
        }
    }
}

/// The error for a file whose `end` has records that only carriage returns part, after lines that end otherwise.
fn glued_records(parser: &dyn Parser, end: &str, file: &InputFile) -> Option<Error> {
    let (_, after_return) = end.trim_end().rsplit('\n').next()?.rsplit_once('\r')?;
    let message = "some of its records end with a line feed, and some with a carriage return alone; \
                   make them alike, as with `tr '\\r' '\\n'`";
    parser
        .starts_record(after_return)
        .then(|| Error::in_file(&file.name, message))
}

/// Converts the columns in which a value might not fit, or else gives the first that does not in one of them.
fn check<'a>(
    origins: &[FieldSource],
    rows: &Rows<'a>,
    scan: &Scan,
) -> Result<&'a mut [Option<Array<'a>>], Misfit<'a>> {
    let raw = |slot: usize, row: usize| match origins.get(slot) {
        Some(FieldSource::Meaning(text, _)) => rows.value(*text, row),
        _ => rows.value(slot, row),
    };
    let misfit = |slot: usize, row: usize| Misfit {
        row,
        column: rows.arena.alloc_str(&scan.fields[slot].column),
        value: raw(slot, row),
        cause: match origins.get(slot) {
            Some(FieldSource::Parser(converter) | FieldSource::Meaning(_, converter))
                if converter.is_at_clock_change(raw(slot, row), &scan.options.spelling) =>
            {
                MisfitCause::ClockChange
            }
            Some(FieldSource::Parser(Converter::None)) => MisfitCause::Unit,
            Some(FieldSource::Parser(Converter::Declared(ty)))
                if !is_refined_by(ty, raw(slot, row), scan, rows.arena) =>
            {
                MisfitCause::Declared(ty.to_string())
            }
            Some(FieldSource::Parser(Converter::DeclaredDigits(ty))) => {
                MisfitCause::Declared(ty.to_string())
            }
            _ => MisfitCause::Guess,
        },
    };
    let out_of_unit = |slot: usize, (row, value)| Misfit {
        value,
        cause: MisfitCause::Unit,
        ..misfit(slot, row)
    };
    let convert = |converter: &Converter, from: usize, slot: usize| {
        let column = scan
            .allowing_declared_rounding(&scan.fields[slot], || converter.convert(rows, from, scan));
        column.map(Some).map_err(|row| misfit(slot, row))
    };
    let column = |slot: usize| match &origins[slot] {
        FieldSource::Parser(_) if rows.is_absent(slot) => Ok(None),
        FieldSource::Parser(converter)
            if rows.spans(slot).is_none() || !converter.keeps_text(scan) =>
        {
            convert(converter, slot, slot)
        }
        FieldSource::Meaning(text, _) if rows.is_absent(*text) => {
            let kind = scan.fields[slot].ty.kind();
            Ok(Some(Array::nulls(kind, rows.count, rows.arena)))
        }
        FieldSource::Meaning(text, converter) => convert(converter, *text, slot),
        // A key of the rows' own goes before a folder's or a hidden column, however late it comes.
        FieldSource::Partition | FieldSource::Common(_)
            if scan.typing(&scan.fields[slot].column).is_none()
                && let Some(row) =
                    (0..rows.count).find(|row| !rows.value(slot, *row).is_null()) =>
        {
            Err(misfit(slot, row))
        }
        FieldSource::Common(derivation) if scan.fields[slot].ty == Type::Null => {
            match derivation.first_value(rows) {
                Some((row, key)) => Err(misfit(key, row)),
                None => Ok(Some(Array::nulls(Kind::Null, rows.count, rows.arena))),
            }
        }
        FieldSource::Common(derivation) => derivation
            .derive(rows, scan.fields[slot].ty.kind(), scan)
            .map(Some)
            .map_err(|(row, failure)| match failure {
                Underived::NotATime(key) => Misfit {
                    cause: MisfitCause::NotATime,
                    ..misfit(key, row)
                },
                Underived::Unit(time) => out_of_unit(slot, (row, time)),
            }),
        FieldSource::Envelope(EnvelopeColumn::LoggedAt) => {
            let time = |row| {
                rows.envelopes
                    .and_then(|it| it.logged_at(rows.start(row)))
                    .unwrap_or_default()
            };
            let times = in_unit(scan.fields[slot].ty.kind(), rows.count, rows.arena, time);
            times
                .map(Some)
                .map_err(|failure| out_of_unit(slot, failure))
        }
        _ => Ok(None),
    };
    rows.arena.alloc_slice_try_fill_with(origins.len(), column)
}

/// Whether `raw` is of the declared type `ty`, and only needs more digits or a finer unit.
fn is_refined_by<'a>(ty: &Type, raw: Value<'a>, scan: &Scan, arena: &'a Arena) -> bool {
    common::text_of(raw, arena).is_some_and(|text| refine(ty, text, &scan.options.spelling) != *ty)
}

impl Drop for ChunkParser {
    fn drop(&mut self) {
        self.record();
    }
}

impl Misfit<'_> {
    fn error(&self, place: Place, evidence: impl FnOnce() -> Vec<Known>, shared: &Shared) -> Error {
        let value = match self.value.kind() {
            Kind::Text => format!("\"{}\"", excerpt(self.value.as_str())),
            Kind::Json => excerpt(self.value.as_str()),
            Kind::Time | Kind::NanoTime => mrql_values::text::to_string(self.value),
            _ => "a value that is not an object".to_owned(),
        };
        let ty = match &self.cause {
            MisfitCause::Declared(ty) => ty.clone(),
            MisfitCause::ClockChange => {
                let column = self.column.to_owned();
                return Error::ClockChange {
                    place,
                    column,
                    value,
                };
            }
            MisfitCause::Unit if self.value.kind().has_nanos() => {
                return Error::Widen(Widening::of_nanos(self.column, place, value));
            }
            MisfitCause::Unit => {
                let message = format!(
                    "{value} in the column `{}` cannot stand beside times with nanoseconds, which reach from 1677 to 2262",
                    self.column
                );
                return Error::Row { place, message };
            }
            MisfitCause::NotATime => {
                let advice = "read this file by itself, and convert that key with `parse_time`";
                let message = format!(
                    "{value} under the key `{}` is not a time; {advice}",
                    self.column
                );
                return Error::Row { place, message };
            }
            MisfitCause::Guess => {
                let known = &shared.scan.known;
                return Error::Widen(Widening::new(self.column, place, value, known, evidence()));
            }
        };
        let advice = match ty.as_str() {
            "date" | "time" => "say how it is written with `date_format:`, or declare it text",
            _ => "declare a wider type, or list the value in `null:` to read it as null",
        };
        Error::Declared {
            place,
            column: self.column.to_owned(),
            value,
            ty,
            advice,
        }
    }
}

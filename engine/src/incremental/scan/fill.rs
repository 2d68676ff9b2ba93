//! Parses what the cache lacks, and keeps it.

use super::CachedScan;
use super::needs::Need;
use crate::incremental::columns::{Decoder, GroupWriter, Misfit, RowGroup, Stretch};
use crate::progress::Progress;
use crate::{Error, Restart, lock};
use mrql_formats::stretch::{ColumnId, FieldNotes, StretchStats};
use mrql_formats::{Pass, ReadAhead, RecordRange, Widening};
use mrql_values::Arena;
use mrql_values::warnings::{WarningLog, Warnings};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Objects are fetched ahead before each round of so many stretches for each thread.
const STRETCHES_PER_ROUND: usize = 16;
/// A little new text is cut finer, so that all threads have some.
const PIECES_PER_THREAD: u64 = 2;
const LEAST_PIECE_BYTES: u64 = 512 << 10;
/// After so many late types in one run, each new attempt first looks ahead for more.
const FEW_WIDENINGS: usize = 8;
/// About how many bytes a part of a plain pass has.
const PART_BYTES: u64 = 256 << 10;

/// What has to be made of one stretch.
struct Gap {
    file: usize,
    /// Its place in the manifest, which is past the end if it is new.
    stretch: usize,
    range: RecordRange,
    /// The columns of the projection to keep.
    columns: Vec<usize>,
    /// The fields to parse. There are none if all of `columns` are calls on kept ones.
    fields: Option<Vec<usize>>,
    /// Whether the run can do without it, and read the text instead.
    is_optional: bool,
}

/// What has been made of a gap.
struct Filling {
    groups: Vec<RowGroup>,
    /// With the notes on each field, if it has been parsed.
    findings: Option<(StretchStats, Vec<FieldNotes>)>,
}

fn abandoned(why: &str) -> Error {
    Error::Engine(format!("the cache is not used: {why}"))
}

impl CachedScan<'_> {
    /// Keeps all that the scan needs as far as there is room, and lists the parts to map.
    ///
    /// Unless an error is a [`Restart::Widen`], a plain pass should follow: that reports it in the usual way.
    pub fn fill(&mut self, progress: &Progress) -> Result<(), Error> {
        if let Some(widening) = self.known_widening() {
            return Err(Restart::Widen(self.source, widening).into());
        }
        let cache = self.cache;
        self.each_file(|kept, file| kept.take_fingerprint(file, cache))?;
        let mut needs = self.needs();
        let gaps = self.gaps(&needs)?;
        let filled = self.fill_gaps(&gaps, progress);
        if self.files.iter().any(|kept| kept.is_stale) {
            self.files.par_iter_mut().for_each(|kept| kept.save(cache));
            needs = self.needs();
        }
        filled?;
        if needs.iter().any(|need| need.is_unchecked) {
            return Err(abandoned("a file has changed"));
        }
        self.list_parts(needs);
        Ok(())
    }

    /// Lists the parts to map if the cache has all of them, and says whether it has.
    ///
    /// It is for a reading that may stop early. What that says of the input must not depend on where it stops.
    pub fn take_as_kept(&mut self) -> bool {
        let is_quiet = |file: usize| {
            let kept = &self.files[file];
            let is_read = self.file(file).size() == 0 || self.unread_start(file).is_none();
            is_read
                && (kept.manifest.stretches.iter()).all(|stretch| stretch.stats.is_clean())
                && (self.notes(kept)).all(|(_, notes)| !notes.is_seen && notes.warnings.is_empty())
        };
        if !(0..self.files.len()).all(is_quiet) {
            return false;
        }
        let needs = self.needs();
        let is_kept = needs
            .iter()
            .all(|it| it.lacking.is_empty() && !it.is_unchecked);
        self.list_parts(needs);
        is_kept
    }

    /// The first value that an earlier run has found not to fit the types of this scan.
    pub(in crate::incremental) fn known_widening(&self) -> Option<Widening> {
        self.files.iter().enumerate().find_map(|(index, kept)| {
            let is_read = |id| kept.field_ids.contains(id) || self.ids.no_other_keys == Some(*id);
            let widening = |misfit: &Misfit| {
                let reads_all = !misfit.is_of_field || self.ids.no_other_keys.is_some();
                let widening = misfit.widening.clone().in_file(self.file(index).name());
                widening.for_columns(|column| reads_all || self.scan.reads(column))
            };
            (kept.manifest.misfits.iter())
                .filter(|misfit| misfit.ids.iter().all(is_read))
                .map(widening)
                .filter(|widening| widening.changes(&self.scan.known))
                .min_by_key(|widening| widening.place().line)
        })
    }

    /// In input order.
    fn gaps(&self, needs: &[Need]) -> Result<Vec<Gap>, Error> {
        let pieces = PIECES_PER_THREAD * rayon::current_num_threads() as u64;
        let step = (self.unread_bytes() / pieces)
            .max(LEAST_PIECE_BYTES)
            .min(self.cache.stretch_bytes);
        let new = (0..self.files.len()).into_par_iter();
        let new: Vec<_> = (new.map(|file| self.new_gaps(file, step))).collect::<Result<_, _>>()?;
        let lacks = |need: &&Need| need.is_unchecked || !need.lacking.is_empty();
        let old = needs.iter().filter(lacks).map(|need| self.gap(need));
        let mut gaps = Vec::from_iter(old.chain(new.into_iter().flatten()));
        gaps.sort_by_key(|gap| (gap.file, gap.stretch));
        Ok(gaps)
    }

    /// The stretches of a file that have not been read before, of about `step` bytes each.
    fn new_gaps(&self, file: usize, step: u64) -> Result<Vec<Gap>, Error> {
        let Some(start) = self.unread_start(file) else {
            return Ok(Vec::new());
        };
        let manifest = &self.files[file].manifest;
        let known = manifest.stretches.len();
        let lines = manifest.lines_before(known);
        let ranges = self.file(file).cut(start, step, lines)?;
        let columns = self.distinct(file, 0..self.projection.columns.len());
        let gap = |(stretch, range)| Gap {
            file,
            stretch,
            range,
            columns: columns.clone(),
            fields: Some(Vec::from_iter(0..self.scan.fields.len())),
            is_optional: false,
        };
        Ok((known..).zip(ranges).map(gap).collect())
    }

    fn gap(&self, need: &Need) -> Gap {
        let kept = &self.files[need.file];
        let stretch = &kept.manifest.stretches[need.stretch];
        let is_unread = |id: &ColumnId| !stretch.columns.contains_key(id);
        let all = 0..self.projection.columns.len();
        let columns =
            all.filter(|at| need.lacking.contains(at) || is_unread(&kept.column_ids[*at]));
        let columns = self.distinct(need.file, columns);
        let projected = || columns.iter().map(|at| &self.projection.columns[*at]);
        let arguments = Vec::from_iter(projected().map(|it| kept.field_ids[it.field]));
        let groups = Vec::from_iter(0..stretch.groups.len());
        let is_parsed = need.is_unchecked
            || !projected().all(|column| column.is_call())
            || !self.has_values(stretch, &arguments, &groups);
        let unread = (0..kept.field_ids.len()).filter(|at| is_unread(&kept.field_ids[*at]));
        let fields = Vec::from_iter(unread.chain(projected().map(|column| column.field)));
        Gap {
            file: need.file,
            stretch: need.stretch,
            range: self.range(need.file, need.stretch),
            fields: is_parsed.then(|| self.file(need.file).companions(&fields)),
            columns,
            is_optional: !need.is_unchecked,
        }
    }

    /// One of `columns` for each id, since several jobs may want the same.
    fn distinct(&self, file: usize, columns: impl Iterator<Item = usize>) -> Vec<usize> {
        let (ids, mut seen) = (&self.files[file].column_ids, HashSet::new());
        columns.filter(|at| seen.insert(ids[*at])).collect()
    }

    /// Fills `gaps` up to the first that fails.
    fn fill_gaps(&mut self, gaps: &[Gap], progress: &Progress) -> Result<(), Error> {
        let round = STRETCHES_PER_ROUND * rayon::current_num_threads();
        for start in (0..gaps.len()).step_by(round) {
            let parsed = gaps[start..].iter().filter(|gap| gap.fields.is_some());
            ReadAhead::default().advance(parsed, |gap| self.file(gap.file).fetch_ahead());
            let first_failure = AtomicUsize::new(usize::MAX);
            // A bridge starts them in order, so that little is read past a failure.
            let started = gaps[start..].iter().take(round).enumerate().par_bridge();
            let started = started.filter(|(turn, _)| *turn < first_failure.load(Relaxed));
            let fill = |(turn, gap)| {
                let filled = self.fill_gap(gap, progress);
                (
                    turn,
                    filled.inspect_err(|_| _ = first_failure.fetch_min(turn, Relaxed)),
                )
            };
            let mut outcome = Ok(());
            for (turn, filled) in started.map(fill).collect::<BTreeMap<_, _>>() {
                let gap = &gaps[start + turn];
                match filled {
                    Ok(Some(filling)) => self.take_in(gap, filling),
                    Ok(None) => {}
                    Err(_) if outcome.is_err() => {}
                    Err(Error::Restart(Restart::Widen(_, widening))) => {
                        let widening = self.note_misfit(gap, widening);
                        outcome = Err(Restart::Widen(self.source, widening).into());
                    }
                    Err(error) => outcome = Err(error),
                }
            }
            outcome?;
        }
        Ok(())
    }

    /// It is `None` if the gap is left open.
    fn fill_gap(&self, gap: &Gap, progress: &Progress) -> Result<Option<Filling>, Error> {
        if self.cache.is_unwritable() {
            return Err(abandoned("it cannot be written to"));
        }
        if gap.is_optional && !self.cache.has_room_for_columns(0) {
            return Ok(None);
        }
        match &gap.fields {
            Some(fields) => self.parse(gap, fields, progress).map(Some),
            None => self.derive(gap),
        }
    }

    fn writer(&self, gap: &Gap) -> GroupWriter {
        let columns = gap.columns.iter().map(|at| &self.projection.columns[*at]);
        GroupWriter::new(columns.map(|column| column.ty.kind()))
    }

    /// Makes calls on kept fields, unless those turn out to be damaged.
    fn derive(&self, gap: &Gap) -> Result<Option<Filling>, Error> {
        let kept = &self.files[gap.file];
        let stretch = &kept.manifest.stretches[gap.stretch];
        let derive_group = |(group, &rows): (usize, &usize)| {
            let mut writer = self.writer(gap);
            for (at, column) in gap.columns.iter().enumerate().filter(|_| rows > 0) {
                let (column, arena) = (&self.projection.columns[*column], Arena::new());
                let page = stretch.chunk(kept.field_ids[column.field], group);
                let Some(bytes) = page.and_then(|it| it.values?.read(self.cache, &arena)) else {
                    return Ok(None);
                };
                let decoder = Decoder::new(bytes, self.scan.fields[column.field].ty.kind(), &arena);
                let mut maker = column.maker(&self.library);
                for field in decoder.batches(rows, &arena) {
                    self.library.check_cancellation()?;
                    writer.push(at, &maker.make(field, &arena)?, &arena);
                }
            }
            Ok(Some(writer.finish(rows, self.cache)))
        };
        let groups = stretch.groups.par_iter().enumerate().map(derive_group);
        let findings = None;
        let groups = groups.collect::<Result<Option<_>, Error>>()?;
        Ok(groups.map(|groups| Filling { groups, findings }))
    }

    fn parse(&self, gap: &Gap, fields: &[usize], progress: &Progress) -> Result<Filling, Error> {
        let (file, group_bytes) = (self.file(gap.file), self.cache.stretch_bytes);
        let (pass, workers) = match gap.range.is_whole_file() {
            true => (
                file.start_in_chunks(fields, &gap.range, group_bytes),
                rayon::current_num_threads(),
            ),
            false => (file.start(fields, &gap.range), 1),
        };
        if self.config.keeps_rejects {
            pass.keep_rejects();
        }
        let (groups, log) = (Mutex::default(), WarningLog::default());
        let work = |_| {
            let parsed = self.parse_groups((gap, fields), &pass, (&groups, &log), progress);
            parsed.inspect_err(|_| pass.stop()).err()
        };
        let failures = (0..workers)
            .into_par_iter()
            .with_max_len(1)
            .filter_map(work);
        if let Some((_, error)) = failures.min_by_key(|(part, _)| *part) {
            return Err(error);
        }
        (self.bytes_read).fetch_add(file.stored_bytes(&gap.range), Relaxed);
        let (mut stats, mut raised) = (file.stats(&gap.range, &pass)?, Warnings::default());
        log.take(None)
            .into_values()
            .for_each(|it| raised.append(it));
        let notes = file.notes(&gap.range, fields, &mut stats, raised);
        let notes = notes.ok_or_else(|| abandoned("a warning fails the run"))?;
        Ok(Filling {
            groups: std::mem::take(&mut *lock(&groups)).into_values().collect(),
            findings: Some((stats, notes)),
        })
    }

    /// One thread's share of a `pass`. Each chunk of a whole file is a row group, and so is any other stretch.
    fn parse_groups(
        &self,
        (gap, fields): (&Gap, &[usize]),
        pass: &Pass,
        (groups, log): (&Mutex<BTreeMap<u64, RowGroup>>, &WarningLog),
        progress: &Progress,
    ) -> Result<(), (u64, Error)> {
        let (mut reader, mut arena) = (pass.reader(), Arena::new());
        let mut projector = self.projector(&gap.columns, fields);
        let (mut writer, mut rows) = (self.writer(gap), 0);
        let failed = |error| Error::of_source(self.source, error);
        while let Some(chunk) = reader.next_chunk().map_err(|it| (u64::MAX, failed(it)))? {
            let parse_chunk = || {
                while let Some(batch) = reader.next_batch(&arena).map_err(failed)? {
                    self.library.check_cancellation()?;
                    for (at, values) in projector.project(batch, &arena)?.iter().enumerate() {
                        writer.push(at, values, &arena);
                    }
                    rows += batch.rows();
                    arena.reset();
                }
                Ok(())
            };
            (log.record(chunk.part, parse_chunk)).map_err(|error| (chunk.part, error))?;
            progress.advance(chunk.bytes);
            if gap.range.is_whole_file() {
                let full = std::mem::replace(&mut writer, self.writer(gap));
                let group = full.finish(std::mem::take(&mut rows), self.cache);
                lock(groups).insert(chunk.part, group);
            }
        }
        if !gap.range.is_whole_file() {
            let group = writer.finish(rows, self.cache);
            lock(groups).insert(0, group);
        }
        Ok(())
    }

    /// Adds a filled gap to its manifest, unless a stretch before it is missing there.
    fn take_in(&mut self, gap: &Gap, Filling { groups, findings }: Filling) {
        let kept = &mut self.files[gap.file];
        let chunks = groups.iter().flat_map(|group| &group.chunks);
        kept.packs
            .extend(chunks.filter_map(|it| Some(it.values?.pack)));
        kept.is_stale = true;
        let stretches = &mut kept.manifest.stretches;
        if gap.stretch == stretches.len() {
            stretches.push(Stretch {
                range: gap.range.clone(),
                stats: StretchStats::default(),
                groups: Vec::new(),
                columns: BTreeMap::new(),
            });
        }
        let Some(stretch) = stretches.get_mut(gap.stretch) else {
            return;
        };
        let sizes = Vec::from_iter(groups.iter().map(|group| group.rows));
        if stretch.groups != sizes {
            // The rows of older columns would not line up with these.
            (stretch.groups, stretch.columns) = (sizes, BTreeMap::new());
        }
        if let Some((stats, notes)) = findings {
            let earlier = std::mem::replace(&mut stretch.stats, stats);
            stretch.stats.complete(earlier);
            for (field, notes) in gap.fields.iter().flatten().zip(notes) {
                let id = kept.field_ids[*field];
                stretch.columns.entry(id).or_default().notes = notes;
            }
            if let Some(id) = self.ids.no_other_keys {
                stretch.columns.entry(id).or_default();
            }
        }
        for (at, column) in gap.columns.iter().enumerate() {
            let (id, column) = (kept.column_ids[*column], &self.projection.columns[*column]);
            let chunks = groups.iter().map(|group| group.chunks[at].clone());
            stretch.columns.entry(id).or_default().chunks = chunks.collect();
            let described = || (column.name.clone(), column.ty.clone());
            kept.manifest.columns.entry(id).or_insert_with(described);
        }
    }

    /// Notes in its manifest a value that has ended the reading of `gap`, and gives it its place in the input.
    fn note_misfit(&mut self, gap: &Gap, widening: Widening) -> Widening {
        let before: u64 = (0..gap.file).map(|file| self.file(file).size()).sum();
        let kept = &mut self.files[gap.file];
        let lines = kept.manifest.lines_before(gap.stretch);
        let mut widening = widening.after(lines.saturating_sub(gap.range.lines_before));
        let fields = gap.fields.iter().flatten().copied();
        let is_own = |field: &usize| self.scan.fields[*field].column == widening.column;
        let is_of_field = fields.clone().any(|field| is_own(&field));
        let fields = fields.filter(|field| !is_of_field || is_own(field));
        let keys = self.ids.no_other_keys.filter(|_| !is_of_field);
        kept.manifest.misfits.push(Misfit {
            range: gap.range.clone(),
            ids: fields.map(|it| kept.field_ids[it]).chain(keys).collect(),
            widening: widening.clone(),
            is_of_field,
        });
        kept.is_stale = true;
        let is_one_of_many = self.cache.count_widening() > FEW_WIDENINGS;
        widening.part = is_one_of_many.then_some((before + gap.range.bytes.start) / PART_BYTES);
        widening
    }
}

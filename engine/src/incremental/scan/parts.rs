//! The rows that are left to map, and how they come from their pages. What is not there comes from the text.

use super::CachedScan;
use super::needs::Need;
use crate::incremental::columns::{BATCH_ROWS, Decoder};
use crate::incremental::store::Page;
use crate::task::{Feed, Parts};
use crate::{Error, Position};
use mrql_values::{Arena, Array, Batch, warnings};
use std::cell::OnceCell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// A sample is from at least so many parts, if there are as many.
const LEAST_SAMPLED_PARTS: usize = 64;

/// Consecutive rows of one stretch.
pub struct Part {
    file: usize,
    stretch: usize,
    /// Counted from the start of the stretch, which has `first_row` rows of its file before it.
    rows: Range<u64>,
    first_row: u64,
    /// The row group that they end with, and its first row. Without one they have to be parsed.
    group: Option<(usize, u64)>,
    /// About how many stored bytes of the file they stand for.
    bytes: u64,
    /// Whether they may change when the file grows.
    pub is_open: bool,
}

/// Some parts of a scan, as the input of map tasks.
pub struct KeptParts<'p> {
    scan: &'p CachedScan<'p>,
    parts: Vec<&'p Part>,
    /// The columns of the projection that its batches have.
    inputs: &'p [usize],
    /// Only one row in so many is given.
    stride: u64,
}

impl CachedScan<'_> {
    pub(super) fn list_parts(&mut self, needs: Vec<Need>) {
        let mut parts: Vec<Part> = Vec::new();
        for need in needs {
            let kept = &self.files[need.file];
            let stretch = &kept.manifest.stretches[need.stretch];
            let stored_bytes = self.file(need.file).stored_bytes(&stretch.range);
            let covered = kept.covered_rows.saturating_sub(need.first_row);
            let starts = Vec::from_iter(stretch.groups.iter().scan(0, |end, rows| {
                Some(std::mem::replace(end, *end + *rows as u64))
            }));
            let part = |first: usize, last: usize, group| Part {
                file: need.file,
                stretch: need.stretch,
                rows: starts[first].max(covered)..starts[last] + stretch.groups[last] as u64,
                first_row: need.first_row,
                group,
                bytes: stored_bytes * (1 + last - first) as u64 / starts.len() as u64,
                is_open: stretch.range.is_open(),
            };
            match need.groups[..] {
                [first, .., last] | [first @ last] if !need.lacking.is_empty() => {
                    parts.push(part(first, last, None));
                }
                _ => parts.extend(
                    need.groups
                        .iter()
                        .map(|&it| part(it, it, Some((it, starts[it])))),
                ),
            }
        }
        self.parts = parts;
    }

    /// Those of its parts that are `wanted`.
    pub fn parts(&self, wanted: impl Fn(&Part) -> bool) -> KeptParts<'_> {
        KeptParts {
            scan: self,
            parts: self.parts.iter().filter(|part| wanted(part)).collect(),
            inputs: &self.projection.inputs,
            stride: 1,
        }
    }

    /// About this `fraction` of its rows, from all over them, with only the inputs of one `sharer`.
    ///
    /// There is none if some would have to be parsed.
    pub fn sample(&self, sharer: usize, fraction: f64) -> Option<KeptParts<'_>> {
        let all = self.parts.len();
        let wanted = LEAST_SAMPLED_PARTS.max((all as f64 * fraction).ceil() as usize);
        let step = all.div_ceil(wanted).max(1);
        let are_kept = self.parts.iter().all(|part| part.group.is_some());
        are_kept.then(|| KeptParts {
            scan: self,
            parts: self.parts.iter().step_by(step).collect(),
            inputs: self.projection.inputs_of(sharer),
            stride: ((1.0 / fraction / step as f64).round() as u64).max(1),
        })
    }

    fn page(&self, part: &Part, column: usize) -> Option<Page> {
        let kept = &self.files[part.file];
        let stretch = &kept.manifest.stretches[part.stretch];
        stretch
            .chunk(kept.column_ids[column], part.group?.0)?
            .values
    }
}

impl KeptParts<'_> {
    /// About how many stored bytes of the source they stand for.
    pub fn stored_bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.bytes).sum()
    }

    /// About what mapping them costs, in bytes that are read.
    pub fn cost(&self) -> u64 {
        let of_part = |part: &&Part| {
            let columns = 0..self.scan.projection.columns.len();
            let pages = columns.map(|it| Some(self.scan.page(part, it)?.size as u64));
            pages.sum::<Option<u64>>().unwrap_or(part.bytes) + (part.rows.end - part.rows.start)
        };
        self.parts.iter().map(of_part).sum()
    }

    /// Feeds the rows of `part` from its pages. If one has been evicted or damaged, it gives the first row that is left.
    fn read_pages(
        &self,
        part: &Part,
        memory: &Arena,
        feed: &mut Feed<'_, '_>,
    ) -> Result<Option<u64>, Error> {
        let Some((_, group_start)) = part.group else {
            return Ok(Some(part.rows.start));
        };
        let (scan, mut arena) = (self.scan, Arena::new());
        // A column is loaded only if a row passes the filter.
        let decoders = Vec::from_iter(scan.projection.columns.iter().map(|_| OnceCell::new()));
        let load = |column: usize| {
            let bytes = scan.page(part, column)?.read(scan.cache, memory)?;
            let kind = scan.projection.columns[column].ty.kind();
            Some(Decoder::new(bytes, kind, memory))
        };
        for start in (group_start..part.rows.end).step_by(BATCH_ROWS) {
            let rows = start..part.rows.end.min(start + BATCH_ROWS as u64);
            if feed.has_enough() {
                break;
            }
            arena.reset();
            let place = ((start - group_start) as usize, (rows.end - start) as usize);
            let column = |at: usize, wanted| {
                let decoder = decoders[at].get_or_init(|| load(at)).as_ref()?;
                Some(Decoder::batch(decoder, place, wanted, &arena))
            };
            if !self.feed(part, rows, part.rows.start, column, feed, &arena)? {
                return Ok(Some(start.max(part.rows.start)));
            }
        }
        Ok(None)
    }

    /// Feeds the rows of `part` from `first` on, from the text of its stretch.
    fn read_text(&self, part: &Part, first: u64, feed: &mut Feed<'_, '_>) -> Result<(), Error> {
        let (scan, file) = (self.scan, self.scan.file(part.file));
        let columns = &scan.projection.columns;
        let fields = file.companions(&Vec::from_iter(columns.iter().map(|it| it.field)));
        let mut projector = scan.projector(&Vec::from_iter(0..columns.len()), &fields);
        let range = scan.range(part.file, part.stretch);
        let (mut reader, mut arena) = (file.start(&fields, &range).reader(), Arena::new());
        scan.bytes_read.fetch_add(part.bytes, Relaxed);
        let mut start = 0;
        while start < part.rows.end && !feed.has_enough() && reader.next_chunk()?.is_some() {
            // The manifest has the warnings.
            while let Some(batch) = warnings::collect(|| reader.next_batch(&arena)).0? {
                let rows = start..part.rows.end.clamp(start, start + batch.rows() as u64);
                start += batch.rows() as u64;
                if rows.end > first.max(rows.start) {
                    let batch = batch.slice(0..(rows.end - rows.start) as usize, &arena);
                    let columns = projector.project(batch, &arena)?;
                    let column = |at: usize, wanted: Option<_>| {
                        Some(wanted.map_or(columns[at], |rows| columns[at].take(rows, &arena)))
                    };
                    self.feed(part, rows, first, column, feed, &arena)?;
                }
                arena.reset();
            }
        }
        Ok(())
    }

    /// Feeds those of a batch's `rows` from `first` on that pass the filter, and says whether `column` had the values.
    fn feed<'a>(
        &self,
        part: &Part,
        rows: Range<u64>,
        first: u64,
        column: impl Fn(usize, Option<&'a [u32]>) -> Option<Array<'a>>,
        feed: &mut Feed<'_, '_>,
        arena: &'a Arena,
    ) -> Result<bool, Error> {
        let all = (rows.end - rows.start) as usize;
        let mut wanted = (first > rows.start || self.stride > 1).then(|| {
            let start = first.max(rows.start).next_multiple_of(self.stride);
            let taken = (start..rows.end).step_by(self.stride as usize);
            &*arena.alloc_slice_copy(&Vec::from_iter(taken.map(|row| (row - rows.start) as u32)))
        });
        let inputs = self.inputs;
        let batch = |places: &mut dyn ExactSizeIterator<Item = usize>,
                     wanted: Option<&'a [u32]>| {
            let columns = places.map(|at| column(inputs[at], wanted).ok_or(()));
            let columns = arena.alloc_slice_try_fill_iter(columns).ok()?;
            let count = wanted.map_or(all, <[u32]>::len);
            Some(Batch::new(arena, count, columns.iter().copied()))
        };
        let is_empty = |wanted: Option<&[u32]>| wanted.is_some_and(<[u32]>::is_empty);
        if let Some(filter) = feed.filter().filter(|_| !is_empty(wanted)) {
            let Some(tested) = batch(&mut filter.fields().iter().copied(), wanted) else {
                return Ok(false);
            };
            let passed = filter.select(tested, arena);
            wanted = match wanted {
                _ if passed.len() == tested.rows() => wanted,
                Some(rows) => {
                    Some(arena.alloc_slice_fill_iter(passed.iter().map(|at| rows[*at as usize])))
                }
                None => Some(passed),
            };
        }
        feed.check_filter()?;
        if is_empty(wanted) {
            return Ok(true);
        }
        let Some(batch) = batch(&mut (0..inputs.len()), wanted) else {
            return Ok(false);
        };
        match feed.push(batch) {
            Ok(()) => Ok(true),
            Err((error, Some(row))) => {
                let row = wanted.map_or(row, |wanted| wanted[row] as usize);
                Err(self.blame(part, rows.start + row as u64, error))
            }
            Err((error, None)) => Err(error),
        }
    }

    /// `error`, with the file and the line of this row of the stretch of `part`.
    #[cold]
    fn blame(&self, part: &Part, mut row: u64, error: Error) -> Error {
        let range = self.scan.range(part.file, part.stretch);
        let mut reader = self.scan.file(part.file).start(&[], &range).reader();
        let mut arena = Arena::new();
        while let Ok(Some(_)) = reader.next_chunk() {
            while let Ok(Some(batch)) = reader.next_batch(&arena) {
                match row.checked_sub(batch.rows() as u64) {
                    Some(later) => row = later,
                    None => return reader.blame(row as usize, error.to_string()).into(),
                }
                arena.reset();
            }
        }
        error
    }
}

impl Parts for KeptParts<'_> {
    fn count(&self) -> usize {
        self.parts.len()
    }

    fn place(&self, part: usize) -> (Position, u64) {
        let part = self.parts[part];
        let start = Position::of_file(self.scan.files[part.file].rank);
        (start + part.first_row + part.rows.start, part.bytes)
    }

    fn read(&self, part: usize, memory: &Arena, feed: &mut Feed<'_, '_>) -> Result<(), Error> {
        let part = self.parts[part];
        match self.read_pages(part, memory, feed)? {
            Some(first) => self.read_text(part, first, feed),
            None => Ok(()),
        }
    }
}

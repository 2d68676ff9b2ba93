//! Keeps only each group's first rows in the map, for `take` and for `limit` after a sort.
//!
//! Each group has a threshold that a row must reach, so most rows cost one comparison. Those that reach it are
//! appended to a log, which is thinned out whenever it has doubled.

use super::{Mapper, ShuffleWriter};
use crate::Error;
use crate::aggregate::ordered;
use crate::context::TaskContext;
use crate::groups::GroupTable;
use crate::growth;
use crate::record::{read_columns, read_key_column};
use mrql_runtime::{Block, prefetch};
use mrql_values::key::{self, Direction};
use mrql_values::{Arena, Array, Batch, Kind, Value, row};

/// Up to so many rows for a group, its threshold rises with every row. Otherwise it rises when the log is thinned out.
const FEW_ROWS: usize = 16;
const LEAST_THINNED_ROWS: usize = 4096;

#[derive(Clone, Copy)]
struct Row {
    prefix: u64,
    /// Where its order key, and then its values, are in the log's bytes.
    start: usize,
    group: u32,
    order_bytes: u32,
    bytes: usize,
}

pub struct TopN<'c> {
    writer: ShuffleWriter<'c>,
    wanted: usize,
    groups: GroupTable<'c>,
    /// For each group, `stride` prefixes in order, of which the last is its threshold.
    best: Vec<u64>,
    stride: usize,
    rows: Vec<Row>,
    bytes: Vec<u8>,
    /// How many rows the last thinning left.
    kept: usize,
    limit: usize,
    numbers: Vec<u32>,
    candidates: Vec<u32>,
}

/// A number that never sorts two values against their order, though it may tie them.
#[inline(always)]
fn prefix(value: Value<'_>, direction: Direction) -> u64 {
    let ascending = match value.kind() {
        Kind::Null => return u64::MAX,
        Kind::Text => value
            .as_str()
            .bytes()
            .chain([0; 8])
            .take(8)
            .fold(0, |word, byte| word << 8 | u64::from(byte)),
        kind if kind.borrows() => 0,
        _ => (ordered(value) ^ i64::MIN) as u64,
    };
    if direction == Direction::Ascending {
        ascending
    } else {
        !ascending
    }
}

impl<'c> TopN<'c> {
    pub fn new(
        wanted: u64,
        groups: GroupTable<'c>,
        writer: ShuffleWriter<'c>,
        context: TaskContext<'c>,
    ) -> Self {
        let (wanted, limit) = (wanted as usize, context.table_bytes());
        let stride = if (1..=FEW_ROWS).contains(&wanted) {
            wanted
        } else {
            1
        };
        Self {
            writer,
            wanted,
            groups,
            best: Vec::new(),
            stride,
            rows: Default::default(),
            bytes: Default::default(),
            kept: 0,
            limit,
            numbers: Vec::new(),
            candidates: Vec::new(),
        }
    }

    #[inline(always)]
    fn threshold(&self, group: u32) -> usize {
        (group as usize + 1) * self.stride - 1
    }

    fn admit(&mut self, group: u32, prefix: u64, columns: &[Array<'_>], at: usize) {
        if self.stride == self.wanted {
            let best = &mut self.best[group as usize * self.stride..][..self.stride];
            best.iter_mut().fold(prefix, |moved, held| {
                std::mem::replace(held, moved.min(*held)).max(moved)
            });
        }
        growth::reserve(&mut self.rows, 1);
        growth::reserve(&mut self.bytes, 64);
        let start = self.bytes.len();
        let layout = self.writer.layout;
        let (order, values) = columns[layout.keys.len()..].split_at(layout.order.len());
        for (column, by) in order.iter().zip(&layout.order) {
            key::write(column.get(at), by.direction, &mut self.bytes);
        }
        let order_bytes = (self.bytes.len() - start) as u32;
        row::write_all(values.iter().map(|column| column.get(at)), &mut self.bytes);
        self.rows.push(Row {
            prefix,
            start,
            group,
            order_bytes,
            bytes: self.bytes.len() - start,
        });
    }

    /// Drops the rows that no longer reach their threshold and, if ties leave too many, all but each group's first.
    fn thin_out(&mut self) {
        let mut rows = std::mem::take(&mut self.rows);
        rows.retain(|row| row.prefix <= self.best[self.threshold(row.group)]);
        if self.stride != self.wanted || rows.len() > 2 * self.groups.len() * self.wanted {
            let order = |row: &Row| &self.bytes[row.start..][..row.order_bytes as usize];
            rows.sort_unstable_by(|a, b| {
                (a.group, a.prefix)
                    .cmp(&(b.group, b.prefix))
                    .then_with(|| order(a).cmp(order(b)))
            });
            let mut run = (0, 0);
            rows.retain(|row| {
                run = (row.group, if row.group == run.0 { run.1 + 1 } else { 1 });
                if run.1 == self.wanted {
                    self.best[(row.group as usize + 1) * self.stride - 1] = row.prefix;
                }
                run.1 <= self.wanted
            });
            rows.sort_unstable_by_key(|row| row.start);
        }
        let mut end = 0;
        for row in &mut rows {
            self.bytes
                .copy_within(row.start..row.start + row.bytes, end);
            (row.start, end) = (end, end + row.bytes);
        }
        self.bytes.truncate(end);
        (self.kept, self.rows) = (rows.len(), rows);
    }

    fn size(&self) -> usize {
        2 * (self.bytes.len()
            + size_of_val(self.rows.as_slice())
            + size_of_val(self.best.as_slice()))
            + self.groups.bytes()
    }

    fn flush(&mut self) -> Result<(), Error> {
        let (mut arena, layout) = (Arena::new(), self.writer.layout);
        for rows in std::mem::take(&mut self.rows).chunks(Batch::ROWS) {
            let (groups, mut bytes): (Vec<u32>, Vec<&[u8]>) = rows
                .iter()
                .map(|row| (row.group, &self.bytes[row.start..]))
                .unzip();
            let order = layout.order.iter().map(|by| (&by.column.ty, by.direction));
            let mut columns =
                Vec::from_iter(order.map(|by| read_key_column(&mut bytes, by, &arena)));
            let kinds = layout.values.iter().map(|column| column.ty.kind());
            columns.extend(read_columns(&mut bytes, kinds, &arena).columns());
            let rows = self
                .groups
                .keys(&groups, &arena)
                .with_columns(&columns, &arena);
            self.writer.push(rows, &arena)?;
            arena.reset();
        }
        self.groups.clear();
        self.bytes.clear();
        (self.best, self.kept) = (Vec::new(), 0);
        Ok(())
    }
}

impl Mapper for TopN<'_> {
    fn begin(&mut self, part: u64) {
        self.writer.begin(part);
    }

    fn push<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        let (layout, columns) = (self.writer.layout, rows.columns());
        self.groups.assign(
            rows.column_range(0..layout.keys.len()),
            arena,
            &mut self.numbers,
        )?;
        self.best.resize(self.groups.len() * self.stride, u64::MAX);
        let first = layout
            .order
            .first()
            .map(|key| (columns[layout.keys.len()], key.direction));
        let prefixes = arena.alloc_slice_fill_with(rows.rows(), |at| {
            prefetch(
                self.best
                    .as_ptr()
                    .wrapping_add(self.threshold(self.numbers[at])),
            );
            first.map_or(0, |(column, direction)| prefix(column.get(at), direction))
        });
        let (mut candidates, mut count) = (std::mem::take(&mut self.candidates), 0);
        candidates.resize(rows.rows() + 1, 0);
        for (at, (group, prefix)) in (0..).zip(self.numbers.iter().zip(&*prefixes)) {
            candidates[count] = at;
            count += usize::from(*prefix <= self.best[self.threshold(*group)]);
        }
        candidates[..count]
            .iter()
            .map(|at| *at as usize)
            .for_each(|at| self.admit(self.numbers[at], prefixes[at], columns, at));
        self.candidates = candidates;
        if self.rows.len() > (2 * self.kept).max(LEAST_THINNED_ROWS) || self.size() > self.limit {
            self.thin_out();
            if self.size() > self.limit * 2 / 3 {
                return self.flush();
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<Vec<Block>, Error> {
        self.thin_out();
        self.flush()?;
        self.writer.blocks()
    }
}

//! Keeps only each group's first rows in the map, for `take` and for `limit` after a sort.

use super::{Mapper, Outlet};
use crate::Error;
use crate::execute::Workplace;
use crate::execute::state::{Groups, ordered};
use mrql_formats::value::key::Direction;
use mrql_formats::{Arena, Batch, Kind, Value};
use mrql_runtime::Block;
use std::collections::BinaryHeap;

/// What a kept row takes besides its bytes, with the allocator's share.
const ROW_OVERHEAD: usize = size_of::<Row>() + 16;

/// Rows compare as they sort, since no two have the same order key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    outline: u64,
    /// Its order key, then its values.
    bytes: Box<[u8]>,
    order_bytes: u32,
}

pub struct TopRows<'c> {
    outlet: Outlet<'c>,
    wanted: usize,
    groups: Groups,
    /// By group: the outline of its last row once it has enough, so that most rows cost one comparison.
    bars: Vec<u64>,
    heaps: Vec<BinaryHeap<Row>>,
    bytes: usize,
    limit: usize,
    numbers: Vec<u32>,
    scratch: Vec<u8>,
}

/// A number that never sorts two values against their order, though it may tie them.
#[inline(always)]
fn outline(value: Value<'_>, direction: Direction) -> u64 {
    let ascending = match value.kind() {
        Kind::Null => return u64::MAX,
        Kind::Text => value.as_str().bytes().chain([0; 8]).take(8).fold(0, |word, byte| word << 8 | u64::from(byte)),
        Kind::List | Kind::Json => 0,
        _ => (ordered(value) ^ i64::MIN) as u64,
    };
    if direction == Direction::Ascending { ascending } else { !ascending }
}

impl<'c> TopRows<'c> {
    pub fn new(wanted: u64, outlet: Outlet<'c>, place: Workplace<'c>) -> Self {
        let (groups, (bars, heaps, numbers, scratch)) = (Groups::new(&outlet.shape.keys), Default::default());
        Self {
            outlet,
            wanted: wanted as usize,
            groups,
            bars,
            heaps,
            bytes: 0,
            limit: place.table_bytes(),
            numbers,
            scratch,
        }
    }

    #[inline(never)]
    fn offer(&mut self, group: usize, outline: u64, columns: &[&[Value<'_>]], at: usize) {
        let (heap, bytes) = (&mut self.heaps[group], &mut self.scratch);
        bytes.clear();
        self.outlet.shape.write_order(columns, at, bytes);
        let order_bytes = bytes.len() as u32;
        if heap.len() == self.wanted && heap.peek().is_none_or(|last| last.outline == outline && **bytes >= *last.bytes)
        {
            return;
        }
        self.outlet.shape.write_values(columns, at, bytes);
        let row = Row { outline, bytes: bytes.as_slice().into(), order_bytes };
        self.bytes += row.bytes.len() + ROW_OVERHEAD;
        if heap.len() < self.wanted {
            heap.push(row);
        } else if let Some(mut last) = heap.peek_mut() {
            self.bytes -= std::mem::replace(&mut *last, row).bytes.len() + ROW_OVERHEAD;
        }
        if let Some(last) = heap.peek().filter(|_| heap.len() == self.wanted) {
            self.bars[group] = last.outline;
        }
    }

    fn flush(&mut self) -> Result<(), Error> {
        let mut arena = Arena::new();
        for (group, heap) in (0..).zip(std::mem::take(&mut self.heaps)) {
            for row in heap {
                self.outlet.emit(
                    |out| self.groups.write_key(group, &arena, out),
                    &row.bytes,
                    row.order_bytes as usize,
                    None,
                )?;
            }
            arena.reset();
        }
        self.groups.clear();
        (self.bars, self.bytes) = (Vec::new(), 0);
        Ok(())
    }
}

impl Mapper for TopRows<'_> {
    fn begin(&mut self, part: u64) {
        self.outlet.begin(part);
    }

    fn push<'a>(&mut self, rows: Batch<'a>, _: &'a Arena) -> Result<(), Error> {
        let (shape, columns) = (self.outlet.shape, rows.columns());
        self.groups.assign(&columns[..shape.keys.len()], rows.rows(), &mut self.numbers);
        self.bars.resize(self.groups.len(), u64::MAX);
        self.heaps.resize_with(self.groups.len(), BinaryHeap::new);
        let first = shape.order.first().map(|key| (columns[shape.keys.len()], key.direction));
        for at in 0..rows.rows() {
            let (group, outline) =
                (self.numbers[at] as usize, first.map_or(0, |(column, direction)| outline(column[at], direction)));
            if outline <= self.bars[group] {
                self.offer(group, outline, columns, at);
            }
        }
        // A heap starts with room for four rows.
        let per_group = size_of::<u64>() + size_of::<BinaryHeap<Row>>() + 4 * size_of::<Row>();
        if self.bytes + self.groups.bytes() + self.heaps.len() * per_group > self.limit { self.flush() } else { Ok(()) }
    }

    fn finish(mut self: Box<Self>) -> Result<Vec<Block>, Error> {
        self.flush()?;
        self.outlet.blocks()
    }
}

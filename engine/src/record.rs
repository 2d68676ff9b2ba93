//! Rows to shuffle records, and back.

use super::rows::{places, project};
use mrql_compiler::expr::Column;
use mrql_compiler::plan::RecordLayout;
use mrql_runtime::Record;
use mrql_values::key;
use mrql_values::{Arena, Batch, Value, row};

/// The first byte of the value of an aggregation's record.
pub mod tag {
    /// The arguments of one row.
    pub const ROW: u8 = 0;
    /// The states of all machines.
    pub const STATES: u8 = 1;
    /// Nothing: it makes sure that a group exists.
    pub const SEED: u8 = 2;
    /// The number of a accumulator, then a piece of its state.
    pub const PIECE: u8 = 3;
}

/// The order key of a join's records: a key's right rows come before its left rows.
pub const SIDE_ORDER: [u8; 2] = [1, 0];

/// Reads some columns of records.
pub struct Decoder<'c> {
    shape: &'c RecordLayout,
    wanted: Vec<usize>,
    reads_keys: bool,
    /// How many order keys have to be read.
    orders: usize,
    /// How many bytes come before the values.
    skip: usize,
}

impl<'c> Decoder<'c> {
    pub fn new(shape: &'c RecordLayout, wanted: &[Column], skip: usize) -> Self {
        let (wanted, keys) = (places(wanted, &shape.columns()), shape.keys.len());
        let orders =
            wanted.iter().filter(|at| (keys..keys + shape.order.len()).contains(at)).map(|at| at - keys + 1).max();
        Self { shape, reads_keys: wanted.iter().any(|at| *at < keys), wanted, orders: orders.unwrap_or(0), skip }
    }

    pub fn read<'a>(&self, records: &[Record<'a>], arena: &'a Arena) -> Batch<'a> {
        let (RecordLayout { keys, order, values }, rows) = (self.shape, records.len());
        let width = keys.len() + order.len() + values.len();
        let cells = arena.alloc_slice_fill_copy(width * rows, Value::NULL);
        for (at, record) in records.iter().enumerate() {
            if self.reads_keys && at > 0 && record.key() == records[at - 1].key() {
                (0..keys.len()).for_each(|column| cells[column * rows + at] = cells[column * rows + at - 1]);
            } else if self.reads_keys {
                self.shape
                    .read_key(record.key(), arena)
                    .enumerate()
                    .for_each(|(column, value)| cells[column * rows + at] = value);
            }
            let mut bytes = record.order();
            for (column, by) in (keys.len()..).zip(&order[..self.orders]) {
                cells[column * rows + at] = key::read(&mut bytes, &by.column.ty, by.direction, arena);
            }
            let mut bytes = &record.value()[self.skip..];
            (width - values.len()..width).for_each(|column| cells[column * rows + at] = row::read(&mut bytes, arena));
        }
        let cells = &*cells;
        project(Batch::new(arena, rows, (0..width).map(|column| &cells[column * rows..])), &self.wanted, arena)
    }
}

/// Strings byte strings together, so that [`unbundle`] can part them again.
pub fn bundle(part: &[u8], out: &mut Vec<u8>) {
    Record::new(part, 0, 0).write(out);
}

/// The parts that [`bundle`] has strung together.
pub fn unbundle(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || (!bytes.is_empty()).then(|| Record::read(&mut bytes).value()))
}

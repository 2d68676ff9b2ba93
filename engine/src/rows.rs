//! Rows as they pass from one job to the next, and ways to pick from a batch.

use mrql_compiler::expr::Column;
use mrql_values::{Arena, Batch, Value, row};

/// A batch of long rows ends early, so that it stays small.
const BATCH_BYTES: usize = 256 << 10;

/// Appends the rows of `batch`. A row with no column is a null, so that it still counts.
pub fn encode(batch: &Batch<'_>, out: &mut Vec<u8>) {
    if batch.columns().is_empty() {
        (0..batch.rows()).for_each(|_| row::write(Value::NULL, out));
    }
    (0..batch.rows()).for_each(|at| batch.row(at).for_each(|value| row::write(value, out)));
}

/// Takes at most `rows` rows of `width` columns off the front of `bytes`.
pub fn decode<'a>(bytes: &mut &'a [u8], width: usize, rows: usize, arena: &'a Arena) -> Batch<'a> {
    let (rows, start) = (rows.min(bytes.len()), bytes.len());
    let (values, mut read) = (arena.alloc_slice_fill_copy(rows * width.max(1), Value::NULL), 0);
    while read < rows && !bytes.is_empty() && start - bytes.len() < BATCH_BYTES {
        values[read..].iter_mut().step_by(rows).for_each(|value| *value = row::read(bytes, arena));
        read += 1;
    }
    let values = &*values;
    Batch::new(arena, read, (0..width).map(|column| &values[column * rows..]))
}

/// Where each of `wanted` is among `columns`.
pub(super) fn places<'c>(wanted: impl IntoIterator<Item = &'c Column>, columns: &[Column]) -> Vec<usize> {
    let place = |wanted| {
        columns.iter().position(|column| column == wanted).unwrap_or_else(|| unreachable!("the plan provides {wanted}"))
    };
    wanted.into_iter().map(place).collect()
}

/// Some columns of `batch`.
pub(super) fn project<'a>(batch: Batch<'a>, columns: &[usize], arena: &'a Arena) -> Batch<'a> {
    Batch::new(arena, batch.rows(), columns.iter().map(|column| batch.columns()[*column]))
}

/// Some rows of `batch`, which may repeat.
pub(super) fn gather<'a>(batch: Batch<'a>, rows: &[u32], arena: &'a Arena) -> Batch<'a> {
    let pick = |column: &&[Value<'a>]| &*arena.alloc_slice_fill_iter(rows.iter().map(|row| column[*row as usize]));
    Batch::new(arena, rows.len(), batch.columns().iter().map(pick))
}

/// A stretch of the rows of `batch`.
pub(super) fn slice<'a>(batch: Batch<'a>, rows: std::ops::Range<usize>, arena: &'a Arena) -> Batch<'a> {
    Batch::new(arena, rows.len(), batch.columns().iter().map(|column| &column[rows.start..]))
}

/// `batch`, with `more` columns after its own.
pub(super) fn widen<'a>(batch: Batch<'a>, more: &[&'a [Value<'a>]], arena: &'a Arena) -> Batch<'a> {
    let (own, width) = (batch.columns(), batch.columns().len());
    Batch::new(
        arena,
        batch.rows(),
        (0..width + more.len()).map(|at| if at < width { own[at] } else { more[at - width] }),
    )
}

//! How the rows of a plan's shuffle lie in the runtime's columns, and values as bytes.
//!
//! | Shuffle | Order | Values |
//! |---|---|---|
//! | Ordered | Its own | Its own |
//! | Aggregation | Its own, then the position if it splits by rank | Its own, a [`Content`], and the compiled states |
//! | Join | The side, then what the first inequality compares | The left side's, then the right side's |
//!
//! A row is null in the columns that it has no use for.

use mrql_compiler::expr::Column;
use mrql_compiler::plan::{ShuffleWork, Splitting, WorkKind};
use mrql_runtime::Shape;
use mrql_values::key::{self, Direction};
use mrql_values::{Arena, Array, Batch, Kind, Type, Value, row};

/// What a row of an aggregation holds in place of the arguments of one input row, which are marked by a null.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// The states of all compiled aggregates.
    States = 1,
    /// A piece of an accumulator's state, as its payload. One with no payload makes sure that its group exists.
    Piece = 2,
}

/// The first order column of a join, for the left side and the right: a key's right rows come first.
pub const SIDE_ORDER: [i64; 2] = [1, 0];

/// The columns of the rows of `work`, whose compiled aggregates have these `states`.
pub fn shape<'t>(work: &ShuffleWork, states: impl Iterator<Item = &'t Type>) -> Shape {
    let (first, ascending) = (&work.records[0], |ty: &Type| {
        (ty.clone(), Direction::Ascending)
    });
    let types = |columns: &[Column]| Vec::from_iter(columns.iter().map(|it| it.ty.clone()));
    let order = first
        .order
        .iter()
        .map(|it| (it.column.ty.clone(), it.direction));
    let mut shape = Shape {
        keys: types(&first.keys),
        order: order.collect(),
        values: work
            .records
            .iter()
            .flat_map(|it| types(&it.values))
            .collect(),
    };
    match &work.kind {
        WorkKind::Ordered { .. } => {}
        WorkKind::Aggregate(_) => {
            let position = (work.splitting == Splitting::ByRank).then(|| ascending(&Type::Int));
            shape.order.extend(position);
            shape.values.push(Type::Int);
            shape.values.extend(states.cloned());
        }
        WorkKind::Join { .. } => {
            let bound = work.first_bound();
            shape.order.push(ascending(&Type::Int));
            shape.order.extend(bound.map(|it| ascending(&it.left.ty)));
        }
    }
    shape
}

/// Where each of `wanted` is among the columns of `shape`, which is that of an aggregation or of ordered rows.
pub fn places_in(shape: &Shape, work: &ShuffleWork, wanted: &[Column]) -> Vec<usize> {
    let own = &work.records[0];
    let (sorted, added) = (
        own.keys.len() + own.order.len(),
        shape.order.len() - own.order.len(),
    );
    let places = crate::places(wanted, &own.columns()).into_iter();
    places
        .map(|at| if at < sorted { at } else { at + added })
        .collect()
}

/// Where the [`Content`] is among the columns of an aggregation. The states follow it.
pub fn content_place(shape: &Shape, work: &ShuffleWork) -> usize {
    shape.keys.len() + shape.order.len() + work.records[0].values.len()
}

/// Takes a column of each of `kinds` off the front of `rows`, which are in the row encoding.
pub fn read_columns<'a>(
    rows: &mut [&'a [u8]],
    kinds: impl ExactSizeIterator<Item = Kind>,
    arena: &'a Arena,
) -> Batch<'a> {
    let count = rows.len();
    let column = |kind| Array::from_fn(kind, count, arena, |at| row::read(&mut rows[at], arena));
    Batch::new(arena, count, kinds.map(column))
}

/// Takes a column of this type off the front of `keys`.
pub fn read_key_column<'a>(
    keys: &mut [&[u8]],
    (ty, direction): (&Type, Direction),
    arena: &'a Arena,
) -> Array<'a> {
    Array::from_fn(ty.kind(), keys.len(), arena, |at| {
        key::read(&mut keys[at], ty, direction, arena)
    })
}

/// The one row of a key of these `types`, from the bytes by which the runtime names it.
pub fn read_key<'a>(types: &[Type], bytes: &[u8], arena: &'a Arena) -> Batch<'a> {
    let mut rest = [bytes];
    let column = |ty| read_key_column(&mut rest, (ty, Direction::Ascending), arena);
    Batch::new(arena, 1, types.iter().map(column))
}

/// A column that is null in so many rows, and costs a shuffle nothing.
pub fn absent(rows: usize, arena: &Arena) -> Array<'_> {
    Array::repeat(Value::NULL, rows, arena)
}

/// Strings byte strings together, so that [`unbundle`] can part them again.
pub fn bundle(part: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(part.len() as u64).to_le_bytes());
    out.extend_from_slice(part);
}

/// The parts that [`bundle`] has strung together.
pub fn unbundle(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = u64::from_le_bytes(*bytes.split_off(..8)?.first_chunk()?);
        bytes.split_off(..length as usize)
    })
}

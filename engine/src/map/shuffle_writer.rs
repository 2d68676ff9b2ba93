//! Puts rows in the columns of their shuffle, and emits them.

use super::{KeyFilter, Mapper};
use crate::aggregate::{class, spreads};
use crate::record::{Content, SIDE_ORDER, absent, content_place};
use crate::{Error, Position, places, selection};
use mrql_compiler::plan::{RecordColumns, ShuffleWork, Splitting, WorkKind};
use mrql_compiler::syntax::JoinKind;
use mrql_runtime::{Block, Emitter, Extras, Shape, hash_rows};
use mrql_values::{Arena, Array, Batch, Value};

/// One thread's way into a shuffle.
pub struct ShuffleWriter<'c> {
    pub work: &'c ShuffleWork,
    pub shape: &'c Shape,
    side: usize,
    pub layout: &'c RecordColumns,
    pub emitter: Emitter<'c>,
    key_filter: Option<&'c KeyFilter>,
    /// The columns whose hash splits a hot key, if any may be split so.
    spread_by: Vec<usize>,
    /// The column that the first inequality of a join compares.
    compared: Option<usize>,
    /// The part, and how many rows it has given.
    position: Position,
    has_emitted: bool,
}

impl<'c> ShuffleWriter<'c> {
    pub fn new(
        (work, shape): (&'c ShuffleWork, &'c Shape),
        side: usize,
        emitter: Emitter<'c>,
        key_filter: Option<&'c KeyFilter>,
    ) -> Self {
        let layout = &work.records[side];
        let spread_by = match &work.splitting {
            Splitting::ByValues(by) if emitter.wants_spreads() => places(by, &layout.columns()),
            _ => Vec::new(),
        };
        let bound = work.first_bound();
        Self {
            work,
            shape,
            side,
            layout,
            emitter: match side {
                0 => emitter,
                _ => emitter.copying_to_every_piece(),
            },
            key_filter,
            spread_by,
            compared: bound.map(|it| places([[&it.left, &it.right][side]], &layout.columns())[0]),
            position: Position::default(),
            has_emitted: false,
        }
    }

    /// Emits rows that have the first `columns` of the shape.
    fn emit<'a>(
        &mut self,
        rows: usize,
        mut columns: Vec<Array<'a>>,
        extras: Extras<'_>,
        arena: &'a Arena,
    ) -> Result<(), Error> {
        let Shape {
            keys,
            order,
            values,
        } = self.shape;
        columns.resize(keys.len() + order.len() + values.len(), absent(rows, arena));
        self.has_emitted |= rows > 0;
        Ok((self.emitter).emit(Batch::new(arena, rows, columns), extras, arena)?)
    }

    /// The columns of an aggregation's rows, up to their content.
    fn with_content<'a>(
        &self,
        keys: Batch<'a>,
        content: Content,
        arena: &'a Arena,
    ) -> Vec<Array<'a>> {
        let mut columns = keys.columns().to_vec();
        columns.resize(
            content_place(self.shape, self.work),
            absent(keys.rows(), arena),
        );
        columns.push(Array::repeat(
            Value::int(content as i64),
            keys.rows(),
            arena,
        ));
        columns
    }

    /// Emits the compiled `states` of the groups with these `keys`.
    pub fn emit_states<'a>(
        &mut self,
        keys: Batch<'a>,
        states: &[Array<'a>],
        arena: &'a Arena,
    ) -> Result<(), Error> {
        let mut columns = self.with_content(keys, Content::States, arena);
        columns.extend(states);
        self.emit(keys.rows(), columns, Extras::default(), arena)
    }

    /// Emits a piece of the state of each group with these `keys`.
    pub fn emit_pieces<'a>(
        &mut self,
        keys: Batch<'a>,
        pieces: Extras<'_>,
        arena: &'a Arena,
    ) -> Result<(), Error> {
        let columns = self.with_content(keys, Content::Piece, arena);
        self.emit(keys.rows(), columns, pieces, arena)
    }

    pub fn blocks(mut self) -> Result<Vec<Block>, Error> {
        if matches!(self.work.kind, WorkKind::Aggregate(_))
            && self.layout.keys.is_empty()
            && !self.has_emitted
        {
            let arena = Arena::new();
            self.emit_pieces(Batch::new(&arena, 1, []), Extras::default(), &arena)?;
        }
        Ok(self.emitter.finish()?)
    }

    /// The rows of a join of this `kind` that can be in its result. A null key matches nothing.
    fn useful<'a>(&self, kind: JoinKind, mut rows: Batch<'a>, arena: &'a Arena) -> Batch<'a> {
        let keys = |rows: Batch<'a>| rows.column_range(0..self.layout.keys.len());
        let (columns, count) = (keys(rows).columns(), rows.rows());
        if !kind.keeps_unmatched(self.side) && columns.iter().any(|it| it.validity().is_some()) {
            let is_whole = |at| columns.iter().all(|key| !key.is_null(at));
            rows = rows.select(selection(count, arena, is_whole), arena);
        }
        self.key_filter.map_or(rows, |filter| {
            let hashes = hash_rows(&self.shape.keys, keys(rows), arena);
            rows.select(filter.admit(self.side, &hashes, arena), arena)
        })
    }

    fn push_side<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        let (count, (keys, values)) =
            (rows.rows(), rows.columns().split_at(self.layout.keys.len()));
        let mut columns = keys.to_vec();
        columns.push(Array::repeat(
            Value::int(SIDE_ORDER[self.side]),
            count,
            arena,
        ));
        columns.extend(self.compared.map(|at| rows.columns()[at]));
        let before = self.work.records[..self.side]
            .iter()
            .flat_map(|it| &it.values);
        columns.extend(before.map(|_| absent(count, arena)));
        columns.extend(values);
        self.emit(count, columns, Extras::default(), arena)
    }
}

impl Mapper for ShuffleWriter<'_> {
    fn begin(&mut self, part: u64) {
        self.position = Position::of_part(part);
        // As if the right side of a join came first, which spares sorting a key's rows by their side.
        let side = SIDE_ORDER[self.side] as u64;
        self.emitter.begin(side * Position::PARTS + part);
    }

    fn push<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        if let WorkKind::Join { kind, .. } = self.work.kind {
            return self.push_side(self.useful(kind, rows, arena), arena);
        }
        let (count, mut columns) = (rows.rows(), rows.columns().to_vec());
        if self.work.splitting == Splitting::ByRank {
            // So that a run of equal values can be cut.
            let words = arena.alloc_slice_fill_with(count, |at| (self.position + at as u64).word());
            let at = self.layout.keys.len() + self.layout.order.len();
            columns.insert(at, Array::of_ints(words));
            self.position = self.position + count as u64;
        }
        let spreads = (!self.spread_by.is_empty()).then(|| {
            let spreads = spreads(rows.project(&self.spread_by, arena), arena);
            if self.work.combines {
                spreads.iter_mut().for_each(|it| *it = class(*it));
            }
            &*spreads
        });
        let payloads = None;
        self.emit(count, columns, Extras { spreads, payloads }, arena)
    }

    fn finish(self: Box<Self>) -> Result<Vec<Block>, Error> {
        self.blocks()
    }
}

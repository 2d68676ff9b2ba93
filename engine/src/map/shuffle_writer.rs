//! Emits rows as records.

use super::{KeyFilter, Mapper};
use crate::aggregate::class;
use crate::places;
use crate::record::{SIDE_ORDER, tag};
use crate::{Error, Position};
use mrql_compiler::plan::{RecordColumns, ShuffleWork, Splitting, WorkKind};
use mrql_compiler::syntax::JoinKind;
use mrql_runtime::partition::hash;
use mrql_runtime::{Block, Emitter, Record};
use mrql_values::key::Direction;
use mrql_values::{Arena, Batch, RowEncoder, row};

/// What a record may have besides its columns: a position, a side and a tag.
const EXTRA_BYTES: usize = 10;

/// One thread's way into a shuffle.
pub struct ShuffleWriter<'c> {
    work: &'c ShuffleWork,
    side: usize,
    pub layout: &'c RecordColumns,
    emitter: Emitter<'c>,
    key_filter: Option<&'c KeyFilter>,
    /// The columns whose hash splits a hot key.
    spread_by: Vec<usize>,
    /// The part, and how many records it has given.
    position: Position,
    has_emitted: bool,
    encoder: RowEncoder,
    scratch: Vec<u8>,
}

impl<'c> ShuffleWriter<'c> {
    pub fn new(
        work: &'c ShuffleWork,
        side: usize,
        emitter: Emitter<'c>,
        key_filter: Option<&'c KeyFilter>,
    ) -> Self {
        let layout = &work.records[side];
        let spread_by = match &work.splitting {
            Splitting::ByValues(columns) => places(columns, &layout.columns()),
            _ => Vec::new(),
        };
        let (encoder, scratch) = (RowEncoder::default(), Vec::new());
        Self {
            work,
            side,
            layout,
            emitter,
            key_filter,
            spread_by,
            position: Position::default(),
            has_emitted: false,
            encoder,
            scratch,
        }
    }

    /// Emits the record whose key `write_key` appends, with the rest of its bytes.
    pub fn emit(
        &mut self,
        write_key: impl FnOnce(&mut Vec<u8>),
        rest: &[u8],
        order_bytes: usize,
        spread: Option<u64>,
    ) -> Result<(), Error> {
        self.scratch.clear();
        write_key(&mut self.scratch);
        let (key_end, position) = (self.scratch.len(), self.position);
        self.scratch.extend_from_slice(rest);
        (self.position, self.has_emitted) = (position + 1, true);
        let record = Record::new(&self.scratch, key_end, key_end + order_bytes);
        Ok(self.emitter.emit(record, || {
            spread.unwrap_or_else(|| hash(&position.word().to_le_bytes()))
        })?)
    }

    /// Emits a record for each of some groups, whose columns are their keys and then their compiled states.
    pub fn emit_states<'a>(&mut self, groups: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        let (keys, states) = self
            .encoder
            .begin(groups, EXTRA_BYTES, arena)
            .columns()
            .split_at(self.layout.keys.len());
        keys.iter()
            .for_each(|key| self.encoder.add_key(key, Direction::Ascending));
        let key_ends = self.encoder.lengths(arena);
        self.encoder.add_bytes(|_| [tag::STATES]);
        states
            .iter()
            .for_each(|state| self.encoder.add_value(state));
        for (at, key_end) in key_ends.iter().enumerate() {
            let record = Record::new(self.encoder.row(at), *key_end, *key_end);
            self.emitter
                .emit(record, || hash(&self.position.word().to_le_bytes()))?;
            self.position = self.position + 1;
        }
        self.has_emitted = true;
        Ok(())
    }

    pub fn blocks(mut self) -> Result<Vec<Block>, Error> {
        if matches!(self.work.kind, WorkKind::Aggregate(_))
            && self.layout.keys.is_empty()
            && !self.has_emitted
        {
            self.emit(|_| {}, &[tag::SEED], 0, None)?;
        }
        Ok(self.emitter.finish()?)
    }

    /// The rows that can be in the result. In a join, a null key matches nothing.
    fn useful<'a>(&self, rows: Batch<'a>, arena: &'a Arena) -> Batch<'a> {
        let keys = &rows.columns()[..self.layout.keys.len()];
        match self.work.kind {
            WorkKind::Join {
                kind: JoinKind::Left | JoinKind::Anti,
                ..
            } if self.side == 0 => rows,
            WorkKind::Join { .. } if keys.iter().any(|key| key.validity().is_some()) => rows
                .select(
                    crate::selection(rows.rows(), arena, |at| {
                        keys.iter().all(|key| !key.is_null(at))
                    }),
                    arena,
                ),
            _ => rows,
        }
    }

    /// Encodes the records of `rows`, and gives where their keys and their order keys end.
    fn encode<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> [&'a [usize]; 2] {
        let encoder = &mut self.encoder;
        let (keys, rest) = encoder
            .begin(rows, EXTRA_BYTES, arena)
            .columns()
            .split_at(self.layout.keys.len());
        let (order, values) = rest.split_at(self.layout.order.len());
        keys.iter()
            .for_each(|key| encoder.add_key(key, Direction::Ascending));
        let key_ends = encoder.lengths(arena);
        order
            .iter()
            .zip(&self.layout.order)
            .for_each(|(column, by)| encoder.add_key(column, by.direction));
        if self.work.splitting == Splitting::ByRank {
            // So that a run of equal values can be cut.
            encoder.add_bytes(|at| (self.position + at as u64).word().to_be_bytes());
        }
        if matches!(self.work.kind, WorkKind::Join { .. }) {
            encoder.add_bytes(|_| [SIDE_ORDER[self.side]]);
        }
        let order_ends = encoder.lengths(arena);
        if matches!(self.work.kind, WorkKind::Aggregate(_)) {
            encoder.add_bytes(|_| [tag::ROW]);
        }
        values.iter().for_each(|value| encoder.add_value(value));
        [key_ends, order_ends]
    }
}

impl Mapper for ShuffleWriter<'_> {
    fn begin(&mut self, part: u64) {
        self.position = Position::of_part(part);
    }

    fn push<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        let rows = self.useful(rows, arena);
        let [key_ends, order_ends] = self.encode(rows, arena);
        let keys = key_ends
            .iter()
            .enumerate()
            .map(|(at, end)| &self.encoder.row(at)[..*end]);
        let needed = self
            .key_filter
            .map(|filter| filter.admit(self.side, keys, arena));
        for (at, (key_end, order_end)) in key_ends.iter().zip(order_ends).enumerate() {
            if needed.is_some_and(|needed| !needed[at]) {
                continue;
            }
            let spread = || {
                self.scratch.clear();
                self.spread_by.iter().for_each(|column| {
                    row::write(rows.columns()[*column].get(at), &mut self.scratch)
                });
                match self.spread_by.is_empty() {
                    true => hash(&self.position.word().to_le_bytes()),
                    false if self.work.combines => class(hash(&self.scratch)),
                    false => hash(&self.scratch),
                }
            };
            let record = Record::new(self.encoder.row(at), *key_end, *order_end);
            match self.side {
                0 => self.emitter.emit(record, spread)?,
                _ => self.emitter.emit_to_every_piece(record)?,
            }
            self.position = self.position + 1;
        }
        self.has_emitted = true;
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Vec<Block>, Error> {
        self.blocks()
    }
}

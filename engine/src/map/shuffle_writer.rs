//! Emits rows as records.

use super::Mapper;
use crate::aggregate::class;
use crate::places;
use crate::record::{self, SIDE_ORDER, tag};
use mrql_compiler::Error;
use mrql_compiler::plan::{RecordLayout, Splitting, Work, WorkKind};
use mrql_compiler::syntax::JoinKind;
use mrql_runtime::partition::hash;
use mrql_runtime::{Block, Emitter, Record};
use mrql_values::{Arena, Batch, row};

/// One thread's way into a shuffle.
pub struct ShuffleWriter<'c> {
    work: &'c Work,
    side: usize,
    pub layout: &'c RecordLayout,
    emitter: Emitter<'c>,
    /// The columns whose hash splits a hot key.
    spread_by: Vec<usize>,
    /// The part, and how many records it has given: a position that depends on nothing but the input.
    position: u64,
    has_emitted: bool,
    record: Vec<u8>,
    scratch: Vec<u8>,
}

impl<'c> ShuffleWriter<'c> {
    pub fn new(work: &'c Work, side: usize, emitter: Emitter<'c>) -> Self {
        let layout = &work.shapes[side];
        let spread_by = if let Splitting::ByValues(columns) = &work.splitting {
            places(columns, &layout.columns())
        } else {
            Vec::new()
        };
        Self {
            work,
            side,
            layout,
            emitter,
            spread_by,
            position: 0,
            has_emitted: false,
            record: Vec::new(),
            scratch: Vec::new(),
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
        self.record.clear();
        write_key(&mut self.record);
        let (key_end, position) = (self.record.len(), self.position);
        self.record.extend_from_slice(rest);
        (self.position, self.has_emitted) = (position + 1, true);
        let record = Record::new(&self.record, key_end, key_end + order_bytes);
        Ok(self.emitter.emit(record, || spread.unwrap_or_else(|| hash(&position.to_le_bytes())))?)
    }

    pub fn blocks(mut self) -> Result<Vec<Block>, Error> {
        if matches!(self.work.kind, WorkKind::Aggregate(_)) && self.layout.keys.is_empty() && !self.has_emitted {
            self.emit(|_| {}, &[tag::SEED], 0, None)?;
        }
        Ok(self.emitter.finish()?)
    }
}

impl Mapper for ShuffleWriter<'_> {
    fn begin(&mut self, part: u64) {
        self.position = part << 32;
    }

    fn push<'a>(&mut self, rows: Batch<'a>, _: &'a Arena) -> Result<(), Error> {
        let (columns, layout, bytes) = (rows.columns(), self.layout, &mut self.record);
        let join = if let WorkKind::Join { kind, .. } = self.work.kind { Some(kind) } else { None };
        let keeps_null_keys = join.is_none_or(|kind| self.side == 0 && matches!(kind, JoinKind::Left | JoinKind::Anti));
        let (is_tagged, is_ranked) =
            (matches!(self.work.kind, WorkKind::Aggregate(_)), self.work.splitting == Splitting::ByRank);
        for at in (0..rows.rows())
            .filter(|at| keeps_null_keys || columns[..layout.keys.len()].iter().all(|key| !key.is_null(*at)))
        {
            bytes.clear();
            record::write_key(layout, columns, at, bytes);
            let key_end = bytes.len();
            record::write_order(layout, columns, at, bytes);
            if is_ranked {
                // So that a run of equal values can be cut.
                bytes.extend_from_slice(&self.position.to_be_bytes());
            }
            bytes.extend(join.map(|_| SIDE_ORDER[self.side]));
            let order_end = bytes.len();
            bytes.extend(is_tagged.then_some(tag::ROW));
            record::write_values(layout, columns, at, bytes);
            let spread = || {
                self.scratch.clear();
                self.spread_by.iter().for_each(|column| row::write(columns[*column].get(at), &mut self.scratch));
                match self.spread_by.is_empty() {
                    true => hash(&self.position.to_le_bytes()),
                    false if self.work.combines => class(hash(&self.scratch)),
                    false => hash(&self.scratch),
                }
            };
            match self.side {
                0 => self.emitter.emit(Record::new(bytes, key_end, order_end), spread)?,
                _ => self.emitter.emit_to_every_piece(Record::new(bytes, key_end, order_end))?,
            }
            self.position += 1;
        }
        self.has_emitted = true;
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Vec<Block>, Error> {
        self.blocks()
    }
}

//! A join in the map, against the other side in memory.

use super::chain::Receiver;
use super::rows::{decode, gather, project, widen};
use super::state::Groups;
use mrql_compiler::Error;
use mrql_compiler::plan::Lookup;
use mrql_compiler::syntax::JoinKind;
use mrql_values::{Arena, Batch, Value, row};
use std::collections::BTreeMap;

/// The look-up tables of a job, by the job that made their rows.
pub type JoinTables = BTreeMap<usize, JoinTable>;

/// The rows of one side of a join, by key.
pub struct JoinTable {
    groups: Groups,
    width: usize,
    bytes: Vec<u8>,
    /// Where each row starts in `bytes`, key after key.
    rows: Vec<usize>,
    /// Where each key's rows start in `rows`, and where the last one's end.
    starts: Vec<usize>,
}

impl JoinTable {
    /// The table of the rows in `chunks`. If it passes `limit` bytes, the query must be planned again.
    pub fn load<B: AsRef<[u8]>>(
        lookup: &Lookup,
        chunks: impl Iterator<Item = Result<B, Error>>,
        limit: u64,
    ) -> Result<Self, Error> {
        let (mut groups, mut arena, width) = (Groups::new(&lookup.keys), Arena::new(), lookup.brought.len());
        let (mut bytes, mut rows, mut ids) = (Vec::new(), Vec::new(), Vec::new());
        for chunk in chunks {
            let (chunk, mut done) = (chunk?, 0);
            while done < chunk.as_ref().len() {
                let mut rest = &chunk.as_ref()[done..];
                let batch = decode(&mut rest, lookup.keys.len() + width, Batch::ROWS, &arena);
                let (keys, brought) = batch.columns().split_at(lookup.keys.len());
                groups.assign(keys, batch.rows(), &mut ids);
                for (at, id) in ids.iter().enumerate().filter(|(at, _)| keys.iter().all(|key| !key[*at].is_null())) {
                    rows.push((*id, bytes.len()));
                    brought.iter().for_each(|column| row::write(column[at], &mut bytes));
                }
                done = chunk.as_ref().len() - rest.len();
                arena.reset();
            }
            if (bytes.len() + size_of_val(rows.as_slice()) + groups.bytes()) as u64 > limit {
                return Err(Error::Replan(lookup.shape.clone()));
            }
        }
        rows.sort_by_key(|(id, _)| *id);
        let mut starts = vec![0; groups.len() + 1];
        rows.iter().for_each(|(id, _)| starts[*id as usize + 1] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        Ok(Self { groups, width, bytes, rows: rows.into_iter().map(|(_, start)| start).collect(), starts })
    }

    fn matches(&self, id: Option<u32>) -> &[usize] {
        id.map_or(&[], |id| &self.rows[self.starts[id as usize]..self.starts[id as usize + 1]])
    }
}

/// The stage that looks rows up. Its rows have the columns `kept`, then those that the table brings.
pub struct Probe {
    pub job: usize,
    pub kind: JoinKind,
    pub keys: Vec<usize>,
    pub kept: Vec<usize>,
}

impl Probe {
    pub fn run<'a>(
        &self,
        table: &JoinTable,
        batch: Batch<'a>,
        arena: &'a Arena,
        own: &mut Arena,
        next: &mut Receiver<'_>,
    ) -> Result<(), Error> {
        let kept = project(batch, &self.kept, arena);
        let ids = table.groups.find(project(batch, &self.keys, arena).columns(), batch.rows());
        let mut pairs = (0..).zip(ids).flat_map(|(row, id)| {
            let matches = table.matches(id);
            let (paired, is_alone) = match self.kind {
                JoinKind::Inner => (matches, false),
                JoinKind::Left => (matches, matches.is_empty()),
                JoinKind::Semi => (&[][..], !matches.is_empty()),
                JoinKind::Anti => (&[][..], matches.is_empty()),
            };
            paired.iter().copied().map(Some).chain(is_alone.then_some(None)).map(move |start| (row, start))
        });
        loop {
            let (rows, starts): (Vec<u32>, Vec<Option<usize>>) = pairs.by_ref().take(Batch::ROWS).unzip();
            if rows.is_empty() {
                return Ok(());
            }
            let mut values = Vec::with_capacity(rows.len() * table.width);
            for start in starts {
                let mut bytes = start.map(|start| &table.bytes[start..]);
                values.extend(
                    (0..table.width).map(|_| bytes.as_mut().map_or(Value::NULL, |bytes| row::read(bytes, own))),
                );
            }
            let brought = Batch::from_rows(own, rows.len(), table.width, &values);
            next(widen(gather(kept, &rows, own), brought.columns(), own), own)?;
            own.reset();
        }
    }
}

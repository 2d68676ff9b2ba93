//! How blocks get from map tasks to reducers: in *parcels*, which the engine shuffles by reducer number.
//!
//! A parcel is blocks, each after its segment, its rows and its length. An empty one says that a map task has failed.

use super::lock;
use crate::failed;
use crate::link::{Link, number};
use crate::message::Stage;
use mrql_engine::Error;
use mrql_runtime::partition::SegmentId;
use mrql_runtime::{Block, PartitionTable, Store};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// Large enough that the engine's cost for each record is nothing, and small beside its sort buffer.
const PARCEL_BYTES: usize = 256 << 10;

/// Reducers go by the engine's numbers.
pub(crate) trait Exchange: Sync {
    fn send(&self, to: usize, parcel: &[u8]) -> Result<(), Error>;

    fn receive(&self, by: usize) -> Result<Option<Vec<u8>>, Error>;

    /// How many bytes the engine says that it has brought, once all have been received.
    fn shuffled_bytes(&self) -> Result<Option<u64>, Error>;
}

impl Exchange for Link {
    fn send(&self, to: usize, parcel: &[u8]) -> Result<(), Error> {
        self.ask("send", &[to.to_string().as_bytes(), parcel])
            .map(drop)
            .map_err(failed)
    }

    fn receive(&self, _: usize) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.ask("receive", &[]).map_err(failed)?.pop())
    }

    fn shuffled_bytes(&self) -> Result<Option<u64>, Error> {
        self.ask("shuffled", &[])
            .and_then(|reply| number(&reply.concat()))
            .map(Some)
            .map_err(failed)
    }
}

/// The shuffle of a stage that is too small to be worth a job of the engine.
#[derive(Default)]
pub(crate) struct InMemory(Mutex<BTreeMap<usize, Vec<Vec<u8>>>>);

impl Exchange for InMemory {
    fn send(&self, to: usize, parcel: &[u8]) -> Result<(), Error> {
        lock(&self.0).entry(to).or_default().push(parcel.to_vec());
        Ok(())
    }

    fn receive(&self, by: usize) -> Result<Option<Vec<u8>>, Error> {
        Ok(lock(&self.0).get_mut(&by).and_then(Vec::pop))
    }

    fn shuffled_bytes(&self) -> Result<Option<u64>, Error> {
        Ok(None)
    }
}

/// Sends the blocks of a job whose reducers start at the engine's number `first`.
pub(super) fn send_all(
    mut blocks: Vec<Block>,
    table: &PartitionTable,
    first: usize,
    exchange: &dyn Exchange,
) -> Result<(), Error> {
    let reducer = |block: &Block| first + table.segments()[block.segment.index()].reducer.index();
    blocks.sort_by_key(reducer);
    let (mut blocks, mut parcel) = (blocks.into_iter().peekable(), Vec::new());
    while let Some(block) = blocks.next() {
        parcel.extend(
            [block.segment.0, block.rows, block.bytes.size() as u32]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
        parcel.extend_from_slice(&block.bytes.load()?);
        if parcel.len() >= PARCEL_BYTES || blocks.peek().map(reducer) != Some(reducer(&block)) {
            exchange.send(reducer(&block), &parcel)?;
            parcel.clear();
        }
    }
    Ok(())
}

/// Tells every reducer that its work would be thrown away.
pub(super) fn call_off(stage: &Stage, exchange: &dyn Exchange) -> Result<(), Error> {
    stage
        .reducers()
        .flatten()
        .try_for_each(|reducer| exchange.send(reducer, &[]))
}

/// All blocks of a reducer. If it has been called off, the driver shows the map task's error in place of this one,
/// unless it has the report of an attempt that had none.
pub(super) fn receive_all(
    by: usize,
    exchange: &dyn Exchange,
    store: &Arc<Store>,
) -> Result<Vec<Block>, Error> {
    let mut blocks = Vec::new();
    while let Some(parcel) = exchange.receive(by)? {
        if parcel.is_empty() {
            let message =
                "a map task failed on only some attempts; has the input changed during the run?";
            return Err(Error::Evaluation(message.to_owned()));
        }
        let mut rest = parcel.as_slice();
        while let Some((head, after)) = rest.split_first_chunk::<12>() {
            let [segment, rows, length] =
                [0, 1, 2].map(|at| u32::from_le_bytes(head.as_chunks().0[at]));
            let bytes;
            (bytes, rest) = after
                .split_at_checked(length as usize)
                .ok_or_else(|| failed("a block is cut short"))?;
            blocks.push(Block {
                segment: SegmentId(segment),
                rows,
                bytes: store.put(bytes.to_vec())?,
            });
        }
    }
    Ok(blocks)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::FatalError;

    #[test]
    fn a_reducer_that_is_called_off_does_not_pass_for_an_empty_one() {
        let exchange = InMemory::default();
        exchange.send(1, &[]).unwrap();
        let error = receive_all(1, &exchange, &Store::unlimited())
            .err()
            .unwrap();
        assert!(matches!(FatalError::of(error), Ok(FatalError::Other(..))));
    }
}

//! A result that is kept, to be read back row by row.

use mrql_compiler::Tuning;
use mrql_engine::Error;
use mrql_engine::{Encode, Sink};
use mrql_formats::Cancellation;
use mrql_runtime::{Store, Stored};
use mrql_values::{Arena, Constant, Value, row};
use std::collections::VecDeque;
use std::sync::Arc;

/// The job has the memory budget, so a kept result gets only this fraction of it on top, and then spills.
const PART_OF_BUDGET: usize = 8;

/// The rows of a result, in order. A clone reads them again from the same place.
#[derive(Clone, Debug, Default)]
pub struct Spool {
    chunks: VecDeque<Arc<Stored>>,
    decoded: VecDeque<Vec<Constant>>,
}

impl Spool {
    /// A sink that hands its rows to `receive` once they are complete.
    pub fn sink(tuning: &Tuning, receive: impl FnOnce(Self) + Send + 'static) -> Box<dyn Sink> {
        Self::relay(tuning, move |rows| {
            receive(rows);
            Ok(None)
        })
    }

    /// The same, but `receive` may write the rows to another sink. It prepares that, and gives it back to be finished.
    pub fn relay(
        tuning: &Tuning,
        receive: impl FnOnce(Self) -> Result<Option<Box<dyn Sink>>, Error> + Send + 'static,
    ) -> Box<dyn Sink> {
        let store = Store::new(tuning.memory / PART_OF_BUDGET, 1, tuning.temp_dir.clone());
        Box::new(Spooling {
            store,
            spool: Self::default(),
            receive: Some(receive),
            next: None,
        })
    }

    fn decode(&mut self, chunk: &Stored) -> Result<(), Error> {
        let (bytes, arena) = (chunk.load()?, Arena::new());
        let mut rest = &*bytes;
        while !rest.is_empty() {
            let width = row::read(&mut rest, &arena).as_int();
            self.decoded.push_back(
                (0..width)
                    .map(|_| row::read(&mut rest, &arena).into())
                    .collect(),
            );
        }
        Ok(())
    }
}

impl Iterator for Spool {
    type Item = Result<Vec<Constant>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.decoded.is_empty() {
            let chunk = self.chunks.pop_front()?;
            if let Err(error) = self.decode(&chunk) {
                return Some(Err(error));
            }
        }
        self.decoded.pop_front().map(Ok)
    }
}

struct Spooling<F> {
    store: Arc<Store>,
    spool: Spool,
    /// Until it has had the rows.
    receive: Option<F>,
    next: Option<Box<dyn Sink>>,
}

impl<F: FnOnce(Spool) -> Result<Option<Box<dyn Sink>>, Error> + Send> Sink for Spooling<F> {
    fn encoder(&self) -> Encode {
        Arc::new(|batch, out| {
            for index in 0..batch.rows() {
                row::write(Value::int(batch.columns().len() as i64), out);
                batch.row(index).for_each(|value| row::write(value, out));
            }
        })
    }

    fn is_stream(&self) -> bool {
        false
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.spool
            .chunks
            .push_back(Arc::new(self.store.put(bytes.to_vec())?));
        Ok(())
    }

    fn prepare(&mut self, _: &Cancellation) -> Result<(), Error> {
        if let Some(receive) = self.receive.take() {
            self.next = receive(std::mem::take(&mut self.spool))?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<(), Error> {
        self.prepare(&Cancellation::default())?;
        self.next.map_or(Ok(()), Sink::finish)
    }
}

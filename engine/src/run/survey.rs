//! Gathers the values that become the columns of a `pivot`.

use crate::Error;
use crate::lock;
use crate::sink::{Encode, Sink};
use mrql_values::{Arena, Constant, columnar};
use std::sync::{Arc, Mutex};

/// The sink for a result of one column and few rows. Its clones share them.
#[derive(Clone, Default)]
pub struct FoundValues(Arc<Mutex<Vec<Constant>>>);

impl FoundValues {
    pub fn take(&self) -> Vec<Constant> {
        std::mem::take(&mut lock(&self.0))
    }
}

impl Sink for FoundValues {
    fn encoder(&self) -> Encode {
        Arc::new(columnar::write)
    }

    fn is_stream(&self) -> bool {
        false
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let arena = Arena::new();
        columnar::batches(bytes).for_each(|batch| {
            lock(&self.0).extend(batch.column(0, &arena).iter().map(Constant::from))
        });
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<(), Error> {
        Ok(())
    }
}

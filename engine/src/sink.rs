//! Where the rows of a result go.

use crate::Error;
use mrql_formats::Cancellation;
use mrql_output::OutputOptions;
use mrql_values::Batch;
use std::sync::Arc;

/// Appends the bytes of some rows. It is called on many threads, in any order.
pub type Encode = Arc<dyn Fn(&Batch<'_>, &mut Vec<u8>) + Send + Sync>;

/// About the most that a sink takes which gathers rows, and encodes them on other threads.
pub const GATHERING_BYTES: usize = 64 << 20;

/// The receiver of one result. Dropped without [`finish`](Self::finish), it should leave no trace.
pub trait Sink: Send {
    /// What turns its rows into bytes.
    fn encoder(&self) -> Encode;

    /// Whether what is written cannot be taken back, as with a pipe or a terminal.
    fn is_stream(&self) -> bool;

    /// The URL of a folder, if a cluster is to leave the result there as part files and write nothing here.
    fn folder(&self) -> Option<(&str, &OutputOptions)> {
        None
    }

    /// Takes the bytes of the next whole rows.
    fn write(&mut self, bytes: &[u8]) -> Result<(), Error>;

    /// Shows the rows that it holds back, because no more may come for a while.
    fn flush(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Whether it takes [`GATHERING_BYTES`] of memory from its first row until [`end_rows`](Self::end_rows).
    fn gathers_rows(&self) -> bool {
        false
    }

    /// Says that it has all its rows.
    fn end_rows(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Does what is slow or may fail, short of putting the result in its place. All sinks are prepared before any is
    /// finished, so that a failure in one leaves the files of the others as they were.
    fn prepare(&mut self, _: &Cancellation) -> Result<(), Error> {
        Ok(())
    }

    /// Starts to put the result in its place, as far as dropping the sink still takes that back. From here on,
    /// signals wait. All sinks begin before any is finished.
    fn begin(&mut self, _: &Cancellation) -> Result<(), Error> {
        Ok(())
    }

    /// Completes the result, once every result of the query has been written.
    fn finish(self: Box<Self>) -> Result<(), Error>;
}

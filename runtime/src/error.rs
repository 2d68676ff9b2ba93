//! What can go wrong in the runtime.

use std::io;
use std::path::PathBuf;

/// A failure of the runtime itself, as opposed to one of a mapper or reducer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Data that did not fit in memory could not be written to disk or read back.
    #[error("cannot spill to {}: {cause}; free some space there, or choose another --temp-dir", folder.display())]
    Spill {
        /// Where the spill file is.
        folder: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The output of another task could not be read.
    #[error("cannot read the output of an earlier task: {0}")]
    Fetch(io::Error),
}

//! Incremental runs: what has been made of a file is kept, so that a later run reads only what is new.
//!
//! | Folder | Keeps | Under the key of |
//! |---|---|---|
//! | `columns`, through `scan` | The parsed columns of each *stretch* of a file, which any query can read | The file, its format and its options |
//! | `states` | What the combiners of one job have made of the first rows of all its files | Also the job's map, its types and its look-up tables |
//!
//! Both are in the `store`, and `inventory` lists the files that they are of.

mod columns;
mod explain;
mod inventory;
mod scan;
mod states;
mod store;

pub use explain::{explain, known_restart};
pub use inventory::{Inventory, KeptInput, folders_of};
pub use scan::CachedScan;
pub use states::{Sharer, gather, key_of_rows};
pub use store::{Cache, Key};

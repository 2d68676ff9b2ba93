//! What `journalctl` prints of systemd's journal: `journald` with `-o json`, and `journal_export` with `-o export`.

mod binary;
mod export;
mod json;

pub use export::{JOURNAL_EXPORT, JournalExport};
pub use json::{JOURNALD, Journald};

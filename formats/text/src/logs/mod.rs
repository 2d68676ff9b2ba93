//! Logs: formats in which each record is a line, or a few lines, of text.

pub mod applog;
pub mod common;
pub mod envelope;
pub mod lines;
pub mod logfmt;
pub mod regex;

pub mod syslog;
mod syslog_line;
pub mod weblog;
pub mod year;

pub use year::assumed_day;

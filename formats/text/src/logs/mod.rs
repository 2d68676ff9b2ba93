//! Logs: formats in which each record is a line, or a few lines, of text.

mod aliases;
pub mod applog;
pub mod auditd;
pub mod cef;
pub mod cloudtrail;
pub mod common;
pub mod csvlog;
mod directive;
pub mod envelope;
mod epoch;
mod hex;
pub mod journal;
mod key_slots;
pub mod lines;
pub mod logfmt;
pub mod mysql_slow;
pub mod regex;
pub mod spaces;
pub mod syslog;
mod syslog_line;
pub mod weblog;
pub mod year;
pub mod zeek;

pub use year::assumed_day;

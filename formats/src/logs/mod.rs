//! Logs: formats in which each record is a line, or a few lines, of text.

pub(crate) mod applog;
pub(crate) mod common;
pub(crate) mod envelope;
pub(crate) mod lines;
pub(crate) mod logfmt;
pub(crate) mod regex;

pub(crate) mod syslog;
pub(crate) mod weblog;
mod year;

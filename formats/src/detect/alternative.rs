//! What a file may have been meant to be, when a query names a column that it lacks.

use crate::Format;
use crate::registry::Registered;
use mrql_text::logs::applog::APPLOG;
use mrql_text::logs::lines::LINES;
use mrql_text::logs::syslog::SYSLOG;
use mrql_text::logs::weblog::WEBLOG;
use mrql_text::objects::JSONL;
use mrql_text::{CSV, Envelope};

/// Another reading that may give `column` to files of `format` in `envelope`.
pub(crate) fn alternative(
    format: Format,
    envelope: Option<Envelope>,
    column: &str,
) -> Option<Format> {
    Some(match (column, format, envelope) {
        ("log" | "stream" | "time" | "attrs", _, Some(Envelope::Docker)) => JSONL,
        (
            "time" | "host" | "program" | "pid" | "message" | "facility",
            _,
            Some(Envelope::Syslog),
        ) => SYSLOG,
        ("time" | "level" | "message", format, _)
            if format != APPLOG && format.as_text().is_some() =>
        {
            APPLOG
        }
        (_, APPLOG, None)
            if column
                .strip_prefix('c')
                .is_some_and(|it| it.parse::<u16>().is_ok()) =>
        {
            CSV
        }
        (_, LINES | APPLOG, _) => WEBLOG,
        _ => return None,
    })
}

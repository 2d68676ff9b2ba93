//! Files whose format is given, which leaves only their envelope open.

use super::text::{has_bare_returns, has_line_of, is_unmistakable, recognises};
use super::{Detected, FIRST_LINES, head_of, is_table};
use crate::registry::Registered;
use crate::{BadRows, Format};
use mrql_input::options::Options;
use mrql_input::{Rows, Setup};
use mrql_storage::{InputFile, Portion, fetching_ahead};
use mrql_text::Envelope;
use mrql_text::logs::applog::{self, APPLOG};
use mrql_text::logs::cef::CEF;
use mrql_text::logs::lines::LINES;
use mrql_text::logs::logfmt::LOGFMT;
use mrql_text::logs::regex::REGEX;
use mrql_text::logs::syslog::SYSLOG;
use mrql_text::logs::weblog::{self, WEBLOG};
use mrql_text::objects::JSONL;
use mrql_values::Arena;

/// Notes how each of `files` is wrapped. What cannot be read is for the pass that needs it to report.
pub(super) fn note_envelopes(files: &mut [InputFile], format: Format, options: &Options) {
    // An envelope is itself made of lines, and a pattern describes all of a line.
    if is_table(format) || matches!(format, LINES | REGEX) {
        return;
    }
    for file in fetching_ahead(files, Portion::Start) {
        let head = head_of(file, options, FIRST_LINES).unwrap_or_default();
        detect(format, &head, options).note_in(file);
    }
}

/// How to read a file of `format` that starts with `head`.
pub(super) fn detect(format: Format, head: &str, options: &Options) -> Detected {
    let bare = Detected::bare(format);
    if is_table(format) || head.trim_ascii().is_empty() {
        return bare;
    }
    if has_bare_returns(head) {
        return Detected {
            has_bare_returns: true,
            ..detect(format, &head.replace('\r', "\n"), options)
        };
    }
    let holds_format = |envelope: &Envelope| {
        let contents = Detected::inside(*envelope, format).contents(head);
        match format {
            WEBLOG if weblog::PATTERN.of(options).is_some() => is_read(format, &contents, options),
            SYSLOG | CEF => envelope.is_evident(head),
            _ if envelope.is_evident(head) => true,
            APPLOG | LOGFMT => recognises(format, &contents) && is_unmistakable(format, &contents),
            _ => has_line_of(format, &contents),
        }
    };
    let Some(envelope) = Envelope::candidates(head).find(holds_format) else {
        return bare;
    };
    let wrapped = Detected::inside(envelope, format);
    let has_own_times =
        || applog::stamp_format(options).is_some() || recognises(format, &wrapped.contents(head));
    match (format, envelope) {
        (JSONL, Envelope::Docker) => bare,
        (APPLOG, _) if envelope.has_time() && !has_own_times() => Detected::dated(envelope),
        _ => wrapped,
    }
}

/// Whether most of the first records of `text` are good ones. A pattern may describe the envelope too, and then they are not.
fn is_read(format: Format, text: &str, options: &Options) -> bool {
    let mut setup = Setup {
        options: options.clone(),
        files: Vec::new(),
        warnings: Vec::new(),
    };
    let Some(format) = format.as_text().filter(|it| it.columns(&mut setup).is_ok()) else {
        return false;
    };
    let arena = Arena::new();
    let mut rows = Rows::new(text, 0, 0, &arena);
    format
        .parser(&format.scan(setup.options, BadRows::Skip, [].into()))
        .parse(&mut rows);
    rows.count > rows.rejects.len()
}

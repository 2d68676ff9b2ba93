//! Tells from the first lines of a file what it is. Where they allow several readings, the most structured wins.

use super::Detected;
use crate::Format;
use crate::registry::Registered;
use mrql_input::most_lines;
use mrql_text::logs::{syslog, weblog};
use mrql_text::{Envelope, RecordLayouts, Stamp, without_colour};

const DELIMITERS: [char; 4] = ['\t', ';', ',', '|'];

/// The formats that no envelope and no other log can be mistaken for.
const UNMISTAKABLE_TABLES: [Format; 2] = [Format::Parquet, Format::Arrow];
/// What a log or the contents of an envelope may be, in the order of trial.
const LOG_FORMATS: [Format; 9] = {
    use Format::*;
    [Jsonl, W3c, Haproxy, Alb, S3, Weblog, Syslog, Logfmt, Applog]
};

/// How to read a file that starts with `head`.
pub(super) fn detect(head: &str) -> Detected {
    let first_of = |formats: &[Format]| formats.iter().copied().find(|it| recognises(*it, head));
    if let Some(table) = first_of(&UNMISTAKABLE_TABLES) {
        return Detected::bare(table);
    }
    if recognises(Format::Json, head) && !recognises(Format::Jsonl, head) {
        return Detected::bare(Format::Json);
    }
    if has_bare_returns(head) {
        let detected = detect(&head.replace('\r', "\n"));
        // A table finds its own line ends.
        return Detected {
            has_bare_returns: !super::is_table(detected.format),
            ..detected
        };
    }
    // The lines of these may have as many commas each as a table's, and are still no table.
    let is_surely_log = first_of(&[
        Format::Jsonl,
        Format::Weblog,
        Format::Syslog,
        Format::Logfmt,
    ])
    .is_some();
    let table = first_of(&[Format::Csv, Format::Tsv]).filter(|_| !is_surely_log);
    match (table, as_log(head)) {
        (Some(table), Some(log)) if is_rather_table(head, log) => Detected::bare(table),
        (_, Some(log)) => log,
        (table, None) => Detected::bare(table.unwrap_or(Format::Lines)),
    }
}

/// Whether `start`, a file's first few lines, is enough to show that it is read as `other` is.
pub(super) fn is_plainly(other: Detected, start: &str) -> bool {
    use Format::*;
    matches!(other.format, Jsonl | Weblog | Alb | S3) && as_log(start) == Some(other)
}

pub(super) fn has_bare_returns(head: &str) -> bool {
    head.contains('\r') && !head.contains('\n')
}

pub(super) fn recognises(format: Format, head: &str) -> bool {
    (format.definition().recognises)(head)
}

/// Whether delimited lines are a table, though they could be read as `log`.
fn is_rather_table(head: &str, log: Detected) -> bool {
    if has_header(head, log) {
        return !is_log_under_banner(head, log);
    }
    let has_message = |line: &str| {
        let line = line.trim_start_matches(['[', '"']);
        Stamp::parse(line).is_some_and(|stamp| !ends_field(&line[stamp.length..]))
    };
    log == Detected::bare(Format::Applog)
        && !has_levels(head)
        && !head.lines().take(1).any(has_message)
}

/// Whether a line that could be a table's header stands before the first record of the `log` that the file could be.
fn has_header(head: &str, log: Detected) -> bool {
    if let Some(wrapping) = log.wrapping {
        return wrapping.envelope.starts_with_header(head);
    }
    let (head, layouts) = (without_colour(head), RecordLayouts::learn(head, None));
    let is_record = |line: &&str| match log.format {
        Format::Applog => layouts.head(line).is_some(),
        format => format == Format::W3c || recognises(format, line),
    };
    let lines = || head.lines().filter(|line| !line.trim_ascii().is_empty());
    let record = lines().find(is_record).unwrap_or("");
    let fits = |line: &str, delimiter: char| {
        (1..=record.matches(delimiter).count()).contains(&line.matches(delimiter).count())
    };
    // A title may begin with a time.
    let rows =
        || lines().filter(|line| !line.starts_with([' ', '\t']) && line.contains(DELIMITERS));
    2 * rows().filter(is_record).count() < rows().count()
        || lines()
            .take_while(|line| !is_record(line))
            .any(|line| DELIMITERS.iter().any(|delimiter| fits(line, *delimiter)))
}

/// Whether what looks like a header is a banner with a comma in it. In a table, each time would be a field of its own.
fn is_log_under_banner(head: &str, log: Detected) -> bool {
    if log != Detected::bare(Format::Applog) {
        return log.wrapping.is_none();
    }
    let (head, layouts) = (without_colour(head), RecordLayouts::learn(head, None));
    let first = head.lines().find_map(|line| layouts.head(line));
    first.is_some_and(|first| first.layout.has_level() && !ends_field(first.after_time()))
}

fn ends_field(rest: &str) -> bool {
    rest.trim_start_matches(['"', ' ']).starts_with(DELIMITERS)
}

/// Whether `text` is an application's log with levels.
fn has_levels(text: &str) -> bool {
    RecordLayouts::learn(text, None)
        .0
        .iter()
        .any(|layout| layout.has_level())
}

/// How to read `head` as a log of some structure.
pub(super) fn as_log(head: &str) -> Option<Detected> {
    let wrapped = Envelope::candidates(head).find_map(|envelope| inside(envelope, head));
    // After a priority and a time, HAProxy's client passes for syslog's host.
    let haproxy = || is_haproxy(head).then_some(Format::Haproxy);
    wrapped.or_else(|| haproxy().or_else(|| log_format(head)).map(Detected::bare))
}

fn log_format(head: &str) -> Option<Format> {
    // A line such as `2026-03-02T10:00:00Z info: started` passes for syslog.
    let has_level = || {
        RecordLayouts::learn(head, None)
            .0
            .first()
            .is_some_and(|layout| layout.has_level_beside_time())
    };
    match LOG_FORMATS
        .into_iter()
        .find(|format| !head.trim_ascii().is_empty() && recognises(*format, head))?
    {
        Format::Syslog if !syslog::has_priorities(head) && has_level() => Some(Format::Applog),
        format => Some(format),
    }
}

/// Whether `text` is HAProxy's requests, between however many of its notices.
fn is_haproxy(text: &str) -> bool {
    let is_its_own =
        |line: &str| recognises(Format::Haproxy, line) || weblog::is_haproxy_notice(line);
    most_lines(text, is_its_own) && has_line_of(Format::Haproxy, text)
}

pub(super) fn has_line_of(format: Format, text: &str) -> bool {
    text.lines()
        .take(1000)
        .any(|line| !line.trim_ascii().is_empty() && recognises(format, line))
}

/// How to read the contents of `envelope`, unless `head` only looks as if it had one.
fn inside(envelope: Envelope, head: &str) -> Option<Detected> {
    let contents_of = |text: &str| Detected::inside(envelope, Format::Lines).contents(text);
    let contents = contents_of(head);
    let format = if !envelope.is_evident(head) {
        let fits = |format: &Format| match (envelope, format) {
            // The other lines of a syslog would be bad rows, or be glued to a record.
            (Envelope::Syslog, Format::Applog) => has_levels(&contents),
            (Envelope::Syslog, Format::Jsonl | Format::Logfmt) => {
                contents.lines().all(|line| recognises(*format, line))
            }
            _ => true,
        };
        let haproxy = (envelope == Envelope::Syslog
            && is_haproxy(head)
            && has_line_of(Format::Haproxy, &contents))
        .then_some(Format::Haproxy);
        haproxy.or_else(|| {
            log_format(&contents).filter(|it| is_unmistakable(*it, &contents) && fits(it))
        })?
    } else if is_haproxy(&contents) {
        Format::Haproxy
    } else if is_web_server(&contents_of(&envelope.without_standard_error(head))) {
        Format::Weblog
    } else {
        match log_format(&contents) {
            Some(format) => format,
            None if envelope.has_time() => return Some(Detected::dated(envelope)),
            None => Format::Lines,
        }
    };
    Some(Detected::inside(envelope, format))
}

/// Whether a container's standard output is requests, after the few lines that its start prints.
fn is_web_server(output: &str) -> bool {
    const MOST_OTHER_LINES: usize = 10;
    let is_request = |line: &&str| recognises(Format::Weblog, line);
    let mut after_start = output.lines().skip_while(|line| !is_request(line));
    has_line_of(Format::Weblog, output)
        && output.lines().take_while(|line| !is_request(line)).count() <= MOST_OTHER_LINES
        && after_start.all(|line| is_request(&line))
}

/// Whether `contents` are a log of their own, and not just messages that have some pairs or times in them.
pub(super) fn is_unmistakable(format: Format, contents: &str) -> bool {
    let (contents, layouts) = (
        without_colour(contents),
        RecordLayouts::learn(contents, None),
    );
    let lines = || {
        contents
            .lines()
            .filter(|line| line.starts_with(|c: char| !c.is_whitespace()))
            .take(100)
    };
    let count = |test: &dyn Fn(&str) -> bool| lines().filter(|line| test(line)).count();
    match format {
        Format::Logfmt => {
            2 * count(&|line| line.split(' ').next().is_some_and(|it| it.contains('=')))
                > lines().count()
        }
        Format::Applog => 3 * count(&|line| layouts.head(line).is_some()) >= lines().count(),
        format => format != Format::Syslog,
    }
}

//! Tells from the first lines of a file what it is. Where they allow several readings, the most structured wins.

use super::Detected;
use crate::Format;
use crate::registry::{Registered, definitions};
use mrql_input::{InputFormat, Nature, most_lines};
use mrql_text::logs::applog::APPLOG;
use mrql_text::logs::auditd::AUDITD;
use mrql_text::logs::cef::CEF;
use mrql_text::logs::csvlog::CSVLOG;
use mrql_text::logs::journal::{JOURNAL_EXPORT, JOURNALD};
use mrql_text::logs::lines::LINES;
use mrql_text::logs::logfmt::LOGFMT;
use mrql_text::logs::mysql_slow::MYSQL_SLOW;
use mrql_text::logs::spaces::{self, SPACES};
use mrql_text::logs::syslog::{self, SYSLOG};
use mrql_text::logs::weblog::{self, ALB, ENVOY, HAPROXY, S3, TRAEFIK_JSON, W3C, WEBLOG};
use mrql_text::logs::zeek::ZEEK;
use mrql_text::objects::{JSON, JSONL};
use mrql_text::{Envelope, RecordLayouts, Stamp, without_colour};

const DELIMITERS: [char; 4] = ['\t', ';', ',', '|'];

/// How to read a file that starts with `head`.
pub(super) fn detect(head: &str) -> Detected {
    // No envelope and no log can be mistaken for a format of columns.
    let mut columnar = definitions().filter(|it| it.name().as_text().is_none());
    if let Some(table) = columnar.find(|it| it.recognises(head)) {
        return Detected::bare(table.name());
    }
    if recognises(JSON, head) && !recognises(JSONL, head) {
        return Detected::bare(JSON);
    }
    if has_bare_returns(head) {
        let detected = detect(&head.replace('\r', "\n"));
        // A table finds its own line ends.
        return Detected {
            has_bare_returns: !super::is_table(detected.format),
            ..detected
        };
    }
    if let Some(format) = plain_format(head) {
        return Detected::bare(dialect(format, head));
    }
    // Their records have many lines or a header, so a single line says nothing of them.
    let mut by_start = [ZEEK, CSVLOG, MYSQL_SLOW, JOURNAL_EXPORT].into_iter();
    if let Some(format) = by_start.find(|it| recognises(*it, head)) {
        return Detected::bare(format);
    }
    // The lines of these may have as many commas each as a table's, and are still no table.
    let is_surely_log = [JSONL, WEBLOG, SYSLOG, LOGFMT, ENVOY, AUDITD, CEF]
        .into_iter()
        .any(|it| recognises(it, head));
    let mut tables = definitions().filter(|it| it.nature() == Nature::Table && !is_surely_log);
    let table = tables.find(|it| it.recognises(head)).map(InputFormat::name);
    match (table, as_log(head)) {
        (Some(table), Some(log)) if is_rather_table(head, log) => Detected::bare(table),
        (None, log) if log.is_none_or(|it| has_only_times(it, head)) && spaces::is_table(head) => {
            Detected::bare(SPACES)
        }
        (_, Some(log)) => log,
        (table, None) => Detected::bare(table.unwrap_or(LINES)),
    }
}

/// Whether `head` is a `log` only in that its lines start with times.
fn has_only_times(log: Detected, head: &str) -> bool {
    log == Detected::bare(APPLOG) && !has_levels(head)
}

/// The dialect of `format` that `head` has, or else that format.
pub(super) fn dialect(format: Format, head: &str) -> Format {
    let mut dialects = definitions().filter(|it| it.refines() == Some(format));
    dialects
        .find(|it| it.recognises(head))
        .map_or(format, InputFormat::name)
}

/// The format of `head`, if a few lines from all over it leave no doubt. That spares most logs a trial of each format.
fn plain_format(head: &str) -> Option<Format> {
    const SAMPLED: [usize; 4] = [1, 8, 21, 54];
    let ends = Vec::from_iter(memchr::memchr_iter(b'\n', head.as_bytes()).take(SAMPLED[3] + 1));
    // A shorter file is quick to try as it is.
    ends.get(SAMPLED[1])?;
    let Detected {
        format, wrapping, ..
    } = as_log(&head[..=ends[0]])?;
    let mut sample = SAMPLED
        .iter()
        .filter_map(|number| Some(&head[*ends.get(number - 1)? + 1..=*ends.get(*number)?]));
    let format = format.definition().refines().unwrap_or(format);
    let is_plain = matches!(format, JSONL | WEBLOG | ALB | S3) && wrapping.is_none();
    (is_plain && sample.all(|line| recognises(format, line))).then_some(format)
}

pub(super) fn has_bare_returns(head: &str) -> bool {
    head.contains('\r') && !head.contains('\n')
}

pub(super) fn recognises(format: Format, head: &str) -> bool {
    format.definition().recognises(head)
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
    log == Detected::bare(APPLOG) && !has_levels(head) && !head.lines().take(1).any(has_message)
}

/// Whether a line that could be a table's header stands before the first record of the `log` that the file could be.
fn has_header(head: &str, log: Detected) -> bool {
    if let Some(wrapping) = log.wrapping {
        return wrapping.envelope.starts_with_header(head);
    }
    let (head, layouts) = (without_colour(head), RecordLayouts::learn(head, None));
    let is_record = |line: &&str| match log.format {
        APPLOG => layouts.head(line).is_some(),
        format => format == W3C || recognises(format, line),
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
    if log != Detected::bare(APPLOG) {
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
    let haproxy = || is_haproxy(head).then_some(HAPROXY);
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
    let logs = definitions().filter(|it| it.nature() == Nature::Log && it.refines().is_none());
    let specific = logs.clone().filter(|it| !it.is_general());
    let mut in_order_of_trial = specific.chain(logs.filter(|it| it.is_general()));
    match in_order_of_trial
        .find(|it| !head.trim_ascii().is_empty() && it.recognises(head))?
        .name()
    {
        SYSLOG if !syslog::has_priorities(head) && has_level() => Some(APPLOG),
        format => Some(dialect(format, head)),
    }
}

/// Whether `text` is HAProxy's requests, between however many of its notices.
fn is_haproxy(text: &str) -> bool {
    let is_its_own = |line: &str| recognises(HAPROXY, line) || weblog::is_haproxy_notice(line);
    most_lines(text, is_its_own) && has_line_of(HAPROXY, text)
}

pub(super) fn has_line_of(format: Format, text: &str) -> bool {
    text.lines()
        .take(1000)
        .any(|line| !line.trim_ascii().is_empty() && recognises(format, line))
}

/// How to read the contents of `envelope`, unless `head` only looks as if it had one.
fn inside(envelope: Envelope, head: &str) -> Option<Detected> {
    let contents_of = |text: &str| Detected::inside(envelope, LINES).contents(text);
    let contents = contents_of(head);
    let format = if !envelope.is_evident(head) {
        // It reads its syslog header itself, in which `CEF:` passes for a program's tag.
        if recognises(CEF, head) {
            return None;
        }
        let fits = |format: &Format| match (envelope, *format) {
            // The other lines of a syslog would be bad rows, or be glued to a record.
            (Envelope::Syslog, APPLOG) => has_levels(&contents),
            (Envelope::Syslog, JSONL | JOURNALD | TRAEFIK_JSON | LOGFMT | AUDITD | CEF) => {
                contents.lines().all(|line| recognises(*format, line))
            }
            _ => true,
        };
        let haproxy =
            (envelope == Envelope::Syslog && is_haproxy(head) && has_line_of(HAPROXY, &contents))
                .then_some(HAPROXY);
        haproxy.or_else(|| {
            log_format(&contents).filter(|it| is_unmistakable(*it, &contents) && fits(it))
        })?
    } else if is_haproxy(&contents) {
        HAPROXY
    } else if is_web_server(&contents_of(&envelope.without_standard_error(head))) {
        dialect(WEBLOG, &contents)
    } else {
        match log_format(&contents) {
            Some(format) => format,
            None if envelope.has_time() => return Some(Detected::dated(envelope)),
            None => LINES,
        }
    };
    Some(Detected::inside(envelope, format))
}

/// Whether a container's standard output is requests, after the few lines that its start prints.
fn is_web_server(output: &str) -> bool {
    const MOST_OTHER_LINES: usize = 10;
    let is_request = |line: &&str| recognises(WEBLOG, line);
    let mut after_start = output.lines().skip_while(|line| !is_request(line));
    has_line_of(WEBLOG, output)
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
        LOGFMT => {
            2 * count(&|line| line.split(' ').next().is_some_and(|it| it.contains('=')))
                > lines().count()
        }
        APPLOG => 3 * count(&|line| layouts.head(line).is_some()) >= lines().count(),
        format => format != SYSLOG,
    }
}

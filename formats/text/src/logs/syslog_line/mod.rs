//! The grammar of a line of syslog, which is both a format and an envelope.

mod time;

pub(super) use time::{TimeReader, time_of_year};

use crate::record_layout::Severity;
use mrql_input::closing_quote;
use mrql_values::Value;
use mrql_values::text::moment;

/// In the order of their numbers.
const FACILITIES: &str = "kern user mail daemon auth syslog lpr news uucp cron authpriv ftp ntp audit alert clock \
                          local0 local1 local2 local3 local4 local5 local6 local7 mark security";
const NUMBERED_FACILITIES: usize = 24;
const SEVERITIES: &str = "alert crit debug emerg err error info none notice panic warn warning";
/// The longest name of a program that has spaces in it.
const LONGEST_PROGRAM: usize = 48;

/// Many logs start with a time and a word. Only a priority, a level or a program's tag makes them syslog.
pub(super) fn is_surely_syslog(line: &str) -> bool {
    const LEVELS: [&str; 7] = [
        "TRACE", "DEBUG", "INFO", "WARN", "WARNING", "ERROR", "FATAL",
    ];
    entry(line, &TimeReader::for_any_day()).is_some_and(|[_, host, program, id, _]| {
        let is_host = |host: &str| !LEVELS.contains(&host) && !host.contains(['[', '=', ',']);
        let has_tag = !id.is_null() || (!program.is_null() && line.contains(": "));
        let has_level = line
            .match_indices(' ')
            .take(6)
            .any(|(at, _)| after_level(&line[at + 1..]).is_some());
        without_length(line).starts_with('<') || has_level || (has_tag && is_host(host.as_str()))
    })
}

/// The level and the facility: from a number such as `<30>`, or from words such as BusyBox's `daemon.info`.
pub(super) fn priority(line: &str) -> Option<(Option<Severity>, Option<&str>)> {
    let line = without_length(line);
    if let Some(rest) = after_priority(line) {
        let number: u8 = line[1..line.len() - rest.len() - 1].parse().ok()?;
        let facility = FACILITIES
            .split(' ')
            .take(NUMBERED_FACILITIES)
            .nth(usize::from(number / 8));
        return Some((Some(Severity::of_priority(number)), facility));
    }
    let (_, rest) = TimeReader::for_any_day().read(line)?;
    let words = [
        Some(rest),
        rest.split_once(' ').map(|(_, after_host)| after_host),
    ];
    let words = words
        .into_iter()
        .flatten()
        .find(|text| after_level(text).is_some())?;
    let (facility, severity) = words.split_once(' ')?.0.split_once('.')?;
    Some((Severity::of_word(severity), Some(facility)))
}

fn present(text: &str) -> Value<'_> {
    if matches!(text, "" | "-") {
        Value::NULL
    } else {
        Value::text(text)
    }
}

fn pid(text: &str) -> Value<'static> {
    text.parse().map_or(Value::NULL, Value::int)
}

/// Over TCP, a line may come after its length (RFC 6587).
fn without_length(line: &str) -> &str {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.strip_prefix(' ')
        .filter(|rest| rest.starts_with('<'))
        .unwrap_or(line)
}

/// The message id and the structured data of an RFC 5424 line.
pub(super) fn id_and_data(line: &str) -> Option<[Value<'_>; 2]> {
    Some(structured_entry(after_priority(line)?.strip_prefix("1 ")?)?.1)
}

pub(super) fn after_priority(line: &str) -> Option<&str> {
    Some(
        without_length(line)
            .strip_prefix('<')?
            .split_once('>')
            .filter(|(priority, _)| priority.parse::<u8>().is_ok())?
            .1,
    )
}

/// The values of [`COLUMNS`].
pub(super) fn entry<'a>(line: &'a str, times: &TimeReader) -> Option<[Value<'a>; 5]> {
    let rest = match after_priority(line) {
        Some(rest) if let Some(structured) = rest.strip_prefix("1 ") => {
            return Some(structured_entry(structured)?.0);
        }
        rest => rest.unwrap_or(line),
    };
    let (time, rest) = times.read(rest)?;
    let (first, after) = rest.split_once(' ').unwrap_or((rest, ""));
    // A message sent to the local socket has no host, and neither has one from OpenWrt.
    let has_no_host = first.ends_with(':') && !first.ends_with("::") || after_level(rest).is_some();
    let (host, rest) = if has_no_host {
        ("", rest)
    } else {
        (first, after)
    };
    let rest = after_level(rest).unwrap_or(rest);
    let (program, id, message) = tagged(rest.trim_start_matches(' ')).unwrap_or(("", "", rest));
    Some([
        time,
        present(host),
        present(program),
        pid(id),
        Value::text(message),
    ])
}

/// What follows a facility and a severity such as `daemon.info`, which BusyBox writes before the tag.
fn after_level(text: &str) -> Option<&str> {
    let letters = text.bytes().take_while(u8::is_ascii_alphanumeric).count();
    let (severity, rest) = text[letters..].strip_prefix('.')?.split_once(' ')?;
    let is_among = |word: &str, words: &str| words.split(' ').any(|other| other == word);
    (is_among(severity, SEVERITIES) && is_among(&text[..letters], FACILITIES)).then_some(rest)
}

/// A tag whose program has spaces in its name. Without an id, only a few capitalised words are taken for one.
fn tagged_with_spaces(text: &str) -> Option<(&str, &str, &str)> {
    let (program, rest) = text.split_at(
        text.find(['[', ':'])
            .filter(|end| *end <= LONGEST_PROGRAM)?,
    );
    let is_name = program.starts_with(char::is_alphabetic)
        && !program.ends_with(' ')
        && !program.contains(['=', ',']);
    let (id, message) = match rest.strip_prefix('[') {
        Some(rest) => {
            let (id, rest) = rest
                .split_once(']')
                .filter(|(id, _)| id.parse::<u32>().is_ok())?;
            let goes_on = rest.starts_with(" (") || rest.starts_with(" <");
            (id, rest.strip_prefix(':').or(goes_on.then_some(rest))?)
        }
        None => {
            let is_capitalised = program
                .split(' ')
                .all(|word| word.starts_with(char::is_uppercase));
            (
                "",
                rest.strip_prefix(':').filter(|it| {
                    it.starts_with(' ') && is_capitalised && program.split(' ').count() <= 3
                })?,
            )
        }
    };
    is_name.then(|| (program, id, message.strip_prefix(' ').unwrap_or(message)))
}

/// The program, its id and the message. A tag ends at a `[` or a `:`, and RFC 3164 asks for no space after it.
fn tagged(text: &str) -> Option<(&str, &str, &str)> {
    let (word, message) = text.split_once(' ').unwrap_or((text, ""));
    if let Some(tag) = word.strip_suffix(':') {
        let (program, id) = tag
            .strip_suffix(']')
            .and_then(|tag| tag.rsplit_once('['))
            .unwrap_or((tag, ""));
        return Some((program, id, message));
    }
    let Some(end) = word.find(['[', ':']) else {
        return tagged_with_spaces(text);
    };
    let (program, rest) = text.split_at(end);
    let is_name = program.starts_with(char::is_alphabetic) && !program.contains('=');
    match rest.strip_prefix('[') {
        Some(rest) => {
            let (id, rest) = rest
                .split_once(']')
                .filter(|(id, _)| is_name && id.parse::<u32>().is_ok())?;
            Some((program, id, rest.strip_prefix([':', ' ']).unwrap_or(rest)))
        }
        None => (is_name && !rest.starts_with("://")).then(|| (program, "", &rest[1..])),
    }
}

/// The values of [`COLUMNS`] and of [`STRUCTURED_COLUMNS`] in an RFC 5424 line after its version.
fn structured_entry(text: &str) -> Option<([Value<'_>; 5], [Value<'_>; 2])> {
    let mut words = text.splitn(6, ' ');
    let time = words.next()?;
    let host = words.next()?;
    let program = words.next()?;
    let id = words.next()?;
    let time = if time == "-" {
        Value::NULL
    } else {
        moment::rfc3339(time.as_bytes())?
    };
    let message_id = words.next()?;
    let data = words.next()?;
    let mut rest = data
        .strip_prefix('-')
        .or(data.starts_with('[').then_some(data))?;
    while rest.starts_with('[') {
        loop {
            let at = rest.find(['"', ']'])?;
            let closes = rest.as_bytes()[at] == b']';
            rest = &rest[at + 1..];
            if closes {
                break;
            }
            rest = &rest[closing_quote(rest)? + 1..];
        }
    }
    let message = rest
        .strip_prefix(' ')
        .unwrap_or(rest)
        .trim_start_matches('\u{feff}');
    let common = [
        time,
        present(host),
        present(program),
        pid(id),
        Value::text(message),
    ];
    Some((
        common,
        [
            present(message_id),
            present(&data[..data.len() - rest.len()]),
        ],
    ))
}

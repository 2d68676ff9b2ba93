//! One line of each kind of envelope.

use crate::envelope::Envelope;
use crate::logs::syslog_line::{self, TimeReader};
use crate::record_layout::{Severity, after_colour};
use mrql_values::json;
use mrql_values::text::moment;

/// A line of a program's output, and what its envelope says of it. A field that the envelope lacks is empty.
#[derive(Clone, Copy, Default)]
pub(super) struct Wrapped<'a> {
    /// In Docker's envelope, the inside of a JSON string.
    pub content: &'a str,
    /// Whether the next line of its stream goes on with it.
    pub is_partial: bool,
    pub stream: &'a str,
    pub container: &'a str,
    pub host: &'a str,
    /// As RFC 3339.
    pub time: &'a str,
}

impl Envelope {
    /// `line`, which has no line end, if it is in this envelope.
    #[inline]
    pub(super) fn open(self, line: &str) -> Option<Wrapped<'_>> {
        let named = match self {
            Self::Cri => return cri(line),
            Self::Docker => return docker(line),
            Self::Syslog => return in_syslog(line),
            Self::Compose { .. } => compose(line)?,
            Self::Kubectl { .. } => kubectl(line)?,
            Self::Timestamps => Wrapped {
                content: line,
                ..Wrapped::default()
            },
        };
        if !self.has_time() {
            return Some(named);
        }
        let (time, content) = named.content.split_once(' ').unwrap_or((named.content, ""));
        let is_time = moment::rfc3339(time.as_bytes()).is_some();
        if is_time {
            Some(Wrapped {
                time,
                content,
                ..named
            })
        } else {
            (self != Self::Timestamps).then_some(named)
        }
    }

    /// Whether each line has the time at which it was logged, as RFC 3339.
    pub fn has_time(self) -> bool {
        match self {
            Self::Cri | Self::Docker | Self::Timestamps => true,
            Self::Compose { has_time } | Self::Kubectl { has_time } => has_time,
            Self::Syslog => false,
        }
    }

    /// Whether a long line may come in parts.
    pub(super) fn has_parts(self) -> bool {
        matches!(self, Self::Cri | Self::Docker)
    }
}

/// `2026-03-02T10:00:00.123456789Z stdout F text`. The first of the tags is `P` for a part and `F` for the end.
#[inline]
fn cri(line: &str) -> Option<Wrapped<'_>> {
    const USUAL_TIME: usize = "2026-03-02T10:00:00.123456789Z".len();
    let bytes = line.as_bytes();
    let [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', ..] = bytes else {
        return None;
    };
    let is_usual = bytes.get(USUAL_TIME - 1..USUAL_TIME + 1) == Some(b"Z ") && bytes[19] == b'.';
    let length = if is_usual {
        USUAL_TIME
    } else {
        bytes.iter().position(|&byte| byte == b' ')?
    };
    let (stream, tag) = match bytes[length..].first_chunk()? {
        [
            b' ',
            b's',
            b't',
            b'd',
            b'o',
            b'u',
            b't',
            b' ',
            tag @ (b'F' | b'P'),
        ] => ("stdout", *tag),
        [
            b' ',
            b's',
            b't',
            b'd',
            b'e',
            b'r',
            b'r',
            b' ',
            tag @ (b'F' | b'P'),
        ] => ("stderr", *tag),
        _ => return None,
    };
    let rest = &line[length + " stdout F".len()..];
    let content = match rest.as_bytes() {
        [b' ', ..] => &rest[1..],
        [b':', ..] | [] => rest.split_once(' ').map_or("", |(_, content)| content),
        _ => return None,
    };
    Some(Wrapped {
        content,
        is_partial: tag == b'P',
        stream,
        time: &line[..length],
        ..Wrapped::default()
    })
}

/// `{"log":"text\n","stream":"stdout","time":"2026-03-02T10:00:00.1Z"}`. A part has no line feed at its end.
fn docker(line: &str) -> Option<Wrapped<'_>> {
    (line.starts_with('{') && json::validate(line)).then_some(())?;
    let mut texts = [None; 3];
    for (key, value) in json::members(line.trim_ascii_end()) {
        if let Some(place) = ["log", "stream", "time"]
            .iter()
            .position(|name| *name == key)
        {
            texts[place] = value
                .strip_prefix('"')
                .and_then(|rest| rest.strip_suffix('"'));
        }
    }
    let [Some(log), Some(stream @ ("stdout" | "stderr")), Some(time)] = texts else {
        return None;
    };
    let is_escape = |before: &&str| {
        before
            .bytes()
            .rev()
            .take_while(|&byte| byte == b'\\')
            .count()
            % 2
            == 0
    };
    let whole = log.strip_suffix("\\n").filter(is_escape);
    Some(Wrapped {
        content: whole.unwrap_or(log),
        is_partial: whole.is_none(),
        stream,
        time,
        ..Wrapped::default()
    })
}

fn in_syslog(line: &str) -> Option<Wrapped<'_>> {
    let [_, host, program, _, message] = syslog_line::entry(line, &TimeReader::for_any_day())?;
    Some(Wrapped {
        content: message.as_str(),
        container: program.as_str(),
        host: host.as_str(),
        ..Wrapped::default()
    })
}

/// `web-1  | text`, perhaps in colour.
fn compose(line: &str) -> Option<Wrapped<'_>> {
    let coloured = after_colour(line);
    let line = coloured.unwrap_or(line);
    let length = line
        .bytes()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(byte))
        .count();
    let (container, rest) = line.split_at(length);
    let rest = rest
        .strip_prefix(' ')?
        .trim_start_matches(' ')
        .strip_prefix('|')?;
    fn after_reset(text: &str) -> &str {
        text.strip_prefix("\x1b[0m").unwrap_or(text)
    }
    let content = match after_reset(rest) {
        "" => "",
        spaced if coloured.is_some() => after_reset(spaced.strip_prefix(' ')?),
        spaced => spaced.strip_prefix(' ')?,
    };
    let is_name = container.bytes().any(|byte| byte.is_ascii_lowercase())
        && Severity::of_word(container).is_none();
    is_name.then_some(Wrapped {
        content,
        container,
        ..Wrapped::default()
    })
}

/// `[pod/web-5d4/app] text`. A pod's name is its host name.
fn kubectl(line: &str) -> Option<Wrapped<'_>> {
    let (names, rest) = line.strip_prefix("[pod/")?.split_once(']')?;
    let (host, container) = names.split_once('/')?;
    Some(Wrapped {
        content: rest.strip_prefix(' ').unwrap_or(rest),
        container,
        host,
        ..Wrapped::default()
    })
}

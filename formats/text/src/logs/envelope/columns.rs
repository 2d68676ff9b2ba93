//! The hidden columns that an envelope gives.

use super::line::Wrapped;
use super::unwrap::Contents;
use crate::envelope::Envelope;
use crate::logs::syslog_line::{self, TimeReader};
use crate::logs::year::YEAR;
use mrql_input::options::Options;
use mrql_input::{Envelopes, line_at};
use mrql_schema::typing::Known;
use mrql_storage::InputFile;
use mrql_values::text::moment;
use mrql_values::{Arena, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EnvelopeColumn {
    Stream,
    Container,
    Host,
    LoggedAt,
}

const COLUMNS: [(EnvelopeColumn, &str); 4] = [
    (EnvelopeColumn::Stream, "_stream"),
    (EnvelopeColumn::Container, "_container"),
    (EnvelopeColumn::Host, "_host"),
    (EnvelopeColumn::LoggedAt, "_logged_at"),
];

impl EnvelopeColumn {
    pub fn named(name: &str) -> Option<Self> {
        COLUMNS
            .iter()
            .find(|(_, other)| *other == name)
            .map(|(column, _)| *column)
    }

    pub fn all() -> [Known; 4] {
        let ty = |column| {
            if column == Self::LoggedAt {
                Type::Time
            } else {
                Type::Text
            }
        };
        COLUMNS.map(|(column, name)| Known::fixed(name, ty(column)).hide())
    }
}

/// The envelopes of one chunk.
#[derive(Clone, Copy)]
pub struct ChunkEnvelopes<'a> {
    pub envelope: Envelope,
    pub wrapped: &'a str,
    pub contents: &'a Contents,
    pub file: &'a InputFile,
    pub options: &'a Options,
}

impl<'a> ChunkEnvelopes<'a> {
    /// The wrapped line whose content has the byte at `offset`.
    fn line(&self, offset: usize) -> &'a str {
        line_at(self.wrapped, self.contents.origin(offset)).0
    }

    fn open(&self, offset: usize) -> Wrapped<'a> {
        self.envelope.open(self.line(offset)).unwrap_or_default()
    }

    /// Whether the `record` at `offset`, which is a bad row, may be what its program wrote to its standard error.
    pub fn may_be_standard_error(&self, offset: usize, record: &str) -> bool {
        match self.open(offset).stream {
            "" => self.envelope != Envelope::Syslog && !record.contains("] \""),
            stream => stream == "stderr",
        }
    }

    /// The value of `column` for the record that starts at `offset` in the contents.
    #[inline]
    pub fn value<'v>(&self, column: EnvelopeColumn, offset: usize, arena: &'v Arena) -> Value<'v> {
        let text = match (column, self.open(offset)) {
            (EnvelopeColumn::LoggedAt, _) => {
                return self.logged_at(offset).unwrap_or_default();
            }
            (EnvelopeColumn::Stream, line) => line.stream,
            (EnvelopeColumn::Container, _) if self.envelope.has_parts() => {
                names_in_path(&self.file.name).1
            }
            (EnvelopeColumn::Host, _) if self.envelope.has_parts() => {
                names_in_path(&self.file.name).0
            }
            (EnvelopeColumn::Container, line) => line.container,
            (EnvelopeColumn::Host, line) => line.host,
        };
        if text.is_empty() {
            Value::NULL
        } else {
            Value::text(arena.alloc_str(text))
        }
    }
}

impl Envelopes for ChunkEnvelopes<'_> {
    fn have_one_sender(&self, first: usize, second: usize) -> bool {
        self.envelope.has_parts() || {
            let [first, second] = [first, second].map(|offset| self.open(offset));
            second.container.is_empty()
                || (first.host, first.container) == (second.host, second.container)
        }
    }

    fn logged_at(&self, offset: usize) -> Option<Value<'static>> {
        if self.envelope != Envelope::Syslog {
            return moment::rfc3339(self.open(offset).time.as_bytes());
        }
        let mut times = TimeReader::new(YEAR.of(self.options), self.options.spelling.zone.clone());
        times.years.enter(self.file);
        let [time, ..] = syslog_line::entry(self.line(offset), &times)?;
        (!time.is_null()).then(|| Value::from_word(time.kind(), time.word()))
    }
}

/// The pod and the container, where a file is named as the kubelet or Docker names it.
fn names_in_path(path: &str) -> (&str, &str) {
    let is_id = |text: &str| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let mut parts = path.rsplit('/');
    let stem = parts
        .next()
        .and_then(|name| name.split_once(".log"))
        .map_or("", |(stem, _)| stem);
    let named = match stem.rsplit_once('-') {
        // `ID-json.log`
        Some((id, "json")) if is_id(id) => Some(("", id)),
        // `POD_NAMESPACE_CONTAINER-ID.log`
        Some((names, id)) if is_id(id) => names.split('_').next().zip(names.split('_').nth(2)),
        // `NAMESPACE_POD_UID/CONTAINER/0.log`
        _ => stem.parse::<u32>().ok().and_then(|_| {
            let container = parts.next()?;
            let folder = parts.next().filter(|it| it.split('_').count() == 3)?;
            Some((folder.split('_').nth(1)?, container))
        }),
    };
    named.unwrap_or_default()
}

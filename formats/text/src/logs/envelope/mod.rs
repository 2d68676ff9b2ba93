//! What a container runtime or a collector puts around each line of a program's output.
//!
//! It is a layer in front of every log format: a chunk is unwrapped whole, and the format's parser sees only the contents.

mod columns;
mod framing;
mod line;
mod unwrap;

pub use columns::{ChunkEnvelopes, EnvelopeColumn};
pub use framing::framing_within;
pub use unwrap::Contents;

use super::syslog_line;
use crate::envelope::{Envelope, Wrapping, WrappingNote};
use mrql_input::most_lines;
use mrql_input::options::Options;
use mrql_schema::Error;
use mrql_storage::InputFile;
use mrql_values::text::stamp::Stamp;

impl Envelope {
    /// The envelopes that most lines of `head` could be in, the likeliest first.
    pub fn candidates(head: &str) -> impl Iterator<Item = Self> {
        // Docker and Kubernetes write nine digits of a second, which tells their time from that of the contents.
        let has_time = move |envelope: Self| {
            most_lines(head, |line| {
                envelope
                    .open(line)
                    .is_some_and(|line| line.time.len() >= "2026-03-02T10:00:00.123456789Z".len())
            })
        };
        let all = [
            Self::Cri,
            Self::Docker,
            Self::Kubectl {
                has_time: has_time(Self::Kubectl { has_time: true }),
            },
            Self::Compose {
                has_time: has_time(Self::Compose { has_time: true }),
            },
            Self::Syslog,
            Self::Timestamps,
        ];
        // A prefix is on every line. If some start with a time in another spelling, all the times are the log's own.
        let has_own_time =
            |line: &str| Self::Timestamps.open(line).is_none() && Stamp::parse(line).is_some();
        all.into_iter().filter(move |envelope| match envelope {
            Self::Timestamps if head.lines().any(has_own_time) => false,
            Self::Syslog => most_lines(head, syslog_line::is_surely_syslog),
            _ => most_lines(head, |line| envelope.open(line).is_some()),
        })
    }

    /// Whether the lines of `head` are in this envelope whatever they hold. Otherwise only known contents show it.
    pub fn is_evident(self, head: &str) -> bool {
        match self {
            Self::Cri | Self::Docker | Self::Kubectl { .. } => true,
            Self::Compose { .. } => most_lines(head, |line| {
                self.open(line).is_some_and(|it| is_numbered(it.container))
            }),
            Self::Syslog | Self::Timestamps => false,
        }
    }

    /// The lines of `head` but those that are marked as standard error.
    pub fn without_standard_error(self, head: &str) -> String {
        let is_error = |line: &str| {
            self.open(line.trim_end())
                .is_some_and(|it| it.stream == "stderr")
        };
        head.split_inclusive('\n')
            .filter(|line| !is_error(line))
            .collect()
    }

    /// Whether `head` is rather a table with bars between its fields, whose first name is no container's.
    pub fn starts_with_header(self, head: &str) -> bool {
        let mut names = head
            .lines()
            .filter_map(|line| Some(self.open(line)?.container));
        let has_first_line = head
            .trim_ascii_start()
            .lines()
            .next()
            .is_some_and(|line| self.open(line).is_some());
        let first = names
            .next()
            .filter(|_| has_first_line && matches!(self, Self::Compose { .. }));
        first.is_some_and(|first| {
            !is_numbered(first) && names.clone().next().is_some() && names.all(|name| name != first)
        })
    }
}

/// As in `web-1`, the name that Compose gives a container.
fn is_numbered(name: &str) -> bool {
    name.rsplit_once(['-', '_'])
        .is_some_and(|(_, number)| number.parse::<u16>().is_ok())
}

/// The contents of `text`, or all of it if it has no `wrapping`.
pub fn contents(text: String, wrapping: Option<Wrapping>) -> String {
    let Some(wrapping) = wrapping else {
        return text;
    };
    let mut contents = Contents::default();
    contents.fill(&text, wrapping, None);
    contents.text
}

/// At least `lines` lines from the start of `file`, as its format's parser gets them.
pub fn head(file: &InputFile, options: &Options, lines: usize) -> Result<String, Error> {
    let mut head = file.head(&options.decoding, lines)?;
    mrql_storage::drop_leading_nuls(&mut head);
    Ok(contents(
        String::from_utf8_lossy(&head).into_owned(),
        file.notes.wrapping(),
    ))
}

//! Takes the envelopes off some lines, and remembers where each came from.

use super::line::Wrapped;
use crate::format::Envelope;
use crate::options::Options;
use crate::parse::rows::line_at;
use mrql_values::simd::{Block, Kernel};
use mrql_values::{Level, json};

/// The next part of a line comes within so many lines of the other stream, or else the line has ended. Without
/// such a limit, no place in a file could be known to lie between records.
pub(super) const MOST_LINES_BETWEEN_PARTS: usize = 32;

/// The contents of some lines. A line that has no envelope is its own content.
#[derive(Default)]
pub(crate) struct Contents {
    pub text: String,
    /// For each line, or each that was joined from parts: where it starts here, and where in the wrapped text.
    starts: Vec<(u32, u32)>,
}

impl Contents {
    /// Replaces them with those of `wrapped`.
    pub fn fill(&mut self, wrapped: &str, envelope: Envelope, options: &Options, level: Option<Level>) {
        self.text.clear();
        self.starts.clear();
        self.text.reserve(wrapped.len());
        let filling = Filling { contents: self, wrapped, envelope, dates_lines: options.dates_lines, joined: [0; 2] };
        match level {
            Some(level) => level.run(filling),
            None => filling.each_line(|at| line_at(wrapped, at)),
        }
    }

    /// Where in the wrapped text the line starts that has the byte at `offset` here.
    pub fn origin(&self, offset: usize) -> usize {
        let after = self.starts.partition_point(|(start, _)| *start as usize <= offset);
        after.checked_sub(1).map_or(0, |line| self.starts[line].1 as usize)
    }
}

struct Filling<'a> {
    contents: &'a mut Contents,
    wrapped: &'a str,
    envelope: Envelope,
    dates_lines: bool,
    /// For each stream, the end of the last part that has been joined to an earlier one.
    joined: [usize; 2],
}

impl Kernel for Filling<'_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Block>(self) {
        let text = self.wrapped;
        self.each_line(
            #[inline(always)]
            |at| {
                let end = B::find(text.as_bytes(), at, b'\n').unwrap_or(text.len());
                let line = &text[at..end];
                (line.strip_suffix('\r').unwrap_or(line), end + 1)
            },
        );
    }
}

impl<'a> Filling<'a> {
    #[inline(always)]
    fn each_line(mut self, line_at: impl Fn(usize) -> (&'a str, usize)) {
        let mut at = 0;
        while at < self.wrapped.len() {
            let (line, next) = line_at(at);
            let start = (self.contents.text.len() as u32, at as u32);
            match self.envelope.open(line) {
                Some(line) if at < self.joined[stream_number(&line)] => {}
                opened => {
                    self.contents.starts.push(start);
                    match opened {
                        Some(line) if line.is_partial || self.dates_lines || self.envelope == Envelope::Docker => {
                            self.add(line, next);
                        }
                        _ => self.contents.text.push_str(opened.map_or(line, |line| line.content)),
                    }
                    self.contents.text.push('\n');
                }
            }
            at = next;
        }
    }

    /// Adds `line` with all its later parts, which start from `next` on.
    #[inline(never)]
    fn add(&mut self, mut line: Wrapped<'a>, mut next: usize) {
        let text = &mut self.contents.text;
        let is_indented = [" ", "\t", "\\t"].iter().any(|space| line.content.starts_with(space));
        if self.dates_lines && !is_indented && !line.content.is_empty() && !line.time.is_empty() {
            text.extend([line.time, " "]);
        }
        loop {
            match self.envelope {
                Envelope::Docker => text.push_str(&json::unescape(line.content)),
                _ => text.push_str(line.content),
            }
            let later = (0..=MOST_LINES_BETWEEN_PARTS).take_while(|_| line.is_partial).find_map(|_| {
                let (candidate, after) = line_at(self.wrapped, next.min(self.wrapped.len()));
                next = after;
                self.envelope.open(candidate).filter(|candidate| candidate.stream == line.stream)
            });
            let Some(part) = later else { return };
            (self.joined[stream_number(&part)], line) = (next, part);
        }
    }
}

#[inline]
pub(super) fn stream_number(line: &Wrapped<'_>) -> usize {
    usize::from(line.stream == "stderr")
}

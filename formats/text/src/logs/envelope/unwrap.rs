//! Takes the envelopes off some lines, and remembers where each came from.

use super::line::Wrapped;
use crate::envelope::{Envelope, Wrapping};
use mrql_input::line_at;
use mrql_values::simd::{Vector, VectorLoop};
use mrql_values::{Level, json};

/// The next part of a line comes within so many lines of the other stream, or else the line has ended. Without
/// such a limit, no place in a file could be known to lie between records.
pub(super) const MOST_LINES_BETWEEN_PARTS: usize = 32;

/// The contents of some lines. A line that has no envelope is its own content.
#[derive(Default)]
pub struct Contents {
    pub text: String,
    /// For each line, or each that was joined from parts: where it starts here, and where in the wrapped text.
    starts: Vec<(u32, u32)>,
}

impl Contents {
    /// Replaces them with those of `wrapped`.
    pub fn fill(&mut self, wrapped: &str, wrapping: Wrapping, level: Option<Level>) {
        self.text.clear();
        self.starts.clear();
        self.text.reserve(wrapped.len());
        let filling = Filling {
            contents: self,
            wrapped,
            wrapping,
            joined: [0; 2],
        };
        match level {
            Some(level) => level.run(filling),
            None => filling.each_line(|at| line_at(wrapped, at)),
        }
    }

    /// Where in the wrapped text the line starts that has the byte at `offset` here.
    pub fn origin(&self, offset: usize) -> usize {
        let after = self
            .starts
            .partition_point(|(start, _)| *start as usize <= offset);
        after
            .checked_sub(1)
            .map_or(0, |line| self.starts[line].1 as usize)
    }
}

struct Filling<'a> {
    contents: &'a mut Contents,
    wrapped: &'a str,
    wrapping: Wrapping,
    /// For each stream, the end of the last part that has been joined to an earlier one.
    joined: [usize; 2],
}

impl VectorLoop for Filling<'_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Vector>(self) {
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
        let (
            mut at,
            Wrapping {
                envelope,
                dates_lines,
            },
        ) = (0, self.wrapping);
        while at < self.wrapped.len() {
            let (line, next) = line_at(at);
            let start = (self.contents.text.len() as u32, at as u32);
            match envelope.open(line) {
                Some(line) if at < self.joined[stream_number(&line)] => {}
                opened => {
                    self.contents.starts.push(start);
                    match opened {
                        Some(line)
                            if line.is_partial || dates_lines || envelope == Envelope::Docker =>
                        {
                            self.add(line, next);
                        }
                        _ => self
                            .contents
                            .text
                            .push_str(opened.map_or(line, |line| line.content)),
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
        let mut wrapping = self.wrapping;
        loop {
            let seam = self.contents.text.len();
            write_content(&line, wrapping, &mut self.contents.text);
            mend_character(&mut self.contents.text, seam);
            wrapping.dates_lines = false;
            let later = (0..=MOST_LINES_BETWEEN_PARTS)
                .take_while(|_| line.is_partial)
                .find_map(|_| {
                    let (candidate, after) = line_at(self.wrapped, next.min(self.wrapped.len()));
                    next = after;
                    wrapping
                        .envelope
                        .open(candidate)
                        .filter(|candidate| candidate.stream == line.stream)
                });
            let Some(part) = later else { return };
            (self.joined[stream_number(&part)], line) = (next, part);
        }
    }
}

/// A runtime cuts a long line at any byte. The halves of a character at `seam` have each been escaped as invalid bytes.
fn mend_character(text: &mut String, seam: usize) {
    let byte =
        |escape: Option<&str>, mark: &str| u8::from_str_radix(escape?.strip_prefix(mark)?, 16).ok();
    for mark in [r"\\x", r"\x"] {
        let width = mark.len() + 2;
        for (before, after) in [(1, 1), (1, 2), (2, 1), (1, 3), (2, 2), (3, 1)] {
            let Some(start) = seam
                .checked_sub(before * width)
                .filter(|_| text[seam..].starts_with(mark))
            else {
                continue;
            };
            let places = (0..before + after).map(|at| start + at * width);
            let bytes: Option<Vec<u8>> = places
                .map(|at| byte(text.get(at..at + width), mark))
                .collect();
            if let Some(character) = bytes
                .and_then(|it| String::from_utf8(it).ok())
                .filter(|it| it.chars().count() == 1)
            {
                return text.replace_range(start..seam + after * width, &character);
            }
        }
    }
}

/// Adds what `line` holds to `text`.
pub(super) fn write_content(line: &Wrapped<'_>, wrapping: Wrapping, text: &mut String) {
    let content = if wrapping.envelope == Envelope::Docker {
        json::unescape(line.content)
    } else {
        line.content.into()
    };
    if wrapping.dates_lines
        && !line.time.is_empty()
        && content.starts_with(|first: char| !first.is_whitespace())
    {
        text.extend([line.time, " "]);
    }
    text.push_str(&content);
}

#[inline]
pub(super) fn stream_number(line: &Wrapped<'_>) -> usize {
    usize::from(line.stream == "stderr")
}

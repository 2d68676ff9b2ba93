//! Where a record may start, in text that has been cut at line ends.

use crate::files::{ELEMENT_END, InputFile};
use crate::options::Options;
use mrql_values::Level;
use regex::bytes::Regex;

pub(crate) enum Framing {
    /// Every line is a record.
    Lines,
    /// The elements of a JSON array, whose ends have been marked.
    Elements,
    /// A line break between quotes belongs to its field.
    Quoted(Box<dyn QuotedFraming>),
    /// A record starts at each line that matches.
    Start(Regex),
}

/// Finds the ends of records whose fields may be quoted.
pub(crate) trait QuotedFraming: Send {
    fn quote(&self) -> Option<u8>;

    /// Whether later text can show an opening quote to be an ordinary character.
    fn looks_ahead(&self) -> bool;

    /// In lines that start with a record, the end of the last whole one.
    fn last_record_end(&self, lines: &[u8], file: &InputFile, level: Option<Level>) -> Option<usize>;

    /// The same for lines that start between quotes.
    fn last_record_end_from_quotes(&self, lines: &[u8], file: &InputFile) -> Option<usize>;
}

impl Framing {
    /// Lines, joined as the `start:` option says.
    pub fn by_start(options: &Options) -> Self {
        let start = options.start.as_ref().map(|start| Regex::new(start).expect("the option was checked"));
        start.map_or(Self::Lines, Self::Start)
    }

    /// The byte that ends a record.
    pub fn end(&self) -> u8 {
        if matches!(self, Self::Elements) { ELEMENT_END } else { b'\n' }
    }

    pub fn spans_lines(&self) -> bool {
        matches!(self, Self::Start(_)) || self.quote().is_some()
    }

    /// The byte without which every line is a record, if there is such a byte.
    pub fn quote(&self) -> Option<u8> {
        if let Self::Quoted(dialect) = self { dialect.quote() } else { None }
    }

    /// Whether an unfinished record may turn out to have been several, so that it must be scanned again.
    pub fn looks_ahead(&self) -> bool {
        matches!(self, Self::Quoted(dialect) if dialect.looks_ahead())
    }

    /// In lines that start with a record, the last place before which all records are surely whole.
    pub fn cut(&self, lines: &[u8], file: &InputFile, level: Option<Level>) -> Option<usize> {
        match self {
            Self::Lines | Self::Elements => Some(lines.len()),
            Self::Quoted(dialect) => dialect.last_record_end(lines, file, level),
            Self::Start(start) => last_start(lines, start),
        }
    }

    /// The same for lines that continue an unfinished record; `None` if that goes on past them.
    pub fn resume(&self, lines: &[u8], file: &InputFile, level: Option<Level>) -> Option<usize> {
        match self {
            Self::Quoted(dialect) => dialect.last_record_end_from_quotes(lines, file),
            _ => self.cut(lines, file, level),
        }
    }

    /// The record at `at` without its last line end, and where the next starts.
    pub fn record_at<'a>(&self, text: &'a str, at: usize, arena: &'a mrql_values::Arena) -> (&'a str, usize) {
        let (first, mut next) = super::rows::line_at(text, at);
        let mut end = at + first.len();
        while let Self::Start(start) = self
            && next < text.len()
        {
            let (line, after) = super::rows::line_at(text, next);
            if start.is_match(line.as_bytes()) {
                break;
            }
            (end, next) = (next + line.len(), after);
        }
        let record = &text[at..end];
        let has_crlf = record.len() > first.len() && record.contains("\r\n");
        (if has_crlf { arena.alloc_str(&record.replace("\r\n", "\n")) } else { record }, next)
    }
}

fn last_start(lines: &[u8], start: &Regex) -> Option<usize> {
    let mut end = lines.len();
    while end > 0 {
        let line = lines[..end].strip_suffix(b"\n").unwrap_or(&lines[..end]);
        end = memchr::memrchr(b'\n', line).map_or(0, |before| before + 1);
        if start.is_match(line[end..].strip_suffix(b"\r").unwrap_or(&line[end..])) {
            return Some(end);
        }
    }
    None
}

//! Where a record may start, in text that has been cut at line ends.

use crate::options::{Options, START};
use mrql_storage::{ELEMENT_END, InputFile};
use mrql_values::Level;
use regex::bytes::Regex;

pub enum Framing {
    /// Every line is a record.
    Lines,
    /// The elements of a JSON array, whose ends have been marked.
    Elements,
    /// A line break between quotes belongs to its field.
    Quoted(Box<dyn QuotedFraming>),
    /// A record starts at each line that matches.
    Start(Regex),
    /// The format or its envelope has rules of its own.
    Records(Box<dyn RecordFraming>),
}

/// How much of what stands before a place it takes to read on from there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lookback {
    /// So many lines show whether a record starts there.
    Lines(usize),
    /// Any line may be a [directive](RecordFraming::directive).
    WholeFile,
}

/// Finds the places between records that may have several lines, or that depend on earlier ones.
pub trait RecordFraming: Send {
    /// Whether a record is known to have ended only once the next has started.
    fn joins_lines(&self) -> bool;

    fn starts_record(&self, line: &[u8], file: &InputFile) -> bool;

    fn lookback(&self) -> Lookback {
        Lookback::Lines(0)
    }

    /// Whether no line of `before` and then `lines` is waiting for a further part.
    fn may_cut_after(&self, _before: &[u8], _lines: &[u8], _file: &InputFile) -> bool {
        true
    }

    /// The last of `lines` without which later ones cannot be read, with its line end.
    fn directive<'a>(&self, _lines: &'a [u8]) -> Option<&'a [u8]> {
        None
    }
}

impl dyn RecordFraming {
    /// In `lines`, which follow the unfinished record `before`, the last place before which all records are whole.
    pub fn cut(&self, before: &[u8], lines: &[u8], file: &InputFile) -> Option<usize> {
        let starts = lines_from_end(lines)
            .filter(|(_, line)| self.starts_record(line, file))
            .map(|(start, _)| start);
        let mut places = (!self.joins_lines())
            .then_some(lines.len())
            .into_iter()
            .chain(starts);
        places.find(|&place| self.may_cut_after(before, &lines[..place], file))
    }
}

/// Finds the ends of records whose fields may be quoted.
pub trait QuotedFraming: Send {
    fn quote(&self) -> Option<u8>;

    /// Whether later text can show an opening quote to be an ordinary character.
    fn looks_ahead(&self) -> bool;

    /// In lines that start with a record, the end of the last whole one.
    fn last_record_end(
        &self,
        lines: &[u8],
        file: &InputFile,
        level: Option<Level>,
    ) -> Option<usize>;

    /// The same for lines that start between quotes.
    fn last_record_end_from_quotes(&self, lines: &[u8], file: &InputFile) -> Option<usize>;

    /// What both of those give, if the last few lines show that they give the same.
    fn certain_record_end(&self, lines: &[u8], file: &InputFile) -> Option<usize>;

    /// Where the last of `records` start that are no rows if the file ends after them, as a footer is none.
    fn tail_start(&self, records: &[u8], file: &InputFile) -> usize;
}

impl Framing {
    /// Lines, joined as the `start:` option says.
    pub fn by_start(options: &Options) -> Self {
        START.of(options).map_or(Self::Lines, Self::Start)
    }

    /// The byte that ends a record.
    #[inline]
    pub fn end(&self) -> u8 {
        if matches!(self, Self::Elements) {
            ELEMENT_END
        } else {
            b'\n'
        }
    }

    pub fn spans_lines(&self) -> bool {
        matches!(self, Self::Start(_) | Self::Records(_) | Self::Quoted(_))
    }

    /// See [`RecordFraming::joins_lines`].
    pub fn joins_lines(&self) -> bool {
        if let Self::Records(records) = self {
            records.joins_lines()
        } else {
            matches!(self, Self::Start(_))
        }
    }

    /// Whether `line`, which is whole and not between quotes, starts a record.
    pub fn starts_record(&self, line: &[u8], file: &InputFile) -> bool {
        match self {
            Self::Start(start) => start.is_match(line),
            Self::Records(records) => records.starts_record(line, file),
            _ => true,
        }
    }

    pub fn lookback(&self) -> Lookback {
        if let Self::Records(records) = self {
            records.lookback()
        } else {
            Lookback::Lines(0)
        }
    }

    /// See [`RecordFraming::directive`].
    pub fn directive<'a>(&self, lines: &'a [u8]) -> Option<&'a [u8]> {
        if let Self::Records(records) = self {
            records.directive(lines)
        } else {
            None
        }
    }

    /// The byte without which every line is a record, if there is such a byte.
    pub fn quote(&self) -> Option<u8> {
        if let Self::Quoted(dialect) = self {
            dialect.quote()
        } else {
            None
        }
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
            Self::Start(start) => lines_from_end(lines)
                .find(|(_, line)| start.is_match(line))
                .map(|(at, _)| at),
            Self::Records(records) => records.cut(&[], lines, file),
        }
    }

    /// See [`QuotedFraming::tail_start`].
    pub fn tail_start(&self, records: &[u8], file: &InputFile) -> usize {
        match self {
            Self::Quoted(table) => table.tail_start(records, file),
            _ => records.len(),
        }
    }

    /// The same as [`cut`](Self::cut), for lines that continue an unfinished record; `None` if that goes on past them.
    pub fn resume(&self, lines: &[u8], file: &InputFile, level: Option<Level>) -> Option<usize> {
        match self {
            Self::Quoted(dialect) => dialect.last_record_end_from_quotes(lines, file),
            _ => self.cut(lines, file, level),
        }
    }

    /// The record at `at` without its last line end, and where the next starts.
    #[inline]
    pub fn record_at<'a>(
        &self,
        text: &'a str,
        at: usize,
        arena: &'a mrql_values::Arena,
    ) -> (&'a str, usize) {
        let (first, mut next) = super::rows::line_at(text, at);
        let mut end = at + first.len();
        while let Self::Start(start) = self
            && next < text.len()
        {
            let (line, after) = super::rows::line_at(text, next);
            if start.is_match(line.as_bytes()) {
                break;
            }
            end = next + line.len();
            next = after;
        }
        let record = &text[at..end];
        let has_crlf = record.len() > first.len() && record.contains("\r\n");
        (
            if has_crlf {
                arena.alloc_str(&record.replace("\r\n", "\n"))
            } else {
                record
            },
            next,
        )
    }
}

/// Where each line starts, and the line without its end; the last first.
pub fn lines_from_end(lines: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut end = lines.len();
    std::iter::from_fn(move || {
        let line = Some(&lines[..end]).filter(|rest| !rest.is_empty())?;
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        end = memchr::memrchr(b'\n', line).map_or(0, |before| before + 1);
        Some((end, line[end..].strip_suffix(b"\r").unwrap_or(&line[end..])))
    })
}

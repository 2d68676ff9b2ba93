//! Finds the header where it comes again, as it does in files that were joined with `cat`.
//!
//! Every row has to be tested, so the quick parser compares its first word, and only a row that passes is split.

use super::dialect::Dialect;
use super::head::Head;

/// Makes ASCII letters lower case. What it does to other bytes only lets more rows pass.
const LOWER_CASE: u64 = u64::from_ne_bytes([0x20; 8]);

/// The header, or a row of units under it.
pub(super) struct HeaderRow {
    fields: Vec<String>,
    /// How it may start: without quotes, with them, and with a byte-order mark.
    starts: [Prefix; 3],
}

/// Up to eight bytes, in any letter case.
#[derive(Clone, Copy)]
struct Prefix {
    word: u64,
    mask: u64,
}

impl Prefix {
    fn new(bytes: &[u8]) -> Self {
        let length = bytes.len().min(8);
        let mut word = [0; 8];
        let mut mask = [0; 8];
        word[..length].copy_from_slice(&bytes[..length]);
        mask[..length].fill(0xff);
        let mask = u64::from_ne_bytes(mask) & !LOWER_CASE;
        Self {
            word: u64::from_ne_bytes(word) & mask,
            mask,
        }
    }

    /// The same for `name` and a line feed or a carriage return, which differ only in their three lowest bits.
    fn before_line_end(name: &[u8]) -> Self {
        let mut prefix = Self::new(&[name, b"\n"].concat());
        let mut lowest_bits = [0; 8];
        if let Some(byte) = lowest_bits.get_mut(name.len()) {
            *byte = 0b111;
        }
        prefix.mask &= !u64::from_ne_bytes(lowest_bits);
        prefix.word &= prefix.mask;
        prefix
    }

    #[inline(always)]
    fn starts(self, word: u64) -> bool {
        word & self.mask == self.word
    }
}

/// The eight bytes from `start`, with zeros for those past the end.
#[inline(always)]
fn word_at(text: &[u8], start: usize) -> u64 {
    #[cold]
    fn last_word(rest: &[u8]) -> u64 {
        let mut word = [0; 8];
        word[..rest.len()].copy_from_slice(rest);
        u64::from_ne_bytes(word)
    }
    match text.get(start..start + 8).and_then(<[u8]>::first_chunk) {
        Some(word) => u64::from_ne_bytes(*word),
        None => last_word(&text[start..]),
    }
}

impl HeaderRow {
    /// Those of a file. In a single column of text, the name may well be a value too, so there are none.
    pub fn all(header: &Head, dialect: Dialect) -> Vec<Self> {
        if header.shared.names.len() == 1 && !header.kinds.iter().any(|kind| kind.is_typed()) {
            return Vec::new();
        }
        let rows = header.written.iter();
        rows.map(|fields| Self::new(fields, dialect)).collect()
    }

    fn new(fields: &[String], dialect: Dialect) -> Self {
        let quote = dialect.quote.unwrap_or(b'"');
        let name = fields[0].as_bytes();
        let mut quoted = vec![quote];
        quoted.extend(name.iter().take_while(|byte| **byte != quote));
        quoted.push(quote);
        let bare = match fields.len() {
            1 => Prefix::before_line_end(name),
            // Columns that are lined up may have spaces before the delimiter.
            _ if dialect.is_spaced && !name.is_empty() => Prefix::new(name),
            _ => Prefix::new(&[name, &[dialect.delimiter]].concat()),
        };
        let marked = Prefix::new("\u{feff}".as_bytes());
        Self {
            fields: fields.to_vec(),
            starts: [bare, Prefix::new(&quoted), marked],
        }
    }

    /// Whether `field` is what it has at `place`.
    #[inline]
    pub fn has(&self, place: usize, field: &str) -> bool {
        let field = match field.strip_prefix('\u{feff}') {
            // Behind the mark, a quote is no longer at the start of its field.
            Some(rest) if place == 0 => rest.trim_matches('"'),
            _ => field,
        };
        let own = self.fields.get(place);
        own.is_some_and(|own| own.eq_ignore_ascii_case(field))
    }

    /// Whether it is the record at `at`.
    pub fn is_at(&self, text: &str, at: usize, dialect: Dialect) -> bool {
        let mut is_same = true;
        let shape = dialect.split(text, at, |place, field| is_same &= self.has(place, &field));
        is_same && shape.width == self.fields.len()
    }

    /// Whether it is among the rows of `width` fields that begin at `row_starts`.
    #[inline(always)]
    pub fn is_among(&self, text: &str, row_starts: &[u32], width: usize, dialect: Dialect) -> bool {
        const GROUP: usize = 64;
        if self.fields.len() != width {
            return false;
        }
        let [bare, quoted, marked] = self.starts;
        let passes = |word| bare.starts(word) | quoted.starts(word) | marked.starts(word);
        let mut words = [0; GROUP];
        for group in row_starts.chunks(GROUP) {
            for (word, &start) in words.iter_mut().zip(group) {
                *word = word_at(text.as_bytes(), start as usize);
            }
            // In a loop of its own and with no branch, one instruction compares several.
            if !words.iter().fold(false, |any, &word| any | passes(word)) {
                continue;
            }
            for (&word, &start) in words.iter().zip(group) {
                if passes(word) && self.starts_row(text, start as usize, dialect) {
                    return true;
                }
            }
        }
        false
    }

    /// The same as [`is_at`](Self::is_at), but quick where the first field differs.
    #[cold]
    fn starts_row(&self, text: &str, at: usize, dialect: Dialect) -> bool {
        let name = self.fields[0].as_bytes();
        let line = text[at..].trim_start_matches('\u{feff}').as_bytes();
        let field = line.strip_prefix(dialect.quote.as_slice()).unwrap_or(line);
        let has_name = field
            .split_at_checked(name.len())
            .is_some_and(|(start, rest)| {
                start.eq_ignore_ascii_case(name)
                    && !rest.first().is_some_and(u8::is_ascii_alphanumeric)
            });
        (has_name || dialect.quote.is_some_and(|quote| name.contains(&quote)))
            && self.is_at(text, at, dialect)
    }
}

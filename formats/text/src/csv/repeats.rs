//! Finds the header where it comes again, as it does in files that were joined with `cat`.
//!
//! Every row has to be tested, so the quick parser compares one word of it, and only a row that passes is split. That
//! word is the start of a field after the first, since a byte-order mark may stand before the first.

use super::dialect::Dialect;
use super::head::Head;

/// Makes ASCII letters lower case. What it does to other bytes only lets more rows pass.
const LOWER_CASE: u64 = u64::from_ne_bytes([0x20; 8]);

/// The header, or a row of units under it.
pub(super) struct HeaderRow {
    fields: Vec<String>,
    /// The field that is compared first, and how it starts without quotes and with them.
    place: usize,
    starts: [Prefix; 2],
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

    /// The first of the fields `field`, `field + step`, … that may start with it, given where each `starts`.
    #[inline(never)]
    fn find(self, text: &[u8], starts: &[u32], mut field: usize, step: usize) -> Option<usize> {
        loop {
            let start = *starts.get(field)? as usize;
            let word = text.get(start..start + 8).and_then(<[u8]>::first_chunk);
            if word.is_none_or(|word| u64::from_ne_bytes(*word) & self.mask == self.word) {
                return Some(field);
            }
            field += step;
        }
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
        let named = (1..fields.len()).find(|&place| !fields[place].is_empty());
        let place = named.unwrap_or(0);
        let quote = dialect.quote.unwrap_or(b'"');
        let name = fields[place].as_bytes();
        let mut bare = name.to_vec();
        let mut quoted = vec![quote];
        quoted.extend(name.iter().take_while(|byte| **byte != quote));
        quoted.push(quote);
        if dialect.is_spaced && place > 0 {
            bare.insert(0, b' ');
            // Columns that are lined up have more spaces.
            quoted = b"  ".to_vec();
        }
        let bare = if place + 1 < fields.len() {
            bare.push(dialect.delimiter);
            Prefix::new(&bare)
        } else {
            Prefix::before_line_end(&bare)
        };
        Self {
            fields: fields.to_vec(),
            place,
            starts: [bare, Prefix::new(&quoted)],
        }
    }

    /// Whether `field` is what it has at `place`.
    #[inline]
    pub fn has(&self, place: usize, field: &str) -> bool {
        let field = match field.strip_prefix('\u{feff}') {
            // Behind the mark, a quote is no longer at the start of its field.
            Some(rest) if place == 0 && self.place > 0 => rest.trim_matches('"'),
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

    /// Whether it is among the rows of `width` fields that begin at `starts`, which ends with the end of the last.
    #[inline(always)]
    pub fn is_among(
        &self,
        text: &str,
        starts: &[u32],
        width: usize,
        dialect: Dialect,
        has_quotes: bool,
    ) -> bool {
        if self.fields.len() != width {
            return false;
        }
        let [bare, quoted] = self.starts;
        let has_row_with = |prefix: Prefix| {
            let mut from = self.place;
            while let Some(field) =
                prefix.find(text.as_bytes(), &starts[..starts.len() - 1], from, width)
            {
                if self.starts_row(text, starts[field - self.place] as usize, dialect) {
                    return true;
                }
                from = field + width;
            }
            false
        };
        has_row_with(bare) || ((has_quotes || dialect.is_spaced) && has_row_with(quoted))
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

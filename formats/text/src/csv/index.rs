//! Finds the delimiters and line feeds outside quotes, 64 bytes at a time, in text whose quotes are all regular.

use super::dialect::{Dialect, NULL_MARK};
use super::record::is_empty;
use super::repeats::HeaderRow;
use mrql_input::{GUARD, Rows};
use mrql_values::simd::{Vector, VectorLoop};
use mrql_values::{Arena, Value};

/// Follows the quotes from block to block. Each field but `doubled` holds what the last block leaves for the next.
#[derive(Default)]
pub(super) struct Quotes {
    /// All ones between quotes.
    inside: u64,
    /// Whether the next byte is in the middle of a field.
    mid_field: u64,
    closed: u64,
    /// Whether a carriage return has followed a closing quote.
    returned: u64,
    seen: bool,
    doubled: bool,
}

/// A dialect's special bytes, each filling a block.
#[derive(Clone, Copy)]
pub(super) struct Marks<B> {
    delimiter: B,
    quote: B,
    /// All ones if the dialect has a quote.
    has_quote: u64,
    allows_quotes: bool,
}

impl<B: Vector> Marks<B> {
    #[inline(always)]
    pub fn new(dialect: &Dialect) -> Self {
        Self {
            delimiter: B::load(&[dialect.delimiter; 64]),
            quote: B::load(&[dialect.quote.unwrap_or_default(); 64]),
            has_quote: if dialect.quote.is_some() { u64::MAX } else { 0 },
            allows_quotes: dialect.escape.is_none() && !dialect.is_loose() && !dialect.is_spaced,
        }
    }
}

impl Quotes {
    /// The block's field ends, and those that end records. `None` leaves the text to the plain parser.
    #[inline(always)]
    pub fn ends<B: Vector>(&mut self, block: B, marks: Marks<B>) -> Option<(u64, u64)> {
        let feeds = block.equal(b'\n');
        let ends = feeds | block.same(marks.delimiter);
        let quotes = block.same(marks.quote) & marks.has_quote;
        if quotes | self.inside | self.closed | self.returned == 0 {
            self.mid_field = !ends >> 63;
            return Some((ends, feeds));
        }
        let inside = B::prefix_xor(quotes) ^ self.inside;
        let (opening, closing) = (quotes & inside, quotes & !inside);
        let after_closing = closing << 1 | self.closed;
        let returns = after_closing & block.equal(b'\r');
        let stray = opening & (!ends << 1 | self.mid_field) & !after_closing;
        let trailing =
            after_closing & !(ends | quotes | returns) | (returns << 1 | self.returned) & !feeds;
        self.doubled |= opening & after_closing != 0;
        (self.inside, self.mid_field) = ((inside as i64 >> 63) as u64, !ends >> 63);
        (self.closed, self.returned, self.seen) = (closing >> 63, returns >> 63, true);
        let is_regular = stray | trailing == 0 && marks.allows_quotes;
        is_regular.then_some((ends & !inside, feeds & !inside))
    }
}

/// The end of the last whole record, if the quotes are regular.
pub(super) struct LastBreak<'a> {
    pub dialect: Dialect,
    pub lines: &'a [u8],
}

impl VectorLoop for LastBreak<'_> {
    type Output = Option<Option<usize>>;

    #[inline(always)]
    fn run<B: Vector>(self) -> Self::Output {
        let (mut quotes, marks, mut last) =
            (Quotes::default(), Marks::<B>::new(&self.dialect), None);
        for at in (0..self.lines.len()).step_by(64) {
            let (_, feeds) = quotes.ends(B::at(self.lines, at), marks)?;
            last = if feeds == 0 {
                last
            } else {
                Some(at + 64 - feeds.leading_zeros() as usize)
            };
        }
        Some(last)
    }
}

/// Above this mean length, a block mostly has so few field ends that they are best taken one by one.
const LONG_FIELD_BYTES: usize = 24;

/// What [`find_fields`] has seen.
struct FieldCount {
    fields: usize,
    line_ends: usize,
    /// Where the last block starts, and the line ends in it.
    last_block: usize,
    last_line_ends: u64,
    quotes: Quotes,
}

impl FieldCount {
    /// How many lines end before `end`, if that lies in the last block.
    fn line_ends_before(&self, end: usize) -> Option<usize> {
        let later = self
            .last_line_ends
            .unbounded_shr(end.checked_sub(self.last_block)? as u32);
        Some(self.line_ends - later.count_ones() as usize)
    }
}

/// Writes where the fields from `at` on start, from `starts[1]` on, until it has `most`. A block has about `USUAL`.
#[inline(always)]
fn find_fields<B: Vector, const USUAL: usize>(
    bytes: &[u8],
    mut at: usize,
    marks: Marks<B>,
    most: usize,
    starts: &mut [u32],
) -> Option<FieldCount> {
    let (mut quotes, mut fields, mut line_ends, mut last_line_ends) = (Quotes::default(), 0, 0, 0);
    while at < bytes.len() && fields < most {
        let block = B::at(bytes, at);
        let (ends, feeds) = quotes.ends(block, marks)?;
        // Otherwise the compiler adds the 1 to each place on its own.
        let after = std::hint::black_box(at + 1);
        fields += B::flatten::<USUAL>(ends, after, &mut starts[fields + 1..]);
        (line_ends, last_line_ends) = (line_ends + feeds.count_ones() as usize, feeds);
        at += 64;
    }
    Some(FieldCount {
        fields,
        line_ends,
        last_block: at.saturating_sub(64),
        last_line_ends,
        quotes,
    })
}

/// Fills a batch, if its rows all have `width` fields and regular quotes, and none is empty or the header.
pub(super) struct Fill<'r, 'a> {
    pub rows: &'r mut Rows<'a>,
    pub dialect: Dialect,
    pub width: usize,
    /// The slot of each field that is asked for.
    pub slots: &'r [Option<usize>],
    pub header_rows: &'r [HeaderRow],
    /// What the last batch was like, which only decides the speed.
    pub has_long_fields: &'r mut bool,
}

/// What [`Fill`] has seen of a batch.
pub(super) struct Filled {
    /// Whether the byte that guards a formula is anywhere in it.
    pub may_have_guard: bool,
}

impl VectorLoop for Fill<'_, '_> {
    type Output = Option<Filled>;

    #[inline(always)]
    fn run<B: Vector>(self) -> Option<Filled> {
        let Self {
            rows,
            dialect,
            width,
            slots,
            header_rows,
            has_long_fields,
        } = self;
        let (bytes, room) = (rows.text.as_bytes(), rows.room());
        let most = bytes.len().min(room * width);
        rows.field_starts
            .resize(rows.field_starts.len().max(most + 65), 0);
        let (starts, marks) = (&mut rows.field_starts[..], Marks::<B>::new(&dialect));
        starts[0] = rows.at as u32;
        let found = match *has_long_fields {
            true => find_fields::<B, 4>(bytes, rows.at, marks, most, starts),
            false => find_fields::<B, 12>(bytes, rows.at, marks, most, starts),
        }?;
        let records = (found.fields / width).min(room);
        let (starts, quotes) = (&starts[..=records * width], &found.quotes);
        let end = starts[records * width] as usize;
        if records == 0 || end > bytes.len() || found.line_ends_before(end) != Some(records) {
            return None;
        }
        // There are as many line ends as rows, so all rows are even if each ends in one.
        for (row, fields) in rows.starts[..records]
            .iter_mut()
            .zip(starts.chunks_exact(width))
        {
            *row = fields[0];
        }
        let row_starts = &rows.starts[..records];
        let mut unevenness = 0;
        for &next in &row_starts[1..] {
            // SAFETY: these starts ascend from 1 or more to `end`.
            unevenness |= unsafe { *bytes.get_unchecked(next as usize - 1) } ^ b'\n';
        }
        let are_even = unevenness == 0 && bytes[end - 1] == b'\n';
        let lengths = row_starts.windows(2).map(|pair| pair[1] - pair[0]);
        let shortest = lengths.fold(end as u32 - row_starts[records - 1], u32::min) as usize;
        let line =
            |row: usize| &bytes[starts[row * width] as usize..starts[(row + 1) * width] as usize];
        let has_empty = || (0..records).any(|row| is_empty(line(row), dialect.delimiter));
        let longest_empty = if dialect.is_spaced {
            2 * width
        } else {
            width + 1
        };
        if !are_even || ((shortest <= longest_empty || width == 1) && has_empty()) {
            return None;
        }
        for header in header_rows {
            if header.is_among(rows.text, row_starts, width, dialect) {
                return None;
            }
        }
        *has_long_fields = end - rows.at > LONG_FIELD_BYTES * records * width;
        let batch = &bytes[rows.at..end];
        let first_rare = memchr::memchr3(b'\r', GUARD, b'\\', batch);
        let rest = &batch[first_rare.unwrap_or(batch.len())..];
        let has_return = memchr::memchr(b'\r', rest).is_some();
        let has_mark = memchr::memchr2(GUARD, b'\\', rest).is_some();
        (rows.count, rows.at) = (records, end);

        let arena = rows.arena;
        for (place, slot) in slots.iter().enumerate().take(width) {
            let Some(slot) = *slot else { continue };
            // SAFETY: there are `records` rows of `width` fields, and each start but the first follows a field end of
            // the chunk, which is ASCII. The batch is full, so nothing changes them.
            unsafe { rows.set_spans(slot, place, width) };
            let has_returns = has_return && place + 1 == width;
            let has_quotes = quotes.seen
                && rows
                    .spans(slot)
                    .zip(dialect.quote)
                    .is_some_and(|(it, quote)| it.any_starts_with(quote));
            let has_spaces = dialect.is_spaced && place > 0;
            let has_nulls = has_mark
                && (has_spaces || rows.spans(slot).is_some_and(|it| it.any_starts_with(b'\\')));
            if !(has_returns || has_quotes || has_spaces || has_nulls) {
                continue;
            }
            rows.cut_out(slot);
            let column = rows.column_mut(slot);
            if has_returns {
                mrql_input::drop_returns(column);
            }
            if has_spaces {
                for value in column.iter_mut() {
                    *value = Value::text(value.as_str().trim_start_matches(' '));
                }
            }
            if has_nulls {
                for value in column.iter_mut().filter(|it| it.as_str() == NULL_MARK) {
                    *value = Value::text("");
                }
            }
            for value in column.iter_mut().take(if has_quotes { room } else { 0 }) {
                let field = value.as_str();
                if field.as_bytes().first() == dialect.quote.as_ref() {
                    let inside = &field[1..field.len() - 1];
                    *value = Value::text(if quotes.doubled {
                        undoubled::<B>(inside, field.as_bytes()[0], arena)
                    } else {
                        inside
                    });
                }
            }
        }
        Some(Filled {
            may_have_guard: has_mark,
        })
    }
}

/// `inside`, in which quotes come only in pairs, with one of each pair.
#[inline(always)]
fn undoubled<'a, B: Vector>(inside: &'a str, quote: u8, arena: &'a Arena) -> &'a str {
    let bytes = inside.as_bytes();
    if !has_quote::<B>(bytes, quote) {
        return inside;
    }
    let plain = arena.alloc_slice_fill_copy(bytes.len() + 128, 0);
    let mut length = 0;
    // All ones if a pair of quotes goes on from the last block.
    let mut in_pair = 0;
    for part in bytes.chunks(64) {
        let (block, existing) = B::start_of(part);
        let quotes = block.equal(quote) & existing;
        let odd = B::prefix_xor(quotes) ^ in_pair;
        in_pair = (odd as i64 >> 63) as u64;
        let room = plain[length..].first_chunk_mut().expect("it is padded");
        block.write_without(quotes & odd, room);
        length += part.len() - (quotes & odd).count_ones() as usize;
    }
    // SAFETY: only quotes, which are ASCII, have been taken out of a text.
    unsafe { str::from_utf8_unchecked(&plain[..length]) }
}

#[inline(always)]
fn has_quote<B: Vector>(bytes: &[u8], quote: u8) -> bool {
    for part in bytes.chunks(64) {
        let (block, existing) = B::start_of(part);
        if block.equal(quote) & existing != 0 {
            return true;
        }
    }
    false
}

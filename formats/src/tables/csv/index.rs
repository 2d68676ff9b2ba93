//! Finds the delimiters and line feeds outside quotes, 64 bytes at a time, in text whose quotes are all regular.

use super::Dialect;
use crate::parse::Rows;
use mrql_values::simd::{Vector, VectorLoop};
use mrql_values::{Batch, Value};

/// Follows the quotes from block to block. Each field but `doubled` holds what the last block leaves for the next.
#[derive(Default)]
struct Quotes {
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
struct Marks<B> {
    delimiter: B,
    quote: B,
    /// All ones if the dialect has a quote.
    has_quote: u64,
    allows_quotes: bool,
}

impl<B: Vector> Marks<B> {
    #[inline(always)]
    fn new(dialect: &Dialect) -> Self {
        Self {
            delimiter: B::load(&[dialect.delimiter; 64]),
            quote: B::load(&[dialect.quote.unwrap_or_default(); 64]),
            has_quote: if dialect.quote.is_some() { u64::MAX } else { 0 },
            allows_quotes: dialect.escape.is_none() && !dialect.is_loose(),
        }
    }
}

impl Quotes {
    /// The block's field ends, and those that end records. `None` leaves the text to the plain parser.
    #[inline(always)]
    fn ends<B: Vector>(&mut self, block: B, marks: Marks<B>) -> Option<(u64, u64)> {
        let feeds = block.equal(b'\n');
        let ends = feeds | block.same(marks.delimiter);
        let quotes = block.same(marks.quote) & marks.has_quote;
        if quotes | self.inside | self.closed | self.returned == 0 {
            self.mid_field = !ends >> 63;
            return Some((ends, feeds));
        }
        let inside = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |odd, shift| odd ^ odd << shift) ^ self.inside;
        let (opening, closing) = (quotes & inside, quotes & !inside);
        let after_closing = closing << 1 | self.closed;
        let returns = after_closing & block.equal(b'\r');
        let stray = opening & (!ends << 1 | self.mid_field) & !after_closing;
        let trailing = after_closing & !(ends | quotes | returns) | (returns << 1 | self.returned) & !feeds;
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
        let (mut quotes, marks, mut last) = (Quotes::default(), Marks::<B>::new(&self.dialect), None);
        for at in (0..self.lines.len()).step_by(64) {
            let (_, feeds) = quotes.ends(B::at(self.lines, at), marks)?;
            last = if feeds == 0 { last } else { Some(at + 64 - feeds.leading_zeros() as usize) };
        }
        Some(last)
    }
}

/// Fills a batch, if its rows all have `width` fields and regular quotes, and none is blank.
pub(super) struct Fill<'r, 'a> {
    pub rows: &'r mut Rows<'a>,
    pub dialect: Dialect,
    pub width: usize,
    /// The slot of each field that is asked for.
    pub slots: &'r [Option<usize>],
}

impl VectorLoop for Fill<'_, '_> {
    type Output = Option<()>;

    #[inline(always)]
    fn run<B: Vector>(self) -> Option<()> {
        let Self { rows, dialect, width, slots } = self;
        let (bytes, room) = (rows.text.as_bytes(), rows.room());
        let most = bytes.len().min(room * width);
        rows.field_starts.resize(rows.field_starts.len().max(most + 65), 0);
        let starts = &mut rows.field_starts[..];
        starts[0] = rows.at as u32;
        let (mut quotes, mut at, mut fields, mut returns) = (Quotes::default(), rows.at, 0, 0);
        let (mut lines, mut records) = ([0; Batch::ROWS + 65], 0);
        lines[0] = starts[0];
        let marks = Marks::<B>::new(&dialect);
        while at < bytes.len() && fields < most && records < room {
            let block = B::at(bytes, at);
            let (ends, feeds) = quotes.ends(block, marks)?;
            // Otherwise the compiler adds the 1 to each place on its own.
            let after = std::hint::black_box(at + 1);
            fields += B::flatten::<12>(ends, after, &mut starts[fields + 1..]);
            records += B::flatten::<4>(feeds, after, &mut lines[records + 1..]);
            returns |= block.equal(b'\r');
            at += 64;
        }
        let records = records.min(room);
        if records == 0 || records * width > fields {
            return None;
        }
        let (starts, lines) = (&starts[..=records * width], &lines[..=records]);
        let firsts = lines[1..].iter().enumerate();
        // SAFETY: `row` is below `records`.
        let uneven =
            firsts.fold(0, |uneven, (row, line)| uneven | line ^ unsafe { starts.get_unchecked((row + 1) * width) });
        let shortest = lines.iter().zip(&lines[1..]).fold(u32::MAX, |least, (start, next)| least.min(next - start));
        let is_blank = |line: &[u32]| super::is_blank(&bytes[line[0] as usize..line[1] as usize], dialect.delimiter);
        if uneven != 0 || ((shortest as usize <= width + 1 || width == 1) && lines.windows(2).any(is_blank)) {
            return None;
        }
        rows.starts[..records].copy_from_slice(&lines[..records]);
        (rows.count, rows.at) = (records, lines[records] as usize);

        let arena = rows.arena;
        for (place, slot) in slots.iter().enumerate().take(width) {
            let Some(slot) = *slot else { continue };
            // SAFETY: there are `records` rows of `width` fields, and each start but the first follows a field end of
            // the chunk, which is ASCII. The batch is full, so nothing changes them.
            unsafe { rows.set_spans(slot, place, width) };
            let has_returns = returns != 0 && place + 1 == width;
            let has_quotes =
                quotes.seen && rows.spans(slot).zip(dialect.quote).is_some_and(|(it, quote)| it.any_starts_with(quote));
            if !has_returns && !has_quotes {
                continue;
            }
            rows.cut_out(slot);
            let column = rows.column_mut(slot);
            if has_returns {
                crate::parse::drop_returns(column);
            }
            for value in column.iter_mut().take(if has_quotes { room } else { 0 }) {
                let field = value.as_str();
                if field.as_bytes().first() == dialect.quote.as_ref() {
                    let inside = &field[1..field.len() - 1];
                    let content = if quotes.doubled { dialect.unquote(inside) } else { inside.into() };
                    *value = Value::text(crate::parse::keep(content, arena));
                }
            }
        }
        Some(())
    }
}

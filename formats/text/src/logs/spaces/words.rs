//! The words of a line. One that starts with a quote goes on to the first quote that a blank follows.

use mrql_values::simd::Vector;

pub(super) const BLANKS: [char; 3] = [' ', '\t', '\r'];

/// The words of any `line`, without their quotes. It is the plain twin of [`Words`].
pub(super) fn words(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line;
    std::iter::from_fn(move || {
        let text = Some(rest.trim_start_matches(BLANKS)).filter(|text| !text.is_empty())?;
        let ends_word = |quote: &usize| {
            text[quote + 1..]
                .chars()
                .next()
                .is_none_or(|next| BLANKS.contains(&next))
        };
        let mut quotes = text.match_indices('"').map(|(at, _)| at);
        let is_quoted = text.starts_with('"');
        let word;
        (word, rest) = match is_quoted
            .then(|| quotes.by_ref().skip(1).find(ends_word))
            .flatten()
        {
            Some(quote) => (&text[1..quote], &text[quote + 1..]),
            None => text.split_at(text.find(BLANKS).unwrap_or(text.len())),
        };
        Some(word)
    })
}

/// Where the words of one line start and end, found 64 bytes at a time.
pub(super) struct Words {
    edges: Vec<u32>,
    count: usize,
}

impl Words {
    /// For lines of `count` words.
    pub fn new(count: usize) -> Self {
        Self {
            edges: vec![0; 2 * count + 64],
            count,
        }
    }

    /// Finds those of the line at `at`, and gives where the next line starts. It fails on a line with another count,
    /// or with a quote that does not start or end a word.
    #[inline(always)]
    pub fn find<B: Vector>(&mut self, bytes: &[u8], mut at: usize) -> Option<usize> {
        let mut found = 0;
        // What the last byte of the block before was: in a word, a closing quote, and all ones between quotes.
        let mut was_in_word = 0;
        let mut was_closing = 0;
        let mut was_inside = 0;
        while at < bytes.len() && found <= 2 * self.count {
            let block = B::at(bytes, at);
            let feeds = block.equal(b'\n');
            // All up to the first line feed, and that too.
            let in_line = feeds ^ feeds.wrapping_sub(1);
            let quotes = block.equal(b'"');
            let inside = B::prefix_xor(quotes) ^ was_inside;
            let closing = quotes & !inside;
            let blanks = feeds | block.equal(b' ') | block.equal(b'\t') | block.equal(b'\r');
            let in_word = !blanks | inside;
            let after_word = in_word << 1 | was_in_word;
            let irregular = quotes & inside & after_word
                | (closing << 1 | was_closing) & in_word
                | feeds & inside;
            if irregular & in_line != 0 {
                return None;
            }
            found += B::flatten::<16>(
                (in_word ^ after_word) & in_line,
                at,
                &mut self.edges[found..],
            );
            if feeds != 0 {
                return (found == 2 * self.count)
                    .then_some(at + feeds.trailing_zeros() as usize + 1);
            }
            was_in_word = in_word >> 63;
            was_closing = closing >> 63;
            was_inside = (inside >> 63).wrapping_neg();
            at += 64;
        }
        None
    }

    #[inline(always)]
    pub fn get<'a>(&self, text: &'a str, place: usize) -> &'a str {
        let start = self.edges[2 * place] as usize;
        let end = self.edges[2 * place + 1] as usize;
        let quote = usize::from(text.as_bytes()[start] == b'"');
        &text[start + quote..end - quote]
    }
}

//! Parts of URLs as logs hold them: often only a path, and never rejected as malformed.

use crate::text_builder::TextBuilder;
use mrql_values::{Arena, simd};

/// The extensions of what a browser fetches for a page, packed as [`is_page`] packs them.
const ASSETS: [u64; 14] = {
    let names = [
        "css", "js", "map", "png", "jpg", "jpeg", "gif", "svg", "ico", "webp", "woff", "woff2",
        "ttf", "eot",
    ];
    let mut packed = [b'.' as u64; 14];
    let mut asset = 0;
    while asset < names.len() {
        let mut letter = 0;
        while letter < names[asset].len() {
            packed[asset] = packed[asset] << 8 | names[asset].as_bytes()[letter] as u64;
            letter += 1;
        }
        asset += 1;
    }
    packed
};

/// A multiplier that gives each asset its own slot, and the slots.
const SLOTS: (u64, [u64; 64]) = {
    let mut multiplier = 0x9E37_79B9_7F4A_7C15_u64;
    loop {
        let (mut slots, mut asset) = ([u64::MAX; 64], 0);
        while asset < ASSETS.len() && slots[slot(ASSETS[asset], multiplier)] == u64::MAX {
            slots[slot(ASSETS[asset], multiplier)] = ASSETS[asset];
            asset += 1;
        }
        if asset == ASSETS.len() {
            break (multiplier, slots);
        }
        multiplier = multiplier.wrapping_mul(0xD1B5_4A32_D192_ED03);
    }
};

const ONES: u64 = u64::MAX / 255;

const fn slot(extension: u64, multiplier: u64) -> usize {
    (extension.wrapping_mul(multiplier) >> 58) as usize
}

/// The top bit of the lowest byte of `word` that equals `byte`, and perhaps of higher bytes.
#[inline(always)]
fn marks(word: u64, byte: u8) -> u64 {
    let differences = word ^ (u64::from(byte) * ONES);
    differences.wrapping_sub(ONES) & !differences & (0x80 * ONES)
}

/// Whether `path` does not end in the extension of an asset.
///
/// Pages and assets alternate unpredictably, so this looks at the last eight bytes at once, with no branch.
#[inline]
pub fn is_page(path: &str) -> bool {
    let end = match path.as_bytes().last_chunk() {
        Some(end) => u64::from_be_bytes(*end),
        None => path.bytes().fold(0, |end, byte| end << 8 | u64::from(byte)),
    };
    // Setting bit 5 where bit 6 is set lowers the letters, and turns nothing else into one.
    let end = end | (end & (0x40 * ONES)) >> 1;
    let dots = marks(end, b'.');
    let extension = end & (dots ^ dots.wrapping_sub(1));
    SLOTS.1[slot(extension, SLOTS.0)] != extension
}

/// The authority, if there is one, and what follows it.
#[inline]
fn split_authority(url: &str) -> (Option<&str>, &str) {
    // In a request, `//a` is a path with a doubled slash far more often than it is a host.
    if url.starts_with('/') {
        return (None, url);
    }
    let scheme = url
        .bytes()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
        .count();
    let Some(rest) = url[scheme..].strip_prefix("://") else {
        return (None, url);
    };
    let (authority, rest) =
        rest.split_at(memchr::memchr3(b'/', b'?', b'#', rest.as_bytes()).unwrap_or(rest.len()));
    (Some(authority), rest)
}

#[inline]
pub fn path(url: &str) -> &str {
    let (_, rest) = split_authority(url);
    &rest[..memchr::memchr2(b'?', b'#', rest.as_bytes()).unwrap_or(rest.len())]
}

/// The host in lower case, without user or port.
pub fn host<'a>(url: &'a str, arena: &'a Arena) -> Option<&'a str> {
    let authority = split_authority(url).0?;
    let server = authority
        .rsplit_once('@')
        .map_or(authority, |(_, server)| server);
    let host = match server.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next()?,
        None => server.split(':').next()?,
    };
    if host.bytes().any(|byte| byte.is_ascii_uppercase()) {
        let copy = arena.alloc_str(host);
        copy.make_ascii_lowercase();
        return Some(copy);
    }
    Some(host).filter(|host| !host.is_empty())
}

/// Undoes percent escapes, with a buffer that it keeps between calls.
#[derive(Default)]
pub struct Decoder {
    bytes: Vec<u8>,
}

impl Decoder {
    /// The first value of the query string's parameter `name`.
    pub fn parameter<'a>(&mut self, url: &'a str, name: &str, arena: &'a Arena) -> Option<&'a str> {
        let url = &url[..memchr::memchr(b'#', url.as_bytes()).unwrap_or(url.len())];
        let mut rest = &url[memchr::memchr(b'?', url.as_bytes())? + 1..];
        loop {
            let end = memchr::memchr(b'&', rest.as_bytes());
            let pair = &rest[..end.unwrap_or(rest.len())];
            let (key, value) = match pair.bytes().position(|byte| byte == b'=') {
                Some(at) => (&pair[..at], &pair[at + 1..]),
                None => (pair, ""),
            };
            if self.decode(key, b' ', arena) == name {
                return Some(self.decode(value, b' ', arena));
            }
            rest = &rest[end? + 1..];
        }
    }

    /// `text` decoded, with `plus` for each `+`. Bytes that are not UTF-8 become U+FFFD.
    pub fn decode<'a>(&mut self, text: &'a str, plus: u8, arena: &'a Arena) -> &'a str {
        if !simd::has_any(text.as_bytes(), [b'%', b'+', b'%', b'+']) {
            return text;
        }
        self.bytes.clear();
        let mut rest = text.as_bytes();
        let mut is_whole = true;
        while let Some(at) = memchr::memchr2(b'%', b'+', rest) {
            self.bytes.extend_from_slice(&rest[..at]);
            let digit = |place: usize| char::from(*rest.get(at + place)?).to_digit(16);
            let (byte, length) = match (rest[at], digit(1), digit(2)) {
                (b'+', ..) => (plus, 1),
                (_, Some(high), Some(low)) => ((high << 4 | low) as u8, 3),
                _ => (b'%', 1),
            };
            self.bytes.push(byte);
            is_whole &= byte.is_ascii();
            rest = &rest[at + length..];
        }
        self.bytes.extend_from_slice(rest);
        if is_whole {
            // SAFETY: ASCII in a text has been replaced with other ASCII.
            return arena.alloc_str(unsafe { str::from_utf8_unchecked(&self.bytes) });
        }
        arena.alloc_str(&String::from_utf8_lossy(&self.bytes))
    }
}

/// Appends `path` to `out`, with `:id` for each segment that names one thing among many. A query string stays.
pub fn write_route(path: &str, out: &mut TextBuilder) {
    let (path, query) = path.split_at(path.find(['?', '#']).unwrap_or(path.len()));
    for (place, segment) in path.split('/').enumerate() {
        if place > 0 {
            out.push_str("/");
        }
        out.push_str(if is_id(segment) { ":id" } else { segment });
    }
    out.push_str(query);
}

fn is_id(segment: &str) -> bool {
    const LEAST_HEX_DIGITS: usize = 16;
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_uuid =
        || segment.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && segment.split('-').all(is_hex);
    !segment.is_empty() && segment.bytes().all(|byte| byte.is_ascii_digit())
        || segment.len() >= LEAST_HEX_DIGITS && (is_hex(segment) || is_uuid())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn escapes_are_undone_as_the_plain_decoder_does(text in "(%[0-9a-fC-G]{0,2}|%C3%A9|[a+é]){0,12}") {
            let plain = percent_encoding::percent_decode_str(&text).decode_utf8_lossy();
            let arena = mrql_values::Arena::new();
            prop_assert_eq!(super::Decoder::default().decode(&text, b'+', &arena), plain);
        }

        #[test]
        fn a_page_is_what_ends_in_no_listed_extension(
            path in "[/a.é]{0,9}[.\x0En]?(?i-u:css|js|json|map|png|jpe?g|gif|svg|ico|webp|woff[2\x12]?|ttf|eot|html)x?"
        ) {
            let assets = ".css .js .map .png .jpg .jpeg .gif .svg .ico .webp .woff .woff2 .ttf .eot";
            let is_asset = assets.split(' ').any(|asset| path.to_ascii_lowercase().ends_with(asset));
            prop_assert_eq!(super::is_page(&path), !is_asset);
        }
    }
}
